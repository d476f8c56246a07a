//! The values of `format` that are enforced, in every draft alike.

use std::sync::{Arc, OnceLock};

use jsonschema::{Draft, Retrieve, ValidationOptions, Validator};
use serde_json::json;

use super::budget;
use super::metered::MeteredJson;
use super::pattern::syntax;

pub(super) struct Format {
    pub name: &'static str,
    pub example: &'static str,
    /// What the example alone would leave a caller to guess.
    rule: &'static str,
}

const OFFSET: &str = ", with seconds, and `Z` or an offset like +02:00";

pub(super) const FORMATS: [Format; 19] = [
    format("date", "2026-01-31", ", a day that exists"),
    format("date-time", "2026-01-31T09:30:00Z", OFFSET),
    format("time", "09:30:00Z", OFFSET),
    format("duration", "P3DT12H", ", in whole units"),
    format("email", "ada@example.com", ", in ASCII and with no name"),
    format("idn-email", "zoë@bücher.example", ", with no name"),
    format("hostname", "www.example.com", ", in ASCII and with no scheme or port"),
    format("idn-hostname", "bücher.example", ", with no scheme or port"),
    format("ipv4", "192.0.2.1", ""),
    format("ipv6", "2001:db8::1", ""),
    format("uri", "https://example.com/a%20b", ", with a scheme, and percent-encoded"),
    format("uri-reference", "../a%20b?c=1", ", percent-encoded"),
    format("iri", "https://example.com/café", ", with a scheme and no spaces"),
    format("iri-reference", "../café?c=1", ", with no spaces"),
    format("uri-template", "https://example.com/orders/{id}", ""),
    format("uuid", "3f2b8c1e-7a4d-4e6b-9c0f-5d1a2b3c4d5e", ", with its hyphens"),
    format("json-pointer", "/lines/0/count", ""),
    format("relative-json-pointer", "1/count", ""),
    format("regex", "^[a-z]+$", ", in JavaScript's syntax"),
];

const fn format(name: &'static str, example: &'static str, rule: &'static str) -> Format {
    Format { name, example, rule }
}

/// What would be valid, to follow a refusal.
pub(super) fn advice(name: &str) -> String {
    let format = FORMATS.iter().find(|format| format.name == name);
    format.map(|it| format!(", such as {}{}", it.example, it.rule)).unwrap_or_default()
}

type Options = ValidationOptions<'static, Arc<dyn Retrieve>, MeteredJson>;

/// The standard makes `format` a mere note, but whoever writes `format: email` relies on it.
pub(super) fn enforce(options: Options, draft: Draft) -> Options {
    let mut options = options
        .should_validate_formats(true)
        .with_format("idn-email", is_idn_email)
        .with_format("idn-hostname", is_idn_hostname)
        .with_format("regex", |text| {
            budget::spend(text.len() as u64) && syntax::read(text).is_ok()
        });
    // Generators put `uuid`, for one, in drafts that don't have it yet.
    for Format { name, .. } in FORMATS {
        if !options.is_known_format(draft, name) {
            options = options.with_format(name, move |text| has_format(name, text));
        }
    }
    options
}

/// By the validator's own check for 2020-12.
pub(crate) fn has_format(name: &str, text: &str) -> bool {
    static CHECKS: [OnceLock<Validator>; FORMATS.len()] = [const { OnceLock::new() }; _];
    let build = || {
        let options = jsonschema::options().offline().should_validate_formats(true);
        options.build(&json!({"format": name})).expect("any format makes a schema")
    };
    let at = FORMATS.iter().position(|format| format.name == name);
    at.is_none_or(|at| CHECKS[at].get_or_init(build).is_valid(&text.into()))
}

fn to_ascii(domain: &str) -> Option<String> {
    /// A name has 253 characters at most.
    const MAX_BYTES: usize = 1024;
    (domain.len() <= MAX_BYTES).then(|| idna::domain_to_ascii_strict(domain).ok()).flatten()
}

fn is_idn_hostname(text: &str) -> bool {
    to_ascii(text).is_some_and(|name| has_format("hostname", &name))
}

fn is_idn_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    // Any other character may stand where a letter may.
    let local = local.replace(|c: char| !c.is_ascii(), "a");
    let domain = if domain.is_ascii() { Some(domain.to_owned()) } else { to_ascii(domain) };
    domain.is_some_and(|domain| has_format("email", &format!("{local}@{domain}")))
}
