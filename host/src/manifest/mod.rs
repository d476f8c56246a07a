//! `manifest.yaml`: what a skill is for, and what it may touch.
//!
//! The doc comments on these types are also the descriptions in the published JSON Schema.

mod handler;
mod limits;
mod name;
mod remote;
mod resource;
mod returns;
mod tool;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::handler::{Backend, HandlerFile};
pub(crate) use self::limits::{AskedLimits, Limits, MaxLimits};
pub(crate) use self::name::{Name, parse_version};
pub(crate) use self::remote::{Endpoint, Protocol, Remote};
pub(crate) use self::resource::{Lock, Resource};
pub(crate) use self::returns::Returns;
pub(crate) use self::tool::{Generated, Signature, Tool};
use crate::permissions::Permissions;
use crate::policy::Actors;
use crate::yaml::{self, Document, Either};

/// One version of a skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `name` and `description`")]
#[schemars(extend("required" = ["name"], "if" = {"required": ["tools"]}, "else" = {"required": ["description"]}))]
pub(crate) struct Manifest {
    /// The name that models and people call the skill by.
    pub name: Name,
    /// A semantic version. `1.10` means 1.10.0.
    #[serde(deserialize_with = "name::version")]
    #[schemars(with = "Either<String, f64>")]
    pub version: semver::Version,
    /// What the skill does, when to use it and when not to. Models choose by this.
    pub description: String,
    pub tags: Vec<String>,
    /// A JSON Schema for the arguments. It may use `x-clamp`, `x-fill` and `x-sensitive`.
    #[schemars(with = "serde_json::Map<String, Value>")]
    pub parameters: Value,
    /// A JSON Schema that the result must satisfy, `content` for a list of MCP content blocks, or
    /// `json_or_content`.
    pub returns: Option<Value>,
    /// The WebAssembly file to run, or a service to call. Defaults to `handler.wasm`, if that exists.
    pub handler: Option<Backend>,
    pub routing: Routing,
    pub invocation: Invocation,
    pub permissions: Permissions,
    /// Locks that a call holds while it runs. `{argument}` is filled in from the call.
    pub resources: Vec<Resource>,
    pub limits: AskedLimits,
    /// Makes the skill a set of tools, each called by its own name.
    #[serde(deserialize_with = "yaml::present")]
    pub tools: Option<BTreeMap<Name, Tool>>,
    /// In the manifest of one such tool, the set's name.
    #[serde(skip)]
    pub set: Option<Name>,
}

/// The name and description are blanks, which [`Manifest::check`] does not let through.
impl Default for Manifest {
    fn default() -> Self {
        Self {
            name: Name::blank(),
            version: semver::Version::new(0, 1, 0),
            description: String::new(),
            tags: Vec::new(),
            parameters: json!({"type": "object"}),
            returns: None,
            handler: None,
            routing: Routing::default(),
            invocation: Invocation::default(),
            permissions: Permissions::default(),
            resources: Vec::new(),
            limits: AskedLimits::default(),
            tools: None,
            set: None,
        }
    }
}

impl Manifest {
    /// Notes what is wrong beyond the shape of each key.
    pub fn check(&self, document: &mut Document<'_>) {
        if self.name == Name::blank() && !document.lost("name") {
            document.reject(&["name"], "every skill needs one; add `name: my_skill`");
        }
        let is_set = self.tools.is_some();
        if self.description.trim().is_empty() && !is_set && !document.lost("description") {
            document.reject(&["description"], "every skill needs one; say what it does, and when");
        }
        let lacks_parameters = is_set || document.lost("parameters");
        for (path, message) in self.faults() {
            if !(lacks_parameters && path[0] == "resources") {
                document.reject(&path, message);
            }
        }
        if let Some(fault) = self.remote().and_then(|it| it.fault(&self.permissions, is_set)) {
            document.reject(&["handler"], fault);
        }
        if is_set {
            for key in ["parameters", "returns", "routing"]
                .into_iter()
                .filter(|key| document.has(key))
                .collect::<Vec<_>>()
            {
                let why =
                    "a set has none of its own; remove it, or move it under one of its `tools`";
                document.reject(&[key], why);
            }
            if self.handler_file().is_some_and(|handler| handler.export.is_some()) {
                document
                    .reject(&["handler", "export"], "in a set, each of the `tools` has its own");
            }
        }
    }

    /// What is wrong with the keys that a tool has too, each with its path.
    pub fn faults(&self) -> Vec<(Vec<String>, String)> {
        let mut faults = Vec::new();
        let mut note = |path: &[&str], message: String| {
            faults.push((path.iter().map(|key| (*key).to_owned()).collect(), message));
        };
        let kind = self.parameters.get("type");
        if !self.parameters.is_object() || kind.is_some_and(|kind| kind != "object") {
            note(&["parameters"], "arguments are an object; use `type: object`".into());
        } else {
            for (index, resource) in self.resources.iter().enumerate() {
                if let Err(message) = resource.check(&self.parameters) {
                    note(&["resources", &index.to_string()], message);
                }
            }
        }
        if let Err(message) = Returns::read(self.returns.as_ref()) {
            note(&["returns"], message.into());
        }
        for (key, message) in self.limits.faults() {
            note(&["limits", key], message.into());
        }
        for (key, message) in self.permissions.faults() {
            note(&["permissions", key], message);
        }
        faults
    }

    pub fn returns(&self) -> Returns<'_> {
        let is_mcp = self.remote().is_some_and(|it| matches!(it.protocol, Protocol::Mcp { .. }));
        match Returns::read(self.returns.as_ref()).unwrap_or(Returns::Json(None)) {
            Returns::Json(None) if is_mcp => Returns::JsonOrContent,
            returns => returns,
        }
    }

    pub fn handler_file(&self) -> Option<&HandlerFile> {
        if let Some(Backend::File(file)) = &self.handler { Some(file) } else { None }
    }

    pub fn remote(&self) -> Option<&Remote> {
        if let Some(Backend::Remote(remote)) = &self.handler { Some(remote) } else { None }
    }

    /// The name that deployments, grants and state go by. For a tool, it is the set's.
    pub fn owner(&self) -> &Name {
        self.set.as_ref().unwrap_or(&self.name)
    }
}

/// Hints for the router.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "`examples` and `not_for`")]
pub(crate) struct Routing {
    /// Requests that this skill should get.
    pub examples: Vec<String>,
    /// Requests that look alike, but that it should not get.
    pub not_for: Vec<String>,
}

/// Who may ask for the skill, and on what terms.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `actors` and `approval`")]
pub(crate) struct Invocation {
    pub actors: Actors,
    pub approval: Approval,
    pub ambiguity: Ambiguity,
    pub missing_dependency: MissingDependency,
    /// How deep a chain of calls through this skill may go. The first call has depth 0.
    pub max_depth: Option<u32>,
}

/// Whether a person must consent to each call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Approval {
    #[default]
    None,
    Required,
}

/// What the router does when this skill leads by too small a margin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ambiguity {
    #[default]
    AskUser,
    Abstain,
}

/// What happens when a skill in `permissions.skills` is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MissingDependency {
    /// Refuse the call before it runs.
    #[default]
    Stop,
    /// Run, and hand the handler the error if it makes the call.
    Continue,
}
