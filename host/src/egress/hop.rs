//! One request in a chain of redirects, checked for form. Its secrets are still placeholders.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::Method;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;

use super::{MAX_BODY_BYTES, invalid, too_large};
use crate::services::{HttpRequest, Refusal};
use crate::text::truncate;

/// Servers commonly refuse a URL or a header section at 8 to 64 KiB.
const MAX_HEAD_BYTES: usize = 128 << 10;
const MAX_HEADERS: usize = 256;

/// These describe the connection, which is the gate's. A guest's own `Host` would reach another
/// site on a shared server, and its own framing could smuggle a second request.
const GATES_OWN: [&str; 11] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// All that follows a redirect to another origin. Any other header may be a credential.
const HARMLESS: [&str; 7] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "content-type",
    "range",
    "traceparent",
    "user-agent",
];

#[derive(Debug)]
pub(super) struct Hop {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Hop {
    pub fn first(request: &HttpRequest, traceparent: Option<&str>) -> Result<Self, Refusal> {
        let HttpRequest { method, url, headers, body, .. } = request;
        if body.len() > MAX_BODY_BYTES {
            return Err(too_large("request"));
        }
        let header_bytes: usize = headers.iter().map(|(k, v)| k.len() + v.len()).sum();
        if method.len() + url.len() + header_bytes > MAX_HEAD_BYTES || headers.len() > MAX_HEADERS {
            let kib = MAX_HEAD_BYTES >> 10;
            return Err(invalid(format!("send at most {MAX_HEADERS} headers, and {kib} KiB")));
        }
        let method = Method::from_bytes(method.to_ascii_uppercase().as_bytes())
            .ok()
            .filter(|method| !matches!(*method, Method::CONNECT | Method::TRACE))
            .ok_or_else(|| invalid(format!("the method {:?} is not sent", truncate(method, 32))))?;
        let url = parse(url)?;

        let mut hop = Self { method, url, headers: HeaderMap::new(), body: body.clone() };
        for (name, value) in headers {
            let bad = || invalid(format!("the header {:?} is malformed", truncate(name, 64)));
            let name = HeaderName::try_from(name).map_err(|_| bad())?;
            if !GATES_OWN.contains(&name.as_str()) {
                hop.headers.append(name, HeaderValue::try_from(value).map_err(|_| bad())?);
            }
        }
        if let Some(value) = traceparent.and_then(|text| HeaderValue::try_from(text).ok()) {
            hop.headers.entry("traceparent").or_insert(value);
        }
        hop.take_user_from_url();
        Ok(hop)
    }

    /// Becomes the next request, changing its method as browsers do.
    pub fn redirect(&mut self, status: u16, location: &str) -> Result<(), Refusal> {
        let url = self.url.join(location).map_err(|error| {
            invalid(format!("{} redirected to a bad URL: {error}", self.origin()))
        })?;
        if url.origin() != self.url.origin() {
            let kept = self.headers.iter().filter(|(name, _)| HARMLESS.contains(&name.as_str()));
            self.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        let becomes_get = match status {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            self.method = Method::GET;
            self.body = Bytes::new();
            self.headers.remove(header::CONTENT_TYPE);
            self.headers.remove(header::CONTENT_ENCODING);
        }
        self.url = url;
        self.take_user_from_url();
        Ok(())
    }

    /// For messages, which leave out the path and the query.
    pub fn origin(&self) -> String {
        origin(&self.url)
    }

    fn take_user_from_url(&mut self) {
        if self.url.username().is_empty() && self.url.password().is_none() {
            return;
        }
        let user = format!("{}:{}", self.url.username(), self.url.password().unwrap_or_default());
        let basic = STANDARD.encode(percent_decode_str(&user).collect::<Vec<_>>());
        let value = HeaderValue::try_from(format!("Basic {basic}")).expect("base64 is ASCII");
        self.headers.entry(header::AUTHORIZATION).or_insert(value);
        // Neither can fail on a URL that has a user.
        _ = self.url.set_password(None);
        _ = self.url.set_username("");
    }
}

fn parse(url: &str) -> Result<Url, Refusal> {
    Url::parse(url).map_err(|error| invalid(format!("the URL is malformed: {error}")))
}

pub(super) fn origin(url: &Url) -> String {
    match url.origin() {
        origin if origin.is_tuple() => origin.ascii_serialization(),
        _ => format!("{}:", url.scheme()),
    }
}

pub(super) fn is_redirect(status: u16) -> bool {
    matches!(status, 301 | 302 | 303 | 307 | 308)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn hop(method: &str, url: &str, headers: &[(&str, &str)]) -> Result<Hop, Refusal> {
        let request = HttpRequest {
            method: method.into(),
            url: url.into(),
            headers: headers.iter().map(|(k, v)| (k.to_string(), v.to_string())).collect(),
            body: "body".into(),
            follow_redirects: true,
            takes_turns: false,
        };
        Hop::first(&request, None)
    }

    #[test]
    fn malformed_requests_are_refused() {
        assert!(hop("CONNECT", "https://a.test", &[]).is_err());
        assert!(hop("trace", "https://a.test", &[]).is_err());
        assert!(hop("GET /", "https://a.test", &[]).is_err());
        assert!(hop("GET", "/relative", &[]).is_err());
        assert!(hop("GET", "https://a.test", &[("a", "b\r\nc: d")]).is_err());
        assert!(hop("GET", "https://a.test", &[("a", "b"); MAX_HEADERS + 1]).is_err());
    }

    #[test]
    fn a_guest_sets_neither_host_nor_framing() {
        let headers = [("Host", "b.test"), ("Transfer-Encoding", "chunked"), ("X-Mine", "1")];
        let hop = hop("post", "https://a.test", &headers).unwrap();
        assert_eq!(hop.method, Method::POST);
        assert_eq!(hop.headers.keys().collect::<Vec<_>>(), ["x-mine"]);
    }

    #[test]
    fn credentials_follow_a_redirect_only_within_the_origin() {
        for (location, follows) in [
            ("/next", true),
            ("https://a.test:443/", true),
            ("https://a.test:8443/", false),
            ("http://a.test/", false),
            ("//b.test/", false),
        ] {
            let headers = [("x-api-key", "k"), ("accept", "*/*")];
            let mut hop = hop("GET", "https://me:pw@a.test/", &headers).unwrap();
            hop.redirect(302, location).unwrap();
            assert_eq!(hop.headers.contains_key("x-api-key"), follows, "{location}");
            assert_eq!(hop.headers.contains_key("authorization"), follows, "{location}");
            assert!(hop.headers.contains_key("accept"));
        }
    }

    #[test]
    fn a_redirect_changes_the_method_as_in_a_browser() {
        for (method, status, next) in
            [("POST", 302, "GET"), ("PUT", 302, "PUT"), ("PUT", 303, "GET"), ("POST", 307, "POST")]
        {
            let mut hop = hop(method, "https://a.test", &[]).unwrap();
            hop.redirect(status, "/next").unwrap();
            assert_eq!((hop.method.as_str(), hop.body.is_empty()), (next, next == "GET"));
        }
    }
}
