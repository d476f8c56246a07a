//! Placeholders become secrets on the way out, and secrets become placeholders on the way back.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;
use http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, HeaderValue};
use percent_encoding::utf8_percent_encode;
use url::Url;

use super::echo::Echoes;
use super::hop::Hop;
use super::invalid;
use crate::secrets::Secret;
use crate::services::Refusal;
use crate::text::ESCAPED_IN_URL;

/// The secrets of one request, through all of its hops.
pub(super) struct Swap<'a> {
    secrets: &'a [Secret],
    /// The Basic credentials that were sent, each with what the guest wrote.
    basic: Vec<(String, String)>,
}

impl<'a> Swap<'a> {
    pub fn new(secrets: &'a [Secret]) -> Self {
        Self { secrets, basic: Vec::new() }
    }

    /// `hop` as it goes on the wire.
    pub fn request(&mut self, hop: &Hop) -> Result<reqwest::Request, Refusal> {
        let secrets: Vec<_> = self.secrets.iter().filter(|s| s.is_for(&hop.url)).collect();
        let reveal = |text: &str, encode: fn(&str) -> String| {
            secrets.iter().fold(text.to_owned(), |text, secret| {
                text.replace(secret.placeholder(), &encode(secret.value()))
            })
        };

        let mut request = reqwest::Request::new(hop.method.clone(), hop.url.clone());
        let query = hop.url.query().map(|query| reveal(query, query_encoded));
        request.url_mut().set_query(query.as_deref());
        for (name, value) in &hop.headers {
            let text = String::from_utf8_lossy(value.as_bytes());
            let mut revealed = reveal(&text, str::to_owned);
            if let Some((written, user)) = basic_user(&text).filter(|_| name == AUTHORIZATION) {
                let real = reveal(&user, str::to_owned);
                if real != user {
                    let sent = STANDARD.encode(real);
                    revealed = format!("Basic {sent}");
                    self.basic.push((sent, written.to_owned()));
                }
            }
            let value = HeaderValue::try_from(revealed).map_err(|_| {
                invalid(format!("the secret in `{name}` holds a line break or a control character"))
            })?;
            request.headers_mut().append(name, value);
        }
        if !self.secrets.is_empty() {
            // A compressed reply would have to be decoded before it is searched.
            request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        if !hop.body.is_empty() {
            *request.body_mut() = Some(hop.body.clone().into());
        } else if matches!(hop.method, Method::POST | Method::PUT | Method::PATCH) {
            // Some servers answer 411 without it.
            request.headers_mut().insert(CONTENT_LENGTH, 0.into());
        }
        Ok(request)
    }

    /// Leaves the placeholder for each secret, so that a link to the next page still works.
    /// `None` if the call has no secrets.
    pub fn echoes(&self, from: Option<&Url>) -> Option<Echoes> {
        // A caller chooses what it lends, and must not thereby rewrite what other origins say.
        let may_echo = |it: &&Secret| !it.is_lent() || from.is_none_or(|url| it.is_for(url));
        let secrets = self.secrets.iter().filter(may_echo).map(|it| (it.value(), it.placeholder()));
        let basic = self.basic.iter().map(|(sent, written)| (sent.as_str(), written.as_str()));
        (!self.secrets.is_empty()).then(|| Echoes::new(secrets.chain(basic)))
    }
}

fn query_encoded(value: &str) -> String {
    utf8_percent_encode(value, ESCAPED_IN_URL).to_string()
}

/// The credentials of a Basic header, encoded and decoded.
fn basic_user(header: &str) -> Option<(&str, String)> {
    let (_, encoded) = header.split_once(' ').filter(|(s, _)| s.eq_ignore_ascii_case("basic"))?;
    Some((encoded.trim(), String::from_utf8(STANDARD.decode(encoded.trim()).ok()?).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::egress::hop::tests::hop;

    fn secret(value: &str) -> [Secret; 1] {
        [Secret::new("KEY", value.into(), vec!["https://a.test".parse().unwrap()])]
    }

    #[test]
    fn a_secret_goes_to_its_own_origin_in_headers_and_query_only() {
        let secrets = secret("s&/ 1");
        let key = secrets[0].placeholder();
        let send = |origin| {
            let hop = hop("POST", &format!("{origin}/{key}?k={key}"), &[("x-key", key)]).unwrap();
            Swap::new(&secrets).request(&hop).unwrap()
        };
        let own = send("https://a.test");
        assert_eq!(own.url().as_str(), format!("https://a.test/{key}?k=s%26%2F%201"));
        assert_eq!(own.headers()["x-key"], "s&/ 1");
        for other in ["http://a.test", "https://a.test:8443", "https://b.a.test"].map(send) {
            assert_eq!(other.url().query(), Some(format!("k={key}").as_str()));
            assert_eq!(other.headers()["x-key"], key);
        }
    }

    #[test]
    fn every_form_that_was_sent_is_scrubbed() {
        let secrets = secret("s\"/ 1");
        let key = secrets[0].placeholder();
        let mut swap = Swap::new(&secrets);
        let hop = hop("GET", &format!("https://me:{key}@a.test/"), &[]).unwrap();
        let basic = STANDARD.encode("me:s\"/ 1");
        assert_eq!(swap.request(&hop).unwrap().headers()[AUTHORIZATION], format!("Basic {basic}"));

        let echoes = swap.echoes(None).unwrap();
        assert_eq!(echoes.text(&basic), STANDARD.encode(format!("me:{key}")));
        for echo in ["s\"/ 1", "s%22%2F%201", "s%22%2F+1", r#"s\"/ 1"#, r#"s\"\/ 1"#] {
            assert_eq!(echoes.text(echo), key);
        }
    }

    #[test]
    fn a_lent_value_changes_only_the_replies_of_its_own_origins() {
        let lent = [secret("")[0].lent("blocked".into())];
        let from = |url: &str| Swap::new(&lent).echoes(Some(&url.parse().unwrap())).unwrap();
        assert_eq!(from("https://a.test").text("blocked"), lent[0].placeholder());
        assert_eq!(from("https://b.test").text("blocked"), "blocked");
    }

    #[test]
    fn a_secret_that_cannot_be_a_header_is_refused_without_being_quoted() {
        let secrets = secret("hunter2\n");
        let hop = hop("GET", "https://a.test", &[("x-key", secrets[0].placeholder())]).unwrap();
        let message = Swap::new(&secrets).request(&hop).unwrap_err().message;
        assert!(message.contains("line break") && !message.contains("hunter2"), "{message}");
    }
}
