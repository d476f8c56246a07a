//! Buffered HTTP through the host's gate.

use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::host::Host;

/// Starts requests. The host follows redirects, and retries only GET and HEAD.
#[derive(Clone, Copy)]
pub struct Http<'a> {
    pub(crate) host: &'a dyn Host,
}

impl<'a> Http<'a> {
    pub fn get(self, url: impl Into<String>) -> RequestBuilder<'a> {
        self.request("GET", url)
    }

    pub fn post(self, url: impl Into<String>) -> RequestBuilder<'a> {
        self.request("POST", url)
    }

    pub fn request(self, method: &str, url: impl Into<String>) -> RequestBuilder<'a> {
        let method = method.to_ascii_uppercase();
        let request = Request { method, url: url.into(), headers: Vec::new(), body: Vec::new() };
        RequestBuilder { host: self.host, request, fault: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[must_use = "a request does nothing until it is sent"]
pub struct RequestBuilder<'a> {
    host: &'a dyn Host,
    request: Request,
    /// Held back until `send`, so that a chain needs one `?`.
    fault: Option<Error>,
}

impl RequestBuilder<'_> {
    /// Adds an escaped pair to the query string.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        let url = &mut self.request.url;
        // A fragment is never sent, and would swallow the pair.
        url.truncate(url.find('#').unwrap_or(url.len()));
        url.push(if url.contains('?') { '&' } else { '?' });
        let start = url.len();
        form_urlencoded::Serializer::for_suffix(url, start).append_pair(name, &value.to_string());
        self
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.request.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.request.headers.push((name.to_owned(), value.into()));
        self
    }

    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.request.body = body.into();
        self
    }

    /// Sends `value` as the body, as `application/json` unless a content type is set.
    pub fn json(mut self, value: &impl Serialize) -> Self {
        match serde_json::to_vec(value) {
            Ok(body) => self.request.body = body,
            Err(error) => self.fault = Some(error.into()),
        }
        match find(&self.request.headers, "content-type") {
            Some(_) => self,
            None => self.header("content-type", "application/json"),
        }
    }

    /// Any status is a response, not an error: see [`Response::error_for_status`].
    ///
    /// After an error of kind `unreachable` nothing was sent. After `outcome_unknown` or `timeout`
    /// the request may have arrived, so sending it again may repeat its effect.
    pub fn send(self) -> Result<Response, Error> {
        self.fault.map_or_else(|| self.host.send(self.request), Err)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    /// A response for a [`Fake`](crate::Fake) to give.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        find(&self.headers, name)
    }

    /// Turns a status of 400 or more into an error of kind `status`.
    pub fn error_for_status(self) -> Result<Self, Error> {
        match self.status {
            400.. => Err(Error::new("status", format!("the server answered {}", self.status))),
            _ => Ok(self),
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        Ok(serde_json::from_slice(&self.body)?)
    }
}

fn find<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
}
