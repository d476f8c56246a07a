//! Calls to other skills.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;
use crate::host::Host;

/// A call to another skill, which runs with its own permissions.
#[must_use = "nothing happens until `call`"]
pub struct SkillCall<'a> {
    host: &'a dyn Host,
    pub(crate) name: String,
    pub(crate) reason: Option<String>,
    pub(crate) expected_schema: Option<Value>,
    pub(crate) max_depth: Option<u32>,
    pub(crate) idempotency_key: Option<String>,
}

impl<'a> SkillCall<'a> {
    pub(crate) fn new(host: &'a dyn Host, name: &str) -> Self {
        Self {
            host,
            name: name.to_owned(),
            reason: None,
            expected_schema: None,
            max_depth: None,
            idempotency_key: None,
        }
    }

    /// Why the call is made, for the journal.
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }

    /// A JSON Schema. A result that fails it becomes `invalid_output`.
    pub fn expected_schema(mut self, schema: Value) -> Self {
        self.expected_schema = Some(schema);
        self
    }

    /// Lowers the chain's depth limit for this call and those below it.
    pub fn max_depth(mut self, depth: u32) -> Self {
        self.max_depth = Some(depth);
        self
    }

    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.idempotency_key = Some(key.into());
        self
    }

    pub fn call<T: DeserializeOwned>(self, arguments: &impl Serialize) -> Result<T, Error> {
        let result = self.host.call(&self, &serde_json::to_string(arguments)?)?;
        Ok(serde_json::from_str(&result)?)
    }
}
