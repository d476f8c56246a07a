//! `returns`: a schema, or a word for a result that is made of content blocks.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Returns<'a> {
    Json(Option<&'a Value>),
    Content,
    /// Content when the result has a picture or the like in it, and otherwise any JSON. An MCP
    /// server's tool does not say beforehand.
    JsonOrContent,
}

impl<'a> Returns<'a> {
    pub fn read(written: Option<&'a Value>) -> Result<Self, &'static str> {
        match written.and_then(Value::as_str) {
            None => Ok(Self::Json(written)),
            Some("content") => Ok(Self::Content),
            Some("json_or_content") => Ok(Self::JsonOrContent),
            Some(_) => {
                Err("expected a schema such as `{type: string}`, `content` or `json_or_content`")
            }
        }
    }

    pub fn schema(self) -> Option<&'a Value> {
        if let Self::Json(schema) = self { schema } else { None }
    }
}
