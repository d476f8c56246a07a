//! The servers that a `postgres://` URL names, and how to reach each.

use std::fmt::Display;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{LoadBalanceHosts, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::{Environment, Settings};
use super::{passfile, tls};
use crate::error::Error;

/// Ends a pooled connection whose packets go unanswered, which the kernel would retry for minutes.
const SILENCE: Duration = Duration::from_secs(15);
/// Long enough for a sleeping serverless database to wake.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For each of several hosts, since a dead one is in the way of the next.
const CONNECT_TIMEOUT_OF_SEVERAL: Duration = Duration::from_secs(3);
/// Where distributions put the socket. A password file calls it `localhost`.
const USUAL_SOCKETS: [&str; 3] = ["/var/run/postgresql", "/run/postgresql", "/tmp"];

/// Settings that the client library takes as they are.
const PASSED_ON: [&str; 13] = [
    "dbname",
    "user",
    "options",
    "application_name",
    "connect_timeout",
    "tcp_user_timeout",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_count",
    "keepalives_retries",
    "channel_binding",
    "sslnegotiation",
];

pub(super) struct Location {
    /// Never empty.
    pub servers: Vec<Server>,
    pub order: LoadBalanceHosts,
    /// For messages.
    pub name: String,
}

#[derive(Clone)]
pub(super) struct Server {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// The host and the port.
    pub name: String,
}

impl Location {
    pub fn parse(url: &str, environment: Environment<'_>) -> Result<Self, Error> {
        Settings::read(url, environment)
            .and_then(|settings| Self::of(&settings))
            .map_err(|cause| Error::Invalid(format!("the store's URL is faulty: {cause}")))
    }

    fn of(settings: &Settings) -> Result<Self, String> {
        let list =
            |name| Vec::from_iter(settings.get(name).into_iter().flat_map(|it| it.split(',')));
        let (hosts, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
        let count = hosts.len().max(addresses.len());
        let no_host = "name a host, as in postgres://USER@HOST/DATABASE";
        if count == 0 {
            return Err(no_host.into());
        }
        if [hosts.len(), addresses.len()].iter().any(|it| ![0, count].contains(it))
            || ![0, 1, count].contains(&ports.len())
        {
            return Err("`host`, `hostaddr` and `port` list different numbers of servers".into());
        }
        let (ssl_mode, tls) = tls::configure(settings)?;
        let common = common(settings, count)?;
        let passwords = match settings.file("passfile", ".pgpass") {
            Some(file) if common.get_password().is_none() => passfile::read(&file),
            _ => Vec::new(),
        };
        let server = |index: usize| -> Result<Server, String> {
            let address = addresses.get(index).filter(|it| !it.is_empty());
            let host = *hosts.get(index).filter(|it| !it.is_empty()).or(address).ok_or(no_host)?;
            let faulty = |name| format!("invalid value for option `{}`", settings.source(name));
            let port = ports.get(index).or(ports.first()).filter(|it| !it.is_empty());
            let port: u16 = port.map_or(Ok(5432), |it| it.parse()).map_err(|_| faulty("port"))?;

            let mut config = common.clone();
            let is_socket = host.starts_with('/');
            config.host(host).port(port);
            config.ssl_mode(if is_socket && address.is_none() {
                SslMode::Disable
            } else {
                ssl_mode
            });
            if let Some(address) = address {
                config.hostaddr(address.parse().map_err(|_| faulty("hostaddr"))?);
            }
            let listed = if USUAL_SOCKETS.contains(&host) { "localhost" } else { host };
            let user = common.get_user().unwrap_or_default();
            let wanted = [listed, &port.to_string(), common.get_dbname().unwrap_or(user), user];
            if let Some(password) = passfile::find(&passwords, wanted) {
                config.password(password);
            }
            Ok(Server { config, tls: tls.clone(), name: format!("{host}:{port}") })
        };
        let servers = (0..count).map(server).collect::<Result<Vec<_>, _>>()?;
        let names = Vec::from_iter(servers.iter().map(|server| server.name.as_str())).join(", ");
        let order = passed_on(settings, &["load_balance_hosts"])?.get_load_balance_hosts();
        Ok(Self { name: format!("Postgres at {names}"), servers, order })
    }

    pub fn failed(&self, error: tokio_postgres::Error) -> Error {
        self.unavailable(describe(&error))
    }

    pub fn unavailable(&self, cause: impl Display) -> Error {
        Error::Unavailable(format!("cannot use {}: {cause}", self.name))
    }
}

/// What holds for each of `count` servers.
fn common(settings: &Settings, count: usize) -> Result<Config, String> {
    let mut config = passed_on(settings, &PASSED_ON)?;
    if let Some(password) = settings.bytes("password") {
        config.password(password);
    }
    if config.get_user().is_none() {
        config.user(whoami::username().map_err(|_| "name a user, as in postgres://USER@HOST")?);
    }
    if config.get_application_name().is_none() {
        config.application_name(settings.get("fallback_application_name").unwrap_or("skillhost"));
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(if count > 1 {
            CONNECT_TIMEOUT_OF_SEVERAL
        } else {
            CONNECT_TIMEOUT
        });
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(SILENCE);
    }
    if settings.get("keepalives_idle").is_none() {
        config.keepalives_idle(SILENCE / 3);
    }
    if config.get_keepalives_interval().is_none() {
        config.keepalives_interval(SILENCE / 3);
    }
    match settings.get("target_session_attrs") {
        None | Some("any") if count == 1 => {}
        None | Some("any" | "read-write" | "primary") => {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        Some(_) => {
            let source = settings.source("target_session_attrs");
            return Err(format!("skillhost writes, so `{source}` is any, read-write or primary"));
        }
    }
    Ok(config)
}

fn passed_on(settings: &Settings, names: &[&'static str]) -> Result<Config, String> {
    let mut text = String::new();
    for &name in names {
        let Some(value) = settings.get(name) else { continue };
        let value = value.replace('\\', "\\\\").replace('\'', "\\'");
        let pair = format!("{}='{value}' ", name.replace("_count", "_retries"));
        if pair.parse::<Config>().is_err() {
            return Err(format!("invalid value for option `{}`", settings.source(name)));
        }
        text += &pair;
    }
    text.parse().map_err(|error| describe(&error))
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

    /// `variables` is `NAME=VALUE`, separated by semicolons.
    fn parse(url: &str, variables: &str) -> Result<Location, Error> {
        Location::parse(url, &|name| {
            let mut pairs = variables.split(';').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        })
    }

    #[test]
    fn a_setting_comes_from_the_url_or_else_the_environment() {
        let variables = "PGPASSWORD=from outside;PGHOST=db.test;PGDATABASE=shop;PGUSER=ada";
        for (url, expected) in [
            ("postgres://ada:p%40ss%2F@db.test/shop", &b"p@ss/"[..]),
            ("postgres://ada:%ff@db.test/shop", b"\xff"),
            ("postgresql://ada@db.test/shop?password=pass&sslmode=require", b"pass"),
            (" postgres://ada@db.test:5432/shop\r\n", b"from outside"),
            ("postgres://", b"from outside"),
        ] {
            let location = parse(url, variables).unwrap();
            let config = &location.servers[0].config;
            assert_eq!(config.get_password(), Some(expected), "{url}");
            assert_eq!((config.get_user(), config.get_dbname()), (Some("ada"), Some("shop")));
            assert_eq!(location.name, "Postgres at db.test:5432");
        }
        let location = parse("postgres://?options=-c%20a%3D'b\\'&user=bob", variables).unwrap();
        assert_eq!(location.servers[0].config.get_options(), Some("-c a='b\\'"));
        assert_eq!(location.servers[0].config.get_user(), Some("bob"));
    }

    #[test]
    fn hosts_and_ports_pair_up() {
        for (url, variables, expected) in [
            ("postgres://ada@a", "PGPORT=7", "a:7"),
            ("postgres://ada@a:1,b,[::1]:3", "PGPORT=7", "a:1, b:5432, ::1:3"),
            ("postgres://ada@?host=a,b&port=1", "", "a:1, b:1"),
            ("postgres://ada@", "PGHOST=a,b;PGPORT=1,2", "a:1, b:2"),
            ("postgres://ada@%2Frun%2Fpg", "", "/run/pg:5432"),
            ("postgres://ada@?hostaddr=127.0.0.1", "", "127.0.0.1:5432"),
        ] {
            assert_eq!(parse(url, variables).unwrap().name, format!("Postgres at {expected}"));
        }
    }

    #[test]
    fn a_variable_is_heeded_or_refused_by_name() {
        let url = "postgres://ada@db.test/shop";
        for variable in ["PGSSLMODE=require", "PGREQUIRESSL=1", "PGSSLMODE=require;PGSSLSNI=0"] {
            let mode = parse(url, variable).unwrap().servers[0].config.get_ssl_mode();
            assert_eq!(mode, SslMode::Require, "{variable}");
        }
        for harmless in ["PGGSSENCMODE=disable", "PGSERVICE=", "PGCLIENTENCODING=LATIN1"] {
            assert!(parse(url, harmless).is_ok(), "{harmless}");
        }
        for variable in [
            "PGSERVICE=shop",
            "PGGSSENCMODE=require",
            "PGSSLCRL=root.crl",
            "PGREQUIREAUTH=scram-sha-256",
            "PGSSLMODE=on",
            "PGSSLCERT=absent.crt",
            "PGSSLMAXPROTOCOLVERSION=TLSv1.1",
            "PGPORT=http",
            "PGCONNECT_TIMEOUT=soon",
            "PGTARGETSESSIONATTRS=standby",
        ] {
            let Err(Error::Invalid(message)) = parse(url, variable) else { panic!("{variable}") };
            assert!(message.contains(variable.split('=').next().unwrap()), "{message}");
        }
    }

    #[test]
    fn a_faulty_url_is_explained_without_its_password() {
        for (url, expected) in [
            ("postgres://ada:hun@ter@db.test/shop", "%40"),
            ("postgres://ada:hun/ter@db.test/shop", "%2F"),
            ("postgres://db.test:5432/shop?password=hun@ter", "%40"),
            ("postgres://db.test:5432/shop?password=hun&ter", "NAME=VALUE"),
            ("postgres://ada:hunter/shop", "`port`"),
            ("postgres://ada:hunter@db.test/shop?sslmode=on", "verify-full"),
            ("postgres://ada:hunter@db.test/shop?sslmode=", "verify-full"),
            ("postgres://ada:hunter@db.test/shop?sslmode=verify-ca", "needs `sslrootcert`"),
            ("postgres://ada:hunter@db.test/shop?sslrootcert=absent.pem", "absent.pem"),
            ("postgres://ada@db.test/shop?sslpassword=hunter", "`sslpassword`"),
            ("postgres://ada:hunter@db.test/shop?colour=red", "`colour`"),
            ("postgres://ada:hunter@a,b,c/shop?port=1,2", "different numbers"),
            ("postgres://ada:hunter@/shop", "name a host"),
        ] {
            let Err(Error::Invalid(message)) = parse(url, "") else { panic!("{url}") };
            assert!(message.contains(expected), "{url}: {message}");
            assert!(!message.contains("hun") && !message.contains("ter"), "{message}");
        }
    }
}
