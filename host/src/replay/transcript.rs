//! What a call asked of the world and what it answered, in a form that compares and reads well.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use similar::TextDiff;

use crate::bundle::Digest;
use crate::call::Failure;
use crate::content;
use crate::services::{Event, HttpRequest, Recording, Scope, SkillRequest, StateOp};

/// Past this the diff is still right, but may be longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// What may differ between two runs that are the same, such as request ids and timestamps.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ignored {
    pub headers: Vec<String>,
    /// Keys at any depth of a JSON body, state value, child's arguments or result, and of a query.
    pub fields: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Transcript {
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
pub(crate) struct Request {
    pub text: String,
    value: Value,
    /// `wasi:http` lets requests overlap, so they may be recorded in another order each time.
    overlaps: bool,
}

impl Transcript {
    pub fn new(
        requests: impl IntoIterator<Item = Request>,
        result: &Result<Value, Failure>,
        ignored: &Ignored,
    ) -> Self {
        let mut requests: Vec<_> = requests.into_iter().collect();
        for run in requests.chunk_by_mut(|a, b| a.overlaps && b.overlaps) {
            run.sort_by(|a, b| a.text.cmp(&b.text));
        }
        let end = match result {
            Ok(value) => {
                let mut value = value.clone();
                content::abridge(&mut value);
                End::Result(ignored.plain(value))
            }
            Err(failure) => End::Error(json!({"kind": failure.kind, "message": failure.message})),
        };
        Self { requests: requests.into_iter().map(|request| request.value).collect(), end }
    }

    pub fn recorded(
        recording: &Recording,
        result: &Result<Value, Failure>,
        ignored: &Ignored,
    ) -> Self {
        Self::new(
            recording.events.iter().filter_map(|event| request(event, ignored)),
            result,
            ignored,
        )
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
pub(crate) fn request(event: &Event, ignored: &Ignored) -> Option<Request> {
    match event {
        Event::Http { request, .. } => Some(Request::http(request, ignored)),
        Event::State { scope, op, .. } => Some(Request::state(*scope, op, ignored)),
        Event::Skill { request, .. } => Some(Request::skill(request, ignored)),
        Event::WallClock(_) | Event::MonotonicClock(_) | Event::Waited(_) => None,
    }
}

impl Request {
    pub fn http(request: &HttpRequest, ignored: &Ignored) -> Self {
        let HttpRequest { method, url, headers, body, .. } = request;
        let mut headers: Vec<_> = headers
            .iter()
            .filter(|(name, _)| !name.eq_ignore_ascii_case("content-length"))
            .filter(|(name, _)| !ignored.headers.iter().any(|it| it.eq_ignore_ascii_case(name)))
            .map(|(name, value)| format!("{}: {value}", name.to_lowercase()))
            .collect();
        headers.sort();
        let body = (!body.is_empty()).then(|| match std::str::from_utf8(body) {
            Ok(text) => ignored.parsed(text),
            Err(_) => format!("{} bytes, {}", body.len(), Digest::of(body)).into(),
        });
        let headers = Some(headers).filter(|headers| !headers.is_empty());
        let url = ignored.url(url);
        let value = json!({"http": format!("{method} {url}"), "headers": headers, "body": body});
        Self { overlaps: request.overlaps(), ..Self::of(value) }
    }

    pub fn state(scope: Scope, op: &StateOp, ignored: &Ignored) -> Self {
        let mut op = op.clone();
        let values = match &mut op {
            _ if ignored.fields.is_empty() => [None, None],
            StateOp::Set { value, .. } => [Some(value), None],
            StateOp::Swap { old, new, .. } => [old.as_mut(), new.as_mut()],
            _ => [None, None],
        };
        values.into_iter().flatten().for_each(|text| *text = ignored.parsed(text).to_string());
        Self::of(json!({"state": op, "scope": scope}))
    }

    /// The reason is only a note for the journal, and is left out.
    pub fn skill(request: &SkillRequest, ignored: &Ignored) -> Self {
        Self::of(json!({
            "skill": request.name,
            "arguments": ignored.parsed(&request.arguments),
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

impl Ignored {
    fn parsed(&self, text: &str) -> Value {
        let json = crate::json::exact(text).filter(|it| it.is_object() || it.is_array());
        json.map_or_else(|| text.into(), |json| self.plain(json))
    }

    fn plain(&self, mut value: Value) -> Value {
        self.strip(&mut value);
        value.sort_all_objects();
        value
    }

    fn strip(&self, value: &mut Value) {
        match value {
            _ if self.fields.is_empty() => {}
            Value::Array(items) => items.iter_mut().for_each(|item| self.strip(item)),
            Value::Object(fields) => {
                fields.retain(|name, _| !self.fields.contains(name));
                fields.values_mut().for_each(|field| self.strip(field));
            }
            _ => {}
        }
    }

    fn url(&self, url: &str) -> String {
        let Some((path, query)) = url.split_once('?') else { return url.to_owned() };
        let is_kept =
            |pair: &&str| !self.fields.iter().any(|it| pair.split('=').next() == Some(it));
        match Vec::from_iter(query.split('&').filter(is_kept)) {
            kept if kept.is_empty() => path.to_owned(),
            kept => format!("{path}?{}", kept.join("&")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(path: &str, header: &str, body: &'static str, follow_redirects: bool) -> Request {
        Request::http(
            &HttpRequest {
                method: "POST".to_owned(),
                url: format!("https://shop.test/{path}"),
                headers: vec![(header.to_owned(), "1".to_owned())],
                body: body.into(),
                follow_redirects,
                takes_turns: false,
            },
            &Ignored {
                headers: vec!["X-Request-Id".into(), "x-trace".into()],
                fields: vec!["at".into()],
            },
        )
    }

    #[test]
    fn what_is_ignored_plays_no_part() {
        let request = post("a?at=1&n=2", "x-request-id", r#"{"rows":[{"at":1,"n":2}]}"#, true);
        assert_eq!(request, post("a?n=2&at=7", "X-Trace", r#"{"rows":[{"n":2}]}"#, true));
        assert_ne!(request, post("a?n=3&at=1", "X-Trace", r#"{"rows":[{"n":2}]}"#, true));
        assert_ne!(request, post("a?n=2&at=1", "X-Trace", r#"{"rows":[{"n":3}]}"#, true));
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
                Transcript::new(
                    paths.map(|path| post(path, "x", "", sequential)),
                    &Ok(Value::Null),
                    &Ignored::default(),
                )
            });
            assert_eq!(forth == back, same);
        }
    }

    #[test]
    fn the_diff_shows_the_line_that_changed() {
        let [old, new] = [10, 12]
            .map(|total| Transcript::new([], &Ok(json!({"total": total})), &Ignored::default()));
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
