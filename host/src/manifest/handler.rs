//! `handler`: a file to run, or a service to call.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::remote::{Protocol, Remote};
use crate::bundle;
use crate::yaml::Either;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, try_from = "Either<String, HandlerKeys>")]
// Editors know the published schema by this name.
#[schemars(rename = "HandlerFile", with = "Either<String, HandlerKeys>", !try_from, !untagged)]
pub(crate) enum Backend {
    File(HandlerFile),
    Remote(Remote),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct HandlerFile {
    pub file: String,
    pub export: Option<String>,
}

impl HandlerFile {
    pub const DEFAULT: &str = "handler.wasm";
}

impl Backend {
    pub(super) fn for_tool(&self, name: &str, export: Option<String>) -> Self {
        match self {
            Self::File(HandlerFile { file, .. }) => {
                Self::File(HandlerFile { file: file.clone(), export })
            }
            Self::Remote(remote) => Self::Remote(remote.for_tool(name, export)),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a file name, or keys such as `file`, `http` and `mcp`"
)]
struct HandlerKeys {
    /// A path inside the skill's folder.
    file: Option<String>,
    /// The function to call in a component that was made for another host.
    export: Option<String>,
    /// A URL to post the arguments to. The service is not sandboxed.
    http: Option<String>,
    /// The URL of an MCP server, which is not sandboxed.
    mcp: Option<String>,
    /// The server's tool to call. Defaults to the skill's name.
    tool: Option<String>,
    /// The revision of MCP that the server speaks, such as 2025-11-25. Defaults to finding out.
    revision: Option<String>,
    /// Sent with each request. `${NAME}` is a variable or a declared secret.
    headers: BTreeMap<String, String>,
}

impl TryFrom<Either<String, HandlerKeys>> for Backend {
    type Error = String;

    fn try_from(written: Either<String, HandlerKeys>) -> Result<Self, String> {
        let HandlerKeys { file, export, http, mcp, tool, revision, headers } = match written {
            Either::Short(url) if url.contains("://") => {
                return Err("a service is `{http: URL}` or `{mcp: URL}`".into());
            }
            Either::Short(file) => HandlerKeys { file: Some(file), ..HandlerKeys::default() },
            Either::Long(keys) => keys,
        };
        if mcp.is_none() && (tool.is_some() || revision.is_some()) {
            return Err("`tool` and `revision` go with `mcp`".into());
        }
        let is_date =
            |text: &String| humantime::parse_rfc3339(&format!("{text}T00:00:00Z")).is_ok();
        if revision.as_ref().is_some_and(|it| !is_date(it)) {
            return Err("a `revision` is written as MCP writes it, such as 2025-11-25".into());
        }
        let remote =
            |protocol, url| Ok(Self::Remote(Remote { protocol, url, headers: headers.clone() }));
        match (http, mcp, file.is_some() || export.is_some()) {
            (Some(url), None, false) => remote(Protocol::Http, url),
            (None, Some(url), false) => remote(Protocol::Mcp { tool, revision }, url),
            (None, None, _) if !headers.is_empty() => {
                Err("`headers` go with `http` or `mcp`".into())
            }
            (None, None, _) => {
                let file = file.as_deref().unwrap_or(HandlerFile::DEFAULT).trim_start_matches("./");
                if !bundle::is_inside(file) {
                    return Err(format!(
                        "`{file}` must be a path inside the skill's folder, with `/`"
                    ));
                }
                Ok(Self::File(HandlerFile { file: file.to_owned(), export }))
            }
            _ => Err("give one of `file`, `http` and `mcp`".into()),
        }
    }
}
