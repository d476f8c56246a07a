//! `tools`: several tools behind one handler, one version and one rollout.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Ambiguity, Approval, AskedLimits, Invocation, Manifest, MissingDependency, Name, Resource,
    Routing,
};
use crate::permissions::Permissions;
use crate::policy::Actors;

/// One tool of a set. It has the set's settings, apart from those that it gives itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `description` and `parameters`")]
pub(crate) struct Tool {
    /// What the tool does, when to use it and when not to. Models choose by this.
    pub description: Option<String>,
    /// They add to the set's.
    pub tags: Vec<String>,
    /// A JSON Schema for the arguments. It may use `x-clamp`, `x-fill` and `x-sensitive`.
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    pub parameters: Option<Value>,
    /// A JSON Schema that the result must satisfy, `content` for a list of MCP content blocks, or
    /// `json_or_content`.
    pub returns: Option<Value>,
    /// Its name in another host's component, or at a service. Defaults to the tool's name.
    pub export: Option<String>,
    pub routing: Routing,
    pub invocation: ToolInvocation,
    /// A part of the set's permissions, which is then all that the tool gets.
    #[serde(deserialize_with = "crate::yaml::present")]
    pub permissions: Option<Permissions>,
    /// Locks that a call holds besides the set's.
    pub resources: Vec<Resource>,
    pub limits: AskedLimits,
}

/// Who may ask for the tool, and on what terms. A key that is left out is the set's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `actors` and `approval`")]
pub(crate) struct ToolInvocation {
    actors: Actors,
    approval: Option<Approval>,
    ambiguity: Option<Ambiguity>,
    missing_dependency: Option<MissingDependency>,
    /// How deep a chain of calls through this tool may go. The first call has depth 0.
    max_depth: Option<u32>,
}

/// What `build` found in a handler's source, by tool. It has no say in permissions or policy.
pub(crate) type Generated = BTreeMap<Name, Signature>;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "`description`, `parameters` and `returns`")]
pub(crate) struct Signature {
    pub description: Option<String>,
    pub parameters: Option<Value>,
    pub returns: Option<Value>,
}

impl Manifest {
    /// The manifest that one of this set's tools would have by itself.
    pub fn of_tool(&self, name: &Name, tool: Tool, found: Signature) -> Self {
        let (ours, theirs) = (tool.invocation, &self.invocation);
        let added = tool.tags.into_iter().filter(|tag| !self.tags.contains(tag));
        Self {
            name: name.clone(),
            version: self.version.clone(),
            description: tool.description.or(found.description).unwrap_or_default(),
            tags: self.tags.iter().cloned().chain(added).collect(),
            parameters: (tool.parameters.or(found.parameters))
                .unwrap_or_else(|| json!({"type": "object"})),
            returns: tool.returns.or(found.returns),
            handler: self.handler.as_ref().map(|it| it.for_tool(name, tool.export)),
            routing: tool.routing,
            invocation: Invocation {
                actors: ours.actors.or(&theirs.actors),
                approval: ours.approval.unwrap_or(theirs.approval),
                ambiguity: ours.ambiguity.unwrap_or(theirs.ambiguity),
                missing_dependency: ours.missing_dependency.unwrap_or(theirs.missing_dependency),
                max_depth: ours.max_depth.or(theirs.max_depth),
            },
            permissions: tool.permissions.unwrap_or_else(|| self.permissions.clone()),
            resources: self.resources.iter().cloned().chain(tool.resources).collect(),
            limits: tool.limits.or(&self.limits),
            tools: None,
            set: Some(self.name.clone()),
        }
    }
}
