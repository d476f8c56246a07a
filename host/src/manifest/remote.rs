//! A handler that is a service, and runs outside the sandbox.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::permissions::{Permissions, Variable, expand};

/// In the URL of a set's `http` handler, it stands for the tool's name.
const TOOL: &str = "{tool}";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Remote {
    pub protocol: Protocol,
    /// With `${NAME}` as it is written, and so are the values of `headers`.
    pub url: String,
    pub headers: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Protocol {
    Http,
    Mcp {
        /// The server's name for it, if that is not the skill's.
        tool: Option<String>,
        /// Without one, each call finds out whether the server has sessions.
        revision: Option<String>,
    },
}

/// Where a [`Remote`] is on this host. Each secret in it is still a placeholder.
#[derive(Clone, Debug, Default)]
pub(crate) struct Endpoint {
    pub url: String,
    pub headers: Vec<(String, String)>,
}

impl Remote {
    /// As one tool of a set has it. `export` is the tool's name at the service.
    pub fn for_tool(&self, name: &str, export: Option<String>) -> Self {
        let theirs = export.unwrap_or_else(|| name.to_owned());
        match &self.protocol {
            Protocol::Http => {
                let segment =
                    percent_encoding::utf8_percent_encode(&theirs, crate::text::ESCAPED_IN_URL);
                // `${tool}` is a variable like any other.
                let parts =
                    self.url.split("${tool}").map(|part| part.replace(TOOL, &segment.to_string()));
                Self { url: Vec::from_iter(parts).join("${tool}"), ..self.clone() }
            }
            Protocol::Mcp { revision, .. } => Self {
                protocol: Protocol::Mcp { tool: Some(theirs), revision: revision.clone() },
                ..self.clone()
            },
        }
    }

    pub fn resolve(
        &self,
        mut value: impl FnMut(&Variable) -> Result<String, String>,
    ) -> Result<Endpoint, String> {
        let url = expand(&self.url, &mut value)?;
        let headers =
            self.headers.iter().map(|(name, text)| Ok((name.clone(), expand(text, &mut value)?)));
        Ok(Endpoint { url, headers: headers.collect::<Result<_, String>>()? })
    }

    pub(super) fn fault(&self, permissions: &Permissions, is_set: bool) -> Option<String> {
        if let Err(fault) = self.resolve(|_| Ok(String::new())) {
            return Some(fault);
        }
        let (place, _query) = self.url.split_once('?').unwrap_or((&self.url, ""));
        let is_in_place = |name: &&Variable| place.contains(&format!("${{{name}}}"));
        if let Some(secret) = permissions.secrets.iter().map(|it| &it.name).find(is_in_place) {
            return Some(format!(
                "the secret {secret} can go in a header or the URL's query, but not before the `?`"
            ));
        }
        if let Some(name) =
            self.headers.keys().find(|name| http::HeaderName::try_from(*name).is_err())
        {
            return Some(format!("{name:?} is not the name of a header"));
        }
        let names_its_tool = self.url.replace("${tool}", "").contains(TOOL);
        Some(match &self.protocol {
            Protocol::Http if is_set && !names_its_tool => {
                format!("a set's URL needs `{TOOL}`, for each tool's name")
            }
            Protocol::Http if !is_set && names_its_tool => {
                format!("`{TOOL}` is for a set of `tools`")
            }
            Protocol::Mcp { tool: Some(_), .. } if is_set => {
                "in a set, each of the `tools` names its own, by `export`".into()
            }
            _ => return None,
        })
    }

    /// For an operator, who must not take it for a sandboxed one.
    pub fn describe(&self) -> String {
        let what = match &self.protocol {
            Protocol::Http => "an HTTP service".to_owned(),
            Protocol::Mcp { tool: Some(tool), .. } => format!("the tool `{tool}` of an MCP server"),
            Protocol::Mcp { .. } => "an MCP server".to_owned(),
        };
        format!("{what} at {}, which is not sandboxed", self.url)
    }
}
