//! `handler: {mcp: URL}`: a tool of an MCP server, over streamable HTTP.

mod session;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use self::session::{Asked, Session};
use super::client::{Client, KEY_HEADER, broken, refusal};
use crate::call::Failure;
use crate::manifest::{Manifest, Returns};

/// JSON-RPC's code for arguments that the server does not take.
const INVALID_PARAMS: i64 = -32602;
/// At the usual hundred tools a page, ten times what a set may have.
const MAX_PAGES: usize = 100;

pub(super) async fn call(
    client: Client<'_>,
    revision: Option<&str>,
    tool: &str,
    manifest: &Manifest,
    arguments: &Value,
) -> Result<Value, Failure> {
    let mut routing = vec![("mcp-name".to_owned(), header_value(tool))];
    mirror(&manifest.parameters, arguments, &mut routing);
    let params = json!({"name": tool, "arguments": arguments});
    let mut session = Session::new(client, revision);
    let answer =
        session.ask(Asked { method: "tools/call", params, routing, key: Some(KEY_HEADER) }).await;
    session.close().await;
    match answer? {
        Ok(result) => outcome(result, manifest.returns()),
        Err(error) => match error["message"].as_str().filter(|_| error["code"] == INVALID_PARAMS) {
            Some(message) => Err(refusal(message)),
            None => Err(broken(error.to_string())),
        },
    }
}

/// What a server offers.
pub(crate) struct Listing {
    pub tools: Vec<Value>,
    /// If it has sessions, which one request more finds out in each call.
    pub revision: Option<String>,
}

pub(super) async fn list_tools(
    client: Client<'_>,
    revision: Option<&str>,
) -> Result<Listing, Failure> {
    let mut session = Session::new(client, revision);
    let (mut tools, mut params) = (Vec::new(), json!({}));
    for _ in 0..MAX_PAGES {
        let page = session
            .ask(Asked { method: "tools/list", params, routing: Vec::new(), key: None })
            .await?;
        let mut page = page.map_err(|error| broken(error.to_string()))?;
        let Some(Value::Array(listed)) = page.get_mut("tools").map(Value::take) else {
            return Err(broken("its list has no `tools`"));
        };
        tools.extend(listed);
        match page["nextCursor"].as_str() {
            Some(cursor) => params = json!({"cursor": cursor}),
            None => return Ok(Listing { tools, revision: session.close().await }),
        }
    }
    Err(broken(format!("its list of tools has more than {MAX_PAGES} pages")))
}

fn outcome(mut result: Value, returns: Returns<'_>) -> Result<Value, Failure> {
    if result.get("resultType").is_some_and(|it| it != "complete") {
        return Err(broken(format!(
            "it gave a result of the type {}, which a skill cannot answer",
            result["resultType"]
        )));
    }
    let structured =
        result.get_mut("structuredContent").map(Value::take).filter(|it| !it.is_null());
    let Some(blocks) =
        result["content"].as_array().map(Vec::as_slice).or(structured.as_ref().map(|_| &[][..]))
    else {
        return Err(broken("its result has no `content`"));
    };
    let texts = Vec::from_iter(
        blocks.iter().filter(|it| it["type"] == "text").filter_map(|it| it["text"].as_str()),
    );
    if result["isError"] == true {
        return Err(refusal(&if texts.is_empty() {
            "The tool failed.".to_owned()
        } else {
            texts.join("\n")
        }));
    }
    if returns == Returns::Content || returns.schema().is_none() && texts.len() < blocks.len() {
        // The protocol asks a server to repeat its structure as text, and not all do.
        let structure = structured.filter(|_| texts.is_empty());
        let structure = structure.map(|it| json!({"type": "text", "text": it.to_string()}));
        return Ok(blocks.iter().cloned().chain(structure).collect());
    }
    // A server with no output schema writes its objects as text. `42` may be text that is meant.
    let parsed = |text: &str| {
        crate::json::exact(text)
            .filter(|it| it.is_object() || it.is_array())
            .unwrap_or_else(|| text.into())
    };
    Ok(structured.unwrap_or_else(|| match &texts[..] {
        _ if texts.len() < blocks.len() => blocks.into(),
        [] => Value::Null,
        [text] => parsed(text),
        texts => texts.iter().map(|text| parsed(text)).collect(),
    }))
}

/// The arguments that the schema asks to have in headers too.
fn mirror(schema: &Value, arguments: &Value, headers: &mut Vec<(String, String)>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        match (property["x-mcp-header"].as_str(), &arguments[name]) {
            (_, Value::Null | Value::Array(_)) => {}
            (_, nested @ Value::Object(_)) => mirror(property, nested, headers),
            (None, _) => {}
            (Some(header), value) => {
                let text = value.as_str().map_or_else(|| value.to_string(), header_value);
                headers.push((format!("mcp-param-{header}"), text));
            }
        }
    }
}

fn header_value(text: &str) -> String {
    let is_plain = text.trim() == text && text.bytes().all(|it| (b' '..=b'~').contains(&it));
    if is_plain && !text.starts_with("=?base64?") {
        text.to_owned()
    } else {
        format!("=?base64?{}?=", STANDARD.encode(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::call::ErrorKind;

    #[test]
    fn a_result_is_its_structure_or_else_its_text() {
        let text = |text: &str| json!({"type": "text", "text": text});
        let picture = json!({"type": "image", "data": "", "mimeType": "image/png"});
        for (result, expected) in [
            (json!({"content": [text("a")], "structuredContent": {"n": 1}}), Ok(json!({"n": 1}))),
            (json!({"content": [text(r#"{"n": 1}"#)]}), Ok(json!({"n": 1}))),
            (json!({"content": [text("42")], "resultType": "complete"}), Ok(json!("42"))),
            (json!({"content": [text("a"), text("[1]")]}), Ok(json!(["a", [1]]))),
            (json!({"content": [text("a"), picture]}), Ok(json!([text("a"), picture]))),
            (
                json!({"content": [picture], "structuredContent": {}}),
                Ok(json!([picture, text("{}")])),
            ),
            (json!({"content": []}), Ok(Value::Null)),
            (json!({"content": [text("No.")], "isError": true}), Err(ErrorKind::SkillError)),
            (json!({"resultType": "input_required"}), Err(ErrorKind::Crashed)),
            (json!(7), Err(ErrorKind::Crashed)),
        ] {
            assert_eq!(outcome(result, Returns::JsonOrContent).map_err(|it| it.kind), expected);
        }
    }

    #[test]
    fn an_argument_in_a_header_stays_text() {
        let schema = json!({"properties": {"a": {"x-mcp-header": "A"}, "b": {"properties": {"c": {"x-mcp-header": "C"}}}}});
        let mut headers = Vec::new();
        mirror(&schema, &json!({"a": "x\r\ny", "b": {"c": 7}}), &mut headers);
        assert_eq!(
            json!(headers),
            json!([["mcp-param-A", "=?base64?eA0KeQ==?="], ["mcp-param-C", "7"]])
        );
    }
}
