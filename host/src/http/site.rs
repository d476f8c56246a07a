//! `Host` and `Origin`: a web page must not reach the server through its visitor's browser.

use axum::http::{HeaderMap, HeaderName, header};
use url::{Host, Url};

use super::error::{ApiError, Kind};

/// The names under which this server answers.
pub(super) struct Site {
    pub names: Vec<Host>,
    /// An address cannot be rebound as a name can, so a server on a network answers under any.
    pub any_address: bool,
}

impl Site {
    pub fn check(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        let authority = only(headers, header::HOST)?.unwrap_or_default();
        let Some(host) = host_of(authority) else {
            return Err(Kind::InvalidRequest.because("The request needs a valid `Host` header."));
        };
        if !self.answers_as(&host) {
            return Err(Kind::Forbidden.because(format!(
                "This server does not answer as `{host}`. If it should, start it with \
                 `--allow-host {host}`."
            )));
        }
        match only(headers, header::ORIGIN)? {
            Some(origin) if !self.is_own(origin, authority) => {
                Err(Kind::Forbidden.because("This server does not answer other sites' pages."))
            }
            _ => Ok(()),
        }
    }

    fn answers_as(&self, host: &Host) -> bool {
        self.names.contains(host)
            || match host {
                Host::Domain(name) => name == "localhost",
                Host::Ipv4(address) => self.any_address || address.is_loopback(),
                Host::Ipv6(address) => self.any_address || address.is_loopback(),
            }
    }

    /// A reverse proxy may rewrite `Host`, so the allowed names count as origins too.
    fn is_own(&self, origin: &str, authority: &str) -> bool {
        let Ok(origin) = Url::parse(origin) else { return false };
        let own = Url::parse(&format!("{}://{authority}", origin.scheme()));
        matches!(origin.scheme(), "http" | "https")
            && (own.is_ok_and(|own| own.origin() == origin.origin())
                || origin.host().is_some_and(|host| self.names.contains(&host.to_owned())))
    }
}

fn host_of(authority: &str) -> Option<Host> {
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => authority,
    };
    Host::parse(host).ok()
}

fn only(headers: &HeaderMap, name: HeaderName) -> Result<Option<&str>, ApiError> {
    let mut values = headers.get_all(&name).iter().map(|value| value.to_str());
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(Ok(value)), None) => Ok(Some(value)),
        _ => Err(Kind::InvalidRequest.because(format!("Send one `{name}` header, in ASCII."))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(any_address: bool, cases: &[(&str, Option<&str>, bool)]) {
        let site = Site { names: vec![Host::parse("skills.test").unwrap()], any_address };
        for (host, origin, allowed) in cases {
            let mut headers = HeaderMap::from_iter([(header::HOST, host.parse().unwrap())]);
            headers.extend(origin.map(|origin| (header::ORIGIN, origin.parse().unwrap())));
            assert_eq!(site.check(&headers).is_ok(), *allowed, "{host} {origin:?}");
        }
    }

    #[test]
    fn a_loopback_server_answers_under_loopback_and_allowed_names() {
        check(
            false,
            &[
                ("127.0.0.1:8080", None, true),
                ("LocalHost", None, true),
                ("[::1]:8080", None, true),
                ("[::1]", None, true),
                ("Skills.Test:443", None, true),
                ("other.test", None, false),
                ("localhost.other.test", None, false),
                ("127.0.0.1.other.test", None, false),
                ("xskills.test", None, false),
                ("other.test@localhost", None, false),
                ("localhost:80@other.test", None, false),
                ("192.0.2.1:8080", None, false),
                ("", None, false),
            ],
        );
    }

    #[test]
    fn a_server_on_a_network_also_answers_under_any_address() {
        check(
            true,
            &[
                ("192.0.2.1:8080", None, true),
                ("[2001:db8::1]:8080", None, true),
                ("other.test", None, false),
                ("192.0.2.1", Some("http://192.0.2.2"), false),
            ],
        );
    }

    #[test]
    fn only_the_servers_own_pages_may_send_requests() {
        check(
            false,
            &[
                ("localhost:8080", Some("http://localhost:8080"), true),
                ("localhost:80", Some("http://localhost"), true),
                ("127.0.0.1:8080", Some("https://skills.test"), true),
                ("localhost:8080", Some("http://localhost:3000"), false),
                ("localhost:8080", Some("http://other.test:8080"), false),
                ("localhost:8080", Some("https://skills.test.other.test"), false),
                ("localhost:8080", Some("ftp://localhost:8080"), false),
                ("localhost:8080", Some("null"), false),
                ("localhost:8080", Some(""), false),
            ],
        );
    }
}
