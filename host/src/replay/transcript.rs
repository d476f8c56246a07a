//! What a call asked of the world and what it answered, in a form that compares and reads well.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use similar::TextDiff;

use crate::bundle::Digest;
use crate::call::Failure;
use crate::services::{Event, HttpRequest, Scope, SkillRequest, StateOp};

/// Past this the diff is still right, but may be longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq, Serialize)]
pub(super) struct Transcript {
    requests: Vec<Value>,
    #[serde(flatten)]
    end: End,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum End {
    Result(Value),
    Error(Value),
}

/// Equal for two requests that mean the same: the order of keys and of headers plays no part.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Request {
    pub text: String,
    value: Value,
    /// `wasi:http` lets requests overlap, so they may be recorded in another order each time.
    overlaps: bool,
}

impl Transcript {
    pub fn new(
        requests: impl IntoIterator<Item = Request>,
        result: &Result<Value, Failure>,
    ) -> Self {
        let mut requests: Vec<_> = requests.into_iter().collect();
        for run in requests.chunk_by_mut(|a, b| a.overlaps && b.overlaps) {
            run.sort_by(|a, b| a.text.cmp(&b.text));
        }
        let end = match result {
            Ok(value) => End::Result(sorted(value.clone())),
            Err(failure) => End::Error(json!({"kind": failure.kind, "message": failure.message})),
        };
        Self { requests: requests.into_iter().map(|request| request.value).collect(), end }
    }

    pub fn diff(&self, other: &Self) -> String {
        let [old, new] = [self, other].map(|it| format!("{:#}\n", json!(it)));
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new);
        let mut unified = diff.unified_diff();
        let hunks = unified.context_radius(3).iter_hunks().map(|hunk| {
            hunk.iter_changes()
                .map(|change| format!("{}{change}", change.tag()))
                .collect::<String>()
        });
        hunks.collect::<Vec<_>>().join("...\n")
    }
}

/// `None` for a look at the clock, which asks nothing of anyone.
pub(super) fn request(event: &Event) -> Option<Request> {
    match event {
        Event::Http { request, .. } => Some(Request::http(request)),
        Event::State { scope, op, .. } => Some(Request::state(*scope, op)),
        Event::Skill { request, .. } => Some(Request::skill(request)),
        Event::WallClock(_) | Event::MonotonicClock(_) => None,
    }
}

impl Request {
    pub fn http(request: &HttpRequest) -> Self {
        let HttpRequest { method, url, headers, body, follow_redirects } = request;
        let mut headers: Vec<_> = headers
            .iter()
            .filter(|(name, _)| !name.eq_ignore_ascii_case("content-length"))
            .map(|(name, value)| format!("{}: {value}", name.to_lowercase()))
            .collect();
        headers.sort();
        let body = (!body.is_empty()).then(|| match std::str::from_utf8(body) {
            Ok(text) => parsed(text),
            Err(_) => format!("{} bytes, {}", body.len(), Digest::of(body)).into(),
        });
        let headers = Some(headers).filter(|headers| !headers.is_empty());
        let value = json!({"http": format!("{method} {url}"), "headers": headers, "body": body});
        Self { overlaps: !follow_redirects, ..Self::of(value) }
    }

    pub fn state(scope: Scope, op: &StateOp) -> Self {
        Self::of(json!({"state": op, "scope": scope}))
    }

    /// The reason is only a note for the journal, and is left out.
    pub fn skill(request: &SkillRequest) -> Self {
        Self::of(json!({
            "skill": request.name,
            "arguments": parsed(&request.arguments),
            "idempotency_key": request.idempotency_key,
        }))
    }

    fn of(mut value: Value) -> Self {
        if let Some(fields) = value.as_object_mut() {
            fields.retain(|_, field| !field.is_null());
        }
        Self { text: value.to_string(), value, overlaps: false }
    }
}

fn parsed(text: &str) -> Value {
    let json = serde_json::from_str(text).ok().filter(|it: &Value| it.is_object() || it.is_array());
    json.map_or_else(|| text.into(), sorted)
}

fn sorted(mut value: Value) -> Value {
    value.sort_all_objects();
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(path: &str, header: &str, body: &'static str, follow_redirects: bool) -> Request {
        Request::http(&HttpRequest {
            method: "POST".to_owned(),
            url: format!("https://shop.test/{path}"),
            headers: vec![(header.to_owned(), "1".to_owned())],
            body: body.into(),
            follow_redirects,
        })
    }

    #[test]
    fn only_the_meaning_of_a_request_counts() {
        let request = post("a", "X-Id", r#"{"a":1,"b":2}"#, true);
        assert_eq!(request, post("a", "x-id", r#"{ "b": 2, "a": 1 }"#, true));
        assert_ne!(request, post("a", "x-id", r#"{"a":1,"b":3}"#, true));
        assert_ne!(request, post("a", "x-other", r#"{"a":1,"b":2}"#, true));
    }

    #[test]
    fn order_counts_unless_the_requests_could_overlap() {
        for (sequential, same) in [(true, false), (false, true)] {
            let [forth, back] = [["a", "b"], ["b", "a"]].map(|paths| {
                Transcript::new(paths.map(|path| post(path, "x", "", sequential)), &Ok(Value::Null))
            });
            assert_eq!(forth == back, same);
        }
    }

    #[test]
    fn the_diff_shows_the_line_that_changed() {
        let [old, new] = [10, 12].map(|total| Transcript::new([], &Ok(json!({"total": total}))));
        let expected = r#" {
   "requests": [],
   "result": {
-    "total": 10
+    "total": 12
   }
 }
"#;
        assert_eq!(old.diff(&new), expected);
    }
}
