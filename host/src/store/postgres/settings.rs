//! libpq's connection settings, from a URL and the environment. Each is heeded or refused by name.
//!
//! No part of a password may reach a message, even from a mistyped URL.

use std::collections::BTreeMap;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;

/// Looks up a variable of the environment.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Clone, Copy)]
enum Support {
    Heeded,
    /// It changes nothing that skillhost does.
    Moot,
    /// Only these values ask for what skillhost does anyway.
    Only(&'static [&'static str]),
}
use Support::{Heeded, Moot, Only};

/// Each setting, and the variable that stands in for it.
const KNOWN: &[(&str, Option<&str>, Support)] = &[
    ("host", Some("PGHOST"), Heeded),
    ("hostaddr", Some("PGHOSTADDR"), Heeded),
    ("port", Some("PGPORT"), Heeded),
    ("dbname", Some("PGDATABASE"), Heeded),
    ("user", Some("PGUSER"), Heeded),
    ("password", Some("PGPASSWORD"), Heeded),
    ("passfile", Some("PGPASSFILE"), Heeded),
    ("options", Some("PGOPTIONS"), Heeded),
    ("application_name", Some("PGAPPNAME"), Heeded),
    ("fallback_application_name", None, Heeded),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), Heeded),
    ("tcp_user_timeout", None, Heeded),
    ("keepalives", None, Heeded),
    ("keepalives_idle", None, Heeded),
    ("keepalives_interval", None, Heeded),
    ("keepalives_count", None, Heeded),
    ("keepalives_retries", None, Heeded),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Heeded),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS"), Heeded),
    ("channel_binding", Some("PGCHANNELBINDING"), Heeded),
    ("sslmode", Some("PGSSLMODE"), Heeded),
    ("requiressl", Some("PGREQUIRESSL"), Heeded),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Heeded),
    ("sslrootcert", Some("PGSSLROOTCERT"), Heeded),
    ("sslcert", Some("PGSSLCERT"), Heeded),
    ("sslkey", Some("PGSSLKEY"), Heeded),
    ("sslsni", Some("PGSSLSNI"), Heeded),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), Heeded),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Heeded),
    ("client_encoding", Some("PGCLIENTENCODING"), Moot),
    ("sslcompression", Some("PGSSLCOMPRESSION"), Moot),
    ("krbsrvname", Some("PGKRBSRVNAME"), Moot),
    ("gsslib", Some("PGGSSLIB"), Moot),
    ("gssdelegation", Some("PGGSSDELEGATION"), Moot),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION"), Moot),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION"), Only(&["3.0"])),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"])),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow"])),
    ("sslpassword", None, Only(&[])),
    ("sslcrl", Some("PGSSLCRL"), Only(&[])),
    ("sslcrldir", Some("PGSSLCRLDIR"), Only(&[])),
    ("require_auth", Some("PGREQUIREAUTH"), Only(&[])),
    ("requirepeer", Some("PGREQUIREPEER"), Only(&[])),
    ("service", Some("PGSERVICE"), Only(&[])),
];

pub(super) struct Settings {
    values: BTreeMap<&'static str, Value>,
    home: Option<PathBuf>,
}

struct Value {
    /// A password need not be text.
    bytes: Vec<u8>,
    /// The setting or the variable, whichever gave it.
    source: &'static str,
}

impl Settings {
    pub fn read(url: &str, environment: Environment<'_>) -> Result<Self, String> {
        let mut values = BTreeMap::new();
        for (name, value) in split(url)? {
            let known = KNOWN.iter().find(|known| known.0 == name);
            let (name, ..) = *known.ok_or_else(|| format!("unknown option `{name}`"))?;
            values
                .insert(name, Value { bytes: percent_decode_str(&value).collect(), source: name });
        }
        for &(name, variable, _) in KNOWN {
            if let Some((source, text)) = variable.and_then(|it| Some((it, environment(it)?))) {
                values.entry(name).or_insert(Value { bytes: text.into(), source });
            }
        }
        // As `?sslmode=$UNSET` leaves it, it would pass for `prefer`, even over PGSSLMODE.
        values.retain(|_, value| !value.bytes.is_empty() || value.source == "sslmode");
        let settings = Self { values, home: environment("HOME").map(PathBuf::from) };
        for (name, value) in &settings.values {
            if *name != "password" && str::from_utf8(&value.bytes).is_err() {
                return Err(format!("`{name}` is not UTF-8"));
            }
        }
        for &(name, _, support) in KNOWN {
            if let (Only(allowed), Some(value)) = (support, settings.get(name))
                && !allowed.contains(&value)
            {
                let or = allowed.first().map(|it| format!(", or set it to {it}"));
                let source = settings.source(name);
                return Err(format!(
                    "`{source}` is not supported; unset it{}",
                    or.unwrap_or_default()
                ));
            }
        }
        Ok(settings)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.bytes(name).and_then(|bytes| str::from_utf8(bytes).ok())
    }

    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.values.get(name).map(|value| &value.bytes[..])
    }

    /// What a message calls the setting.
    pub fn source(&self, name: &'static str) -> &'static str {
        self.values.get(name).map_or(name, |value| value.source)
    }

    /// The file that a setting names, or else `usual` in the home folder, if that exists.
    pub fn file(&self, name: &str, usual: &str) -> Option<PathBuf> {
        let usual = || Some(self.home.as_ref()?.join(usual)).filter(|path| path.exists());
        self.get(name).map(PathBuf::from).or_else(usual)
    }
}

/// The URL's parts as settings, still percent-encoded. Of two with one name, the later counts.
fn split(url: &str) -> Result<Vec<(&str, String)>, String> {
    let rest = url.trim().split_once("://").map_or("", |(_, rest)| rest);
    let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
    if login.contains(['@', '/', '?']) {
        return Err("in a user name or password, write @ as %40, / as %2F and ? as %3F; \
                    or put the password in PGPASSWORD"
            .into());
    }
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = (servers.split(','))
        .map(|server| match server.strip_prefix('[').and_then(|it| it.split_once(']')) {
            Some((address, port)) => (address, port.strip_prefix(':').unwrap_or(port)),
            None => server.split_once(':').unwrap_or((server, "")),
        })
        .unzip();
    let mut parts = vec![
        ("user", user.to_owned()),
        ("password", password.to_owned()),
        ("host", hosts.join(",")),
        ("port", ports.join(",")),
        ("dbname", database.to_owned()),
    ];
    parts.retain(|(_, value)| !value.is_empty());
    for setting in query.split('&').filter(|setting| !setting.is_empty()) {
        parts.push(match setting.split_once('=').ok_or("write each option as NAME=VALUE")? {
            ("ssl", "true") => ("sslmode", "require".to_owned()),
            (name, value) => (name, value.to_owned()),
        });
    }
    Ok(parts)
}
