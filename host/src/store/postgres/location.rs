//! A `postgres://` URL. No part of a password may reach a message, even from a mistyped URL.

use std::fmt::Display;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Check};
use crate::error::Error;

/// Ends a pooled connection whose packets go unanswered, which the kernel would retry for minutes.
const SILENCE: Duration = Duration::from_secs(15);

pub(super) struct Location {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// For messages.
    pub name: String,
}

impl Location {
    /// `password` is used if the URL has none.
    pub fn parse(url: &str, password: Option<String>) -> Result<Self, Error> {
        let invalid = |cause: &str| Error::Invalid(format!("the store's URL is faulty: {cause}"));
        let rest = url.trim().split_once("://").map_or("", |(_, rest)| rest);
        if rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(['@', '/', '?'])) {
            return Err(invalid(
                "in a user name or password, write @ as %40, / as %2F and ? as %3F; \
                 or put the password in PGPASSWORD",
            ));
        }
        // The client library knows only some of libpq's TLS settings.
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (mut mode, mut roots, mut others) = ("prefer", None, Vec::new());
        for setting in query.split('&').filter(|setting| !setting.is_empty()) {
            match setting.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", path)) => {
                    roots = Some(percent_decode_str(path).decode_utf8_lossy())
                }
                _ => others.push(setting),
            }
        }
        let (ssl_mode, check) = match (mode, roots.as_deref()) {
            ("disable", _) => (SslMode::Disable, Check::Nothing),
            ("verify-full", _) | (_, Some("system")) => (SslMode::Require, Check::IssuerAndName),
            ("verify-ca", None) => return Err(invalid("`sslmode=verify-ca` needs `sslrootcert`")),
            ("verify-ca" | "require", Some(_)) => (SslMode::Require, Check::Issuer),
            ("require", None) => (SslMode::Require, Check::Nothing),
            ("prefer" | "allow", Some(_)) => (SslMode::Prefer, Check::Issuer),
            ("prefer" | "allow", None) => (SslMode::Prefer, Check::Nothing),
            _ => {
                return Err(invalid(
                    "`sslmode` is disable, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        let tls = tls::connector(check, roots.as_deref().filter(|roots| *roots != "system"))
            .map_err(|cause| invalid(&cause))?;

        let mut config: Config = format!("postgres://{address}?{}", others.join("&"))
            .parse()
            .map_err(|error| invalid(&describe(&error)))?;
        config.ssl_mode(ssl_mode);
        if let (None, Some(password)) = (config.get_password(), password) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("skillhost");
        }
        if config.get_tcp_user_timeout().is_none() {
            config
                .tcp_user_timeout(SILENCE)
                .keepalives_idle(SILENCE / 3)
                .keepalives_interval(SILENCE / 3);
        }
        let host = match (config.get_hosts().first(), config.get_hostaddrs().first()) {
            (Some(Host::Tcp(host)), _) => host.clone(),
            (Some(Host::Unix(folder)), _) => folder.display().to_string(),
            (None, Some(address)) => address.to_string(),
            (None, None) => {
                return Err(invalid("name a host, as in postgres://USER@HOST/DATABASE"));
            }
        };
        let port = config.get_ports().first().unwrap_or(&5432);
        Ok(Self { name: format!("Postgres at {host}:{port}"), config, tls })
    }

    pub fn failed(&self, error: tokio_postgres::Error) -> Error {
        self.unavailable(describe(&error))
    }

    pub fn unavailable(&self, cause: impl Display) -> Error {
        Error::Unavailable(format!("cannot use {}: {cause}", self.name))
    }
}

/// Leaves out the server's detail, which quotes rows.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(error), _) => error.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_comes_from_the_url_or_else_the_environment() {
        for (url, expected) in [
            ("postgres://ada:p%40ss%2F@db.test/shop", "p@ss/"),
            ("postgresql://ada@db.test/shop?password=pass&sslmode=require", "pass"),
            (" postgres://ada@db.test:5432/shop\r\n", "from outside"),
        ] {
            let location = Location::parse(url, Some("from outside".into())).unwrap();
            assert_eq!(location.config.get_password(), Some(expected.as_bytes()), "{url}");
            assert_eq!(location.config.get_dbname(), Some("shop"), "{url}");
            assert_eq!(location.name, "Postgres at db.test:5432");
        }
    }

    #[test]
    fn a_faulty_url_is_explained_without_its_password() {
        for (url, expected) in [
            ("postgres://ada:hun@ter@db.test/shop", "%40"),
            ("postgres://ada:hun/ter@db.test/shop", "%2F"),
            ("postgres://db.test:5432/shop?password=hun@ter", "%40"),
            ("postgres://ada:hunter/shop", "`port`"),
            ("postgres://ada:hunter@db.test/shop?sslmode=on", "verify-full"),
            ("postgres://ada:hunter@db.test/shop?sslmode=verify-ca", "needs `sslrootcert`"),
            ("postgres://ada:hunter@db.test/shop?sslrootcert=absent.pem", "absent.pem"),
            ("postgres://ada:hunter@db.test/shop?colour=red", "`colour`"),
            ("postgres://ada:hunter@/shop", "name a host"),
        ] {
            let Err(Error::Invalid(message)) = Location::parse(url, None) else { panic!("{url}") };
            assert!(message.contains(expected), "{url}: {message}");
            assert!(!message.contains("hun") && !message.contains("ter"), "{message}");
        }
    }
}
