//! What authors write: origins, lock names and SKILL.md.

use std::path::Path;

use serde_json::json;
use url::Url;

use super::fuzz_text;
use crate::arguments::Schema;
use crate::instructions::{Instructions, explicit};
use crate::manifest::{Name, Resource};
use crate::permissions::{Origin, OriginPattern};

#[test]
fn origins() {
    let seeds = [
        "https://api.example",
        "https://*.cdn.example:8443",
        "http://192.0.2.1:80/",
        "http://[2001:db8::1]:8080",
        "https://bücher.example.",
        "https://${HOST}:444",
    ];
    let words =
        ["*.", "://", ":443", ":0", "@", "..", "%2e", "%2a", "xn--", "0x", "?", "${A}", "a"];
    fuzz_text(&seeds, &words, |text| {
        let pattern = text.parse::<OriginPattern>();
        let Ok(origin) = pattern.and_then(|it| it.resolve(|_| Ok("shop.example".into()))) else {
            return false;
        };
        // A grant that we suggest works when it is pasted.
        let shown = origin.to_string();
        assert_eq!(shown.parse::<Origin>().as_ref(), Ok(&origin), "{shown}");

        let url = Url::parse(&shown.replacen("*.", "sub.", 1)).unwrap();
        assert!(origin.matches(&url), "{url}");
        let (scheme, host) = (url.scheme(), url.host_str().unwrap());
        let port = url.port_or_known_default().unwrap();
        let base = if shown.contains('*') { &host["sub.".len()..] } else { host };
        let other_scheme = if scheme == "http" { "https" } else { "http" };
        for near in [
            format!("{other_scheme}://{host}:{port}"),
            format!("{scheme}://{host}:{}", port ^ 1),
            format!("{scheme}://x{base}:{port}"),
            format!("{scheme}://{host}.attacker-owned.test:{port}"),
            format!("{scheme}://{host}@attacker-owned.test:{port}"),
        ] {
            let leaves = !near.contains("attacker") || base != "test";
            assert!(!(leaves && Url::parse(&near).is_ok_and(|url| origin.matches(&url))), "{near}");
        }
        true
    });
}

#[test]
fn lock_templates() {
    let seeds = ["order:{id}", "{id}/{payer.id}", "price-list", "订单 { id }"];
    fuzz_text(&seeds, &["{", "}", "{id}", "{payer.id}", "{}", "${id}", "{{"], |text| {
        let Ok(resource) = serde_json::from_value::<Resource>(text.into()) else { return false };
        assert_eq!(serde_json::from_value::<Resource>(json!(resource)).unwrap(), resource);

        let lock =
            |id| resource.lock(&json!({"id": id, "payer": {"id": id}})).map(|lock| lock.name);
        let Ok(name) = lock(json!(987_654)) else { return true };
        assert!(!name.contains(['{', '}']), "{name}");
        assert_eq!(name.matches("987654").count(), text.matches('{').count());
        assert_eq!(lock(json!("987654")).unwrap(), name);
        assert_eq!(lock(json!(987_654.0)).unwrap(), name);
        // A value is never read as a template.
        assert_eq!(lock(json!("{id}")).unwrap(), name.replace("987654", "{id}"));
        true
    });
}

#[test]
fn front_matter() {
    let seeds = [
        "---\nname: review\ndescription: Review a change.\n---\nReview $ARGUMENTS.\n",
        "---\nname: Fix Bugs\ndescription: Use when: it breaks\ntags: [a, b]\n---\n$0 $ARGUMENTS[1]",
        "---\ndescription: >-\n  Two\n  lines\narguments: [issue, branch]\n---\n$issue \\$branch",
        "---\ndescription: 'x'\nuser-invocable: no\nmetadata:\n  version: 1.10\n---\n```\n$1\n```",
        "---\ndescription: Deploy\ndisable-model-invocation: true\n---\nDeploy.",
    ];
    let words =
        ["---\n", "\n", ": ", "  ", "- ", "&a ", "*a", "|", "!!", "name: x\n", "$ARGUMENTS", "$9"];
    let parse = |folder: &str, text: &str| {
        Instructions::parse(&Path::new(folder).join("SKILL.md"), text, None).ok()
    };
    fuzz_text(&seeds, &words, |text| {
        let parsed = parse("folder", text);
        if !text.contains(['\r', '\u{feff}']) {
            let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            assert_eq!(parse("folder", &windows), parsed, "as Windows saves it");
        }
        let Some(skill) = parsed else { return false };
        assert!(skill.name.as_str().parse::<Name>().is_ok() && !skill.description.is_empty());
        assert_eq!(parse(skill.name.as_str(), text).unwrap().name, skill.name, "once stored");
        skill.strict_problems(Path::new("folder/SKILL.md"));

        // However loosely the rest is read, a plain restriction at its start is never lost.
        if let Some(rest) = text.strip_prefix("---\n")
            && let Some(restricted) =
                parse("folder", &format!("---\ndisable-model-invocation: true\n{rest}"))
        {
            assert!(restricted.extension.no_model_invocation, "{restricted:?}");
        }

        // Whatever a person types binds, and is inserted without being expanded again.
        let (parameters, raw) = (skill.parameters(), "«$0|$ARGUMENTS»");
        let arguments = explicit::bind(raw, &parameters).unwrap();
        let bound = Schema::compile(&parameters).unwrap().bind(arguments).unwrap();
        let rendered = skill.render(&bound.value, Some(raw));
        assert!(rendered.contains(raw) || skill.body.contains('$'), "{rendered}");
        assert!(!rendered.contains("««") && !rendered.contains("»»"), "{rendered}");
        true
    });
}
