//! A request to a service, and the failures that may come of it.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use crate::call::{ErrorKind, Failure};
use crate::manifest::Endpoint;
use crate::services::{HttpRequest, HttpResponse, Refusal, RefusalKind, Services};
use crate::text::truncate;

/// Stands for the key that is derived from the call's, which the live world puts in. A recording
/// has no key, so a replay could not.
pub(crate) const KEY_HEADER: (&str, &str) = ("idempotency-key", "skillhost_key_of_the_call");

/// Servers add or drop a trailing slash this way.
const MAX_REDIRECTS: usize = 3;
/// As for a guest: a long paragraph for the user, and enough of a reply to see what it was.
const MAX_MESSAGE_BYTES: usize = 8 << 10;
const MAX_QUOTED_BYTES: usize = 1 << 10;

/// All that a remote handler needs of a world. See [`Services`].
#[async_trait]
pub(crate) trait Line: Sync {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Refusal>;
    async fn tidy(&self, request: HttpRequest);
}

#[async_trait]
impl Line for Arc<dyn Services> {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Refusal> {
        self.http(request).await
    }

    async fn tidy(&self, request: HttpRequest) {
        Services::tidy(&**self, request).await;
    }
}

/// One call's requests to a service.
#[derive(Clone, Copy)]
pub(crate) struct Client<'a> {
    endpoint: &'a Endpoint,
    line: &'a dyn Line,
}

impl<'a> Client<'a> {
    pub fn new(endpoint: &'a Endpoint, line: &'a dyn Line) -> Self {
        Self { endpoint, line }
    }

    pub(super) async fn post(
        self,
        headers: &[(&str, &str)],
        body: &Value,
    ) -> Result<HttpResponse, Failure> {
        let headers = [headers, &[("content-type", "application/json")]].concat();
        let mut request = self.request("POST", &headers, body.to_string());
        let mut redirects = 0..MAX_REDIRECTS;
        loop {
            let response = self.line.send(request.clone()).await.map_err(failure)?;
            match moved_to(&request, &response).filter(|_| redirects.next().is_some()) {
                Some(url) => request.url = url,
                None => return Ok(response),
            }
        }
    }

    pub(super) async fn delete(self, headers: &[(&str, &str)]) {
        self.line.tidy(self.request("DELETE", headers, String::new())).await;
    }

    /// The manifest's headers replace `headers` of the same name.
    fn request(self, method: &str, headers: &[(&str, &str)], body: String) -> HttpRequest {
        let Endpoint { url, headers: written } = self.endpoint;
        let is_written = |name| written.iter().any(|it| it.0.eq_ignore_ascii_case(name));
        let ours = headers.iter().filter(|(name, _)| !is_written(name));
        let ours = ours.map(|&(name, value)| (name.to_owned(), value.to_owned()));
        HttpRequest {
            method: method.to_owned(),
            url: url.clone(),
            headers: ours.chain(written.clone()).collect(),
            body: body.into(),
            // The gate would turn a POST into a GET, as browsers do.
            follow_redirects: false,
            takes_turns: false,
        }
    }
}

fn failure(Refusal { kind, message }: Refusal) -> Failure {
    let failure = match kind {
        RefusalKind::Unreachable => unasked(),
        RefusalKind::PermissionDenied => {
            Failure::new(ErrorKind::PermissionDenied, "The skill may not reach its service.")
        }
        RefusalKind::Timeout => {
            Failure::new(ErrorKind::Timeout, "The skill's service fell silent.")
        }
        RefusalKind::TooLarge => {
            Failure::new(ErrorKind::ResourceLimit, "The skill's request or its reply is too large.")
        }
        _ => return broken(message),
    };
    failure.with_detail(message)
}

pub(super) fn unasked() -> Failure {
    let message = "The skill's service is out of reach, and has not been asked. Try again later.";
    Failure::new(ErrorKind::Unavailable, message)
}

/// Only within its origin, and only by a redirect that keeps the method.
fn moved_to(request: &HttpRequest, response: &HttpResponse) -> Option<String> {
    let location = header(response, "location").filter(|_| matches!(response.status, 307 | 308))?;
    let from = url::Url::parse(&request.url).ok()?;
    from.join(location).ok().filter(|to| to.origin() == from.origin()).map(Into::into)
}

pub(super) fn header<'r>(response: &'r HttpResponse, name: &str) -> Option<&'r str> {
    response.headers.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| &*it.1)
}

pub(super) fn text(response: &HttpResponse) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(&response.body).0
}

/// A reply that is neither a result nor a refusal.
pub(super) fn unexpected(response: &HttpResponse) -> Failure {
    let to = header(response, "location").map(|to| format!(", to {to}")).unwrap_or_default();
    broken(format!(
        "it answered {}{to}\n{}",
        response.status,
        truncate(&text(response), MAX_QUOTED_BYTES)
    ))
}

pub(super) fn broken(detail: impl AsRef<str>) -> Failure {
    Failure::new(ErrorKind::Crashed, "The skill's service failed.")
        .with_detail(truncate(detail.as_ref().trim_end(), MAX_MESSAGE_BYTES))
}

/// The text is not quoted: unparsed, its sensitive fields could not be masked.
pub(super) fn not_json(error: &serde_json::Error) -> Failure {
    Failure::new(ErrorKind::InvalidOutput, "The reply of the skill's service is not JSON.")
        .with_detail(error.to_string())
}

pub(super) fn refusal(message: &str) -> Failure {
    Failure::new(ErrorKind::SkillError, truncate(message, MAX_MESSAGE_BYTES))
}
