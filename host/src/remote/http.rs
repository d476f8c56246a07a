//! `handler: {http: URL}`: the arguments are the request's JSON, and the reply's is the result.

use serde_json::Value;

use super::client::{Client, KEY_HEADER, header, not_json, refusal, text, unexpected};
use crate::call::Failure;
use crate::services::HttpResponse;

/// Where servers and their frameworks put a sentence, the most telling first.
const MESSAGE_KEYS: [&str; 7] =
    ["error_description", "message", "detail", "error", "errors", "title", "msg"];

pub(super) async fn call(client: Client<'_>, arguments: &Value) -> Result<Value, Failure> {
    let response = client.post(&[("accept", "application/json"), KEY_HEADER], arguments).await?;
    match response.status {
        204 => Ok(Value::Null),
        200..300 => {
            let json = response.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&response.body);
            crate::json::read_result(json, not_json)
        }
        400..500 => {
            Err(message(&response).map_or_else(|| unexpected(&response), |it| refusal(&it)))
        }
        _ => Err(unexpected(&response)),
    }
}

/// A page of HTML is a proxy's or a wrong address's, and no message.
pub(super) fn message(response: &HttpResponse) -> Option<String> {
    let body = text(response);
    let is_plain = header(response, "content-type")
        .is_none_or(|it| it.to_lowercase().starts_with("text/plain"));
    let message = match serde_json::from_str(&crate::json::well_formed(&body)) {
        Ok(json) => sentence(&json),
        Err(_) => is_plain.then(|| body.into_owned()),
    };
    Some(message?.trim().to_owned()).filter(|it| !it.is_empty())
}

fn sentence(json: &Value) -> Option<String> {
    match json {
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => items.iter().filter_map(sentence).reduce(|a, b| a + "; " + &b),
        Value::Object(fields) => MESSAGE_KEYS.iter().find_map(|key| sentence(fields.get(*key)?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_found_wherever_services_put_it() {
        for (kind, body, expected) in [
            ("application/json", r#"{"error": "No."}"#, Some("No.")),
            ("application/json", r#"{"error": {"code": 7, "message": "No."}}"#, Some("No.")),
            (
                "application/json",
                r#"{"error": "Bad Request", "message": ["A.", "B."]}"#,
                Some("A.; B."),
            ),
            ("application/json", r#"{"detail": [{"loc": ["body"], "msg": "No."}]}"#, Some("No.")),
            ("application/problem+json", r#"{"title": "Bad", "detail": "No."}"#, Some("No.")),
            ("Text/Plain; charset=utf-8", "\u{feff}不。\r\n", Some("不。")),
            ("application/json", r#"{"code": 7}"#, None),
            ("text/html", "<h1>404</h1>", None),
            ("text/plain", " ", None),
        ] {
            let headers = vec![("content-type".to_owned(), kind.to_owned())];
            let response = HttpResponse { status: 400, headers, body: body.into() };
            assert_eq!(message(&response).as_deref(), expected, "{body}");
        }
    }
}
