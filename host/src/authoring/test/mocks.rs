//! The answers that a case has ready.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use url::Url;

use super::expect::diff;
use crate::call::{ErrorKind, Failure};
use crate::services::{HttpRequest, HttpResponse, Refusal, RefusalKind};

#[derive(Deserialize)]
#[serde(try_from = "HttpKeys")]
pub(super) struct HttpMock {
    pub url: Url,
    method: Option<String>,
    with_headers: BTreeMap<String, String>,
    with_json: Option<Value>,
    /// How many requests it must get.
    pub times: Option<usize>,
    pub reply: Result<HttpResponse, Refusal>,
}

impl HttpMock {
    /// The request may have more query pairs, headers and JSON keys than the mock names.
    pub fn matches(&self, request: &HttpRequest) -> bool {
        let Ok(url) = Url::parse(&request.url) else { return false };
        let has_header = |(name, value): (&String, &String)| {
            request.headers.iter().any(|it| it.0.eq_ignore_ascii_case(name) && it.1 == *value)
        };
        let has_json = |expected| {
            let sent = str::from_utf8(&request.body).ok().and_then(crate::json::exact);
            sent.is_some_and(|sent| diff(expected, &sent).is_none())
        };
        url.origin() == self.url.origin()
            && url.path() == self.url.path()
            && self.url.query_pairs().all(|pair| url.query_pairs().any(|sent| sent == pair))
            && self.method.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(&request.method))
            && self.with_headers.iter().all(has_header)
            && self.with_json.as_ref().is_none_or(has_json)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "`url`, and keys such as `status` and `json`")]
struct HttpKeys {
    url: String,
    method: Option<String>,
    #[serde(default)]
    with_headers: BTreeMap<String, String>,
    with_json: Option<Value>,
    times: Option<usize>,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<String>,
    #[serde(default, deserialize_with = "even_null")]
    json: Option<Value>,
    error: Option<RefusalKind>,
}

impl TryFrom<HttpKeys> for HttpMock {
    type Error = String;

    fn try_from(keys: HttpKeys) -> Result<Self, String> {
        let HttpKeys { url, method, with_headers, with_json, times, status, .. } = keys;
        let url = Url::parse(&url).ok().filter(Url::has_host).ok_or_else(|| {
            format!("`{url}` is not a whole URL, such as https://api.example.com/orders")
        })?;
        let mut headers: BTreeMap<_, _> =
            keys.headers.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect();
        if keys.json.is_some() {
            headers.entry("content-type".into()).or_insert("application/json".into());
        }
        let response = |body: String| HttpResponse {
            status: status.unwrap_or(200),
            headers: headers.into_iter().collect(),
            body: body.into(),
        };
        let reply = match (keys.body, keys.json, keys.error) {
            (body, None, None) => Ok(response(body.unwrap_or_default())),
            (None, Some(json), None) => Ok(response(json.to_string())),
            (None, None, Some(kind)) if status.is_none() => Err(Refusal::new(kind, MOCKED)),
            _ => return Err("a mock has one answer: `body`, `json` or `error`".into()),
        };
        Ok(Self { url, method, with_headers, with_json, times, reply })
    }
}

const MOCKED: &str = "The mock failed, as the test asks.";

#[derive(Deserialize)]
#[serde(try_from = "SkillKeys")]
pub(super) struct SkillMock {
    /// A subset of the arguments that it must get.
    pub with_arguments: Option<Value>,
    pub reply: Result<Value, Failure>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "`result` or `error`")]
struct SkillKeys {
    with_arguments: Option<Value>,
    #[serde(default, deserialize_with = "even_null")]
    result: Option<Value>,
    error: Option<ErrorKind>,
    message: Option<String>,
}

impl TryFrom<SkillKeys> for SkillMock {
    type Error = &'static str;

    fn try_from(keys: SkillKeys) -> Result<Self, Self::Error> {
        let reply = match (keys.result, keys.error, keys.message) {
            (Some(result), None, None) => Ok(result),
            (None, Some(kind), message) => {
                Err(Failure::new(kind, message.unwrap_or(MOCKED.into())))
            }
            _ => return Err("a mock has either a `result`, or an `error` and its `message`"),
        };
        Ok(Self { with_arguments: keys.with_arguments, reply })
    }
}

/// A moment, as the time since the Unix epoch.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Time(pub Duration);

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = humantime::parse_rfc3339(&text).ok();
        let since_epoch = time.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        since_epoch
            .map(Self)
            .ok_or_else(|| format!("write `{text}` in UTC, as in 2030-01-31T09:00:00Z"))
    }
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}
