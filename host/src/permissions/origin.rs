//! Where requests may go: a scheme, a host and a port, all three always compared.

use std::fmt;
use std::str::FromStr;

use url::{Host, Url};

use super::variable::{self, Variable};
use crate::units::text_value;

/// The destinations that one skill was granted.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Network {
    pub any_public: bool,
    pub origins: Vec<(Origin, Reach)>,
}

/// The addresses that a permitted URL may resolve to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Reach {
    /// Public ones only: it was granted by `network: true`.
    Public,
    /// Private ones too: the operator granted this origin by name.
    Named,
}

impl Network {
    /// Keeps even the origins that were granted by name to public addresses.
    pub fn public_if(mut self, is_public: bool) -> Self {
        self.origins.iter_mut().filter(|_| is_public).for_each(|(_, reach)| *reach = Reach::Public);
        self
    }

    /// `None` if `url` is not permitted.
    pub fn reach(&self, url: &Url) -> Option<Reach> {
        let target = Origin::of(url)?;
        let listed = self.origins.iter().filter(|(origin, _)| origin.covers(&target));
        listed.map(|(_, reach)| *reach).max().or(self.any_public.then_some(Reach::Public))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    tls: bool,
    host: Host,
    /// It stands for every name below `host`, and not for `host` itself.
    wildcard: bool,
    port: u16,
}

impl Origin {
    pub fn matches(&self, url: &Url) -> bool {
        Self::of(url).is_some_and(|target| self.covers(&target))
    }

    /// Whether every URL that `other` matches is matched by this one.
    pub fn covers(&self, other: &Self) -> bool {
        let host = match (&self.host, &other.host) {
            (ours, theirs) if ours == theirs => self.wildcard == other.wildcard,
            (Host::Domain(ours), Host::Domain(theirs)) if self.wildcard => {
                let below = theirs.strip_suffix(ours).and_then(|labels| labels.strip_suffix('.'));
                below.is_some_and(|labels| !labels.is_empty())
            }
            _ => false,
        };
        host && self.tls == other.tls && self.port == other.port
    }

    fn of(url: &Url) -> Option<Self> {
        let tls = match url.scheme() {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        let host = match url.host()? {
            Host::Domain(name) => Host::Domain(name.strip_suffix('.').unwrap_or(name).to_owned()),
            address => address.to_owned(),
        };
        Some(Self { tls, host, wildcard: false, port: url.port_or_known_default()? })
    }

    /// Also returns the URL, for what it has beyond an origin.
    fn read(text: &str) -> Result<(Self, Url), &'static str> {
        const FORM: &str = "write it as https://host, https://host:port or https://*.host";
        let (scheme, rest) = text.trim().split_once("://").ok_or(FORM)?;
        let below = rest.strip_prefix("*.");
        let url = Url::parse(&format!("{scheme}://{}", below.unwrap_or(rest))).map_err(|_| FORM)?;
        let origin = Self { wildcard: below.is_some(), ..Self::of(&url).ok_or(FORM)? };
        let is_label = |label: &str| {
            !label.is_empty()
                && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        match &origin.host {
            Host::Domain(name) if name.contains('*') => {
                Err("`*` can only be the whole first label; for any host use `network: true`")
            }
            Host::Domain(name) if !name.split('.').all(is_label) => Err(FORM),
            Host::Ipv4(_) | Host::Ipv6(_) if origin.wildcard => Err("an address has no subdomains"),
            _ if !url.username().is_empty() || url.password().is_some() => {
                Err("leave out the user and password, and use `secrets`")
            }
            _ => Ok((origin, url)),
        }
    }
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = Self::read(text).and_then(|(origin, url)| {
            let bare = url.path() == "/" && url.query().is_none() && url.fragment().is_none();
            bare.then_some(origin).ok_or("a path would not be enforced, so leave it out")
        });
        read.map_err(|remedy| format!("`{text}` is not an origin: {remedy}"))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, default_port) = if self.tls { ("https", 443) } else { ("http", 80) };
        write!(f, "{scheme}://{}{}", if self.wildcard { "*." } else { "" }, self.host)?;
        if self.port != default_port {
            write!(f, ":{}", self.port)?;
        }
        Ok(())
    }
}

/// An origin as it is written, perhaps with variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct OriginPattern(String);

impl OriginPattern {
    /// A variable often holds a base URL that the handler reads as well, so where the pattern is
    /// one variable, its path is passed over.
    pub fn resolve(
        &self,
        value: impl FnMut(&Variable) -> Result<String, String>,
    ) -> Result<Origin, String> {
        let expanded = variable::expand(&self.0, value)?;
        let is_one_variable = self.0.rfind("${") == Some(0) && self.0.ends_with('}');
        let origin = match is_one_variable {
            true => Origin::read(&expanded).ok().map(|(origin, _)| origin),
            false => expanded.parse().ok(),
        };
        origin.ok_or_else(|| format!("`{self}` does not expand to an origin like https://host"))
    }
}

impl FromStr for OriginPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains("${") {
            variable::expand(text, |_| Ok(String::new()))?;
        } else {
            text.parse::<Origin>()?;
        }
        Ok(Self(text.trim().to_owned()))
    }
}

impl fmt::Display for OriginPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

text_value!(OriginPattern, {
    "type": "string",
    "examples": ["https://api.example", "https://*.cdn.example:8443", "${SHOP_API}"],
});

pub(crate) fn is_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scheme_host_and_port_all_count() {
        for (pattern, url, expected) in [
            ("https://a.test", "https://a.test/x?y", true),
            ("https://a.test", "https://a.test:443", true),
            ("HTTPS://A.Test/", "https://a.TEST.", true),
            ("https://a.test", "http://a.test", false),
            ("https://a.test", "http://a.test:443", false),
            ("https://a.test", "https://a.test:8443", false),
            ("https://a.test", "https://b.a.test", false),
            ("https://a.test", "https://a.test@b.test", false),
            ("https://a.test", "https://a.test.b.test", false),
            ("https://*.a.test", "https://b.a.test", true),
            ("https://*.a.test", "https://c.b.a.test", true),
            ("https://*.a.test", "https://a.test", false),
            ("https://*.a.test", "https://xa.test", false),
            ("https://*.a.test:8443", "https://b.a.test", false),
            ("https://bücher.test", "https://xn--bcher-kva.test", true),
            ("http://[::1]:8080", "http://[0:0:0:0:0:0:0:1]:8080", true),
            ("http://[::1]:8080", "http://[::1]", false),
            ("http://127.0.0.1", "http://0x7f.1", true),
            ("http://127.0.0.1", "ftp://127.0.0.1:80", false),
        ] {
            let origin: Origin = pattern.parse().unwrap();
            assert_eq!(origin.matches(&url.parse().unwrap()), expected, "{pattern} on {url}");
        }
    }

    #[test]
    fn what_would_be_ignored_is_refused() {
        for pattern in [
            "a.test",
            "ftp://a.test",
            "https://a.test/v1",
            "https://a.test?x",
            "https://*",
            "https://x*.a.test",
            "https://*.127.0.0.1",
            "https://a.test:*",
            "https://a.test,b.test",
            "https://u:p@a.test",
            "${OPEN",
        ] {
            assert!(pattern.parse::<OriginPattern>().is_err(), "{pattern}");
        }
    }

    #[test]
    fn a_variable_may_hold_a_base_url() {
        let resolve = |pattern: &str| {
            let pattern: OriginPattern = pattern.parse().unwrap();
            pattern.resolve(|_| Ok("https://a.test/v1".into())).map(|origin| origin.to_string())
        };
        assert_eq!(resolve("${API}").unwrap(), "https://a.test");
        assert!(resolve("${API}/orders").is_err());
    }
}
