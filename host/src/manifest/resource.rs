//! Lock names with holes, such as `order:{order_id}`.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::{ErrorKind, Failure};
use crate::text;
use crate::units::text_value;
use crate::yaml::Either;

/// A lock that one call wants.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Lock {
    pub name: String,
    pub exclusive: bool,
}

/// A lock's name. On its own it is a write lock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Either<Template, Mode>", into = "Either<Template, Mode>")]
pub(crate) struct Resource {
    template: Template,
    exclusive: bool,
}

impl Resource {
    /// The lock that a call with these bound arguments takes.
    pub fn lock(&self, arguments: &Value) -> Result<Lock, Failure> {
        let mut name = String::new();
        for part in &self.template.0 {
            match part {
                Part::Text(text) => name.push_str(text),
                Part::Argument(path) => {
                    let value = path.split('.').try_fold(arguments, |value, key| value.get(key));
                    name.push_str(&value.and_then(scalar_text).ok_or_else(|| {
                        let message = format!("`{path}` must be a string, a number or a boolean.");
                        Failure::new(ErrorKind::InvalidArguments, message)
                    })?);
                }
            }
        }
        Ok(Lock { name, exclusive: self.exclusive })
    }

    /// Catches a hole that the parameters can never fill.
    pub(super) fn check(&self, parameters: &Value) -> Result<(), String> {
        let Some(declared) = parameters.get("properties").and_then(Value::as_object) else {
            return Ok(());
        };
        for part in &self.template.0 {
            let Part::Argument(path) = part else { continue };
            let key = path.split('.').next().unwrap_or_default();
            let Some(schema) = declared.get(key) else {
                return Err(match text::nearest(key, declared.keys().map(String::as_str)) {
                    Some(nearest) => {
                        format!("`{key}` is not a parameter; did you mean `{nearest}`?")
                    }
                    None => format!("`{key}` is not a parameter; add it to `parameters`"),
                });
            };
            if key == path && matches!(schema["type"].as_str(), Some("array" | "object")) {
                return Err(format!("`{key}` cannot name a lock; use a string, number or boolean"));
            }
        }
        Ok(())
    }
}

/// `7`, `7.0` and `"7"` are the same order, so they must be the same lock.
fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(bool) => Some(bool.to_string()),
        // Adding zero turns -0 into 0.
        Value::Number(number) if number.is_f64() => Some((number.as_f64()? + 0.0).to_string()),
        Value::Number(number) => Some(number.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.exclusive { "write" } else { "read" }, self.template)
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a lock's name, or `read` or `write`")]
pub(crate) struct Mode {
    /// A lock that other readers share.
    #[serde(skip_serializing_if = "Option::is_none")]
    read: Option<Template>,
    /// A lock that nobody shares.
    #[serde(skip_serializing_if = "Option::is_none")]
    write: Option<Template>,
}

impl TryFrom<Either<Template, Mode>> for Resource {
    type Error = &'static str;

    fn try_from(written: Either<Template, Mode>) -> Result<Self, Self::Error> {
        match written {
            Either::Short(template) | Either::Long(Mode { read: None, write: Some(template) }) => {
                Ok(Self { template, exclusive: true })
            }
            Either::Long(Mode { read: Some(template), write: None }) => {
                Ok(Self { template, exclusive: false })
            }
            Either::Long(_) => Err("give one of `read` and `write`"),
        }
    }
}

impl From<Resource> for Either<Template, Mode> {
    fn from(Resource { template, exclusive }: Resource) -> Self {
        match exclusive {
            true => Self::Short(template),
            false => Self::Long(Mode { read: Some(template), write: None }),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Template(Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Text(String),
    /// Keys joined by dots.
    Argument(String),
}

impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let fault = || format!("`{text}` is not a lock's name, such as \"order:{{order_id}}\"");
        let mut parts = Vec::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('{') {
            let (path, after) = after.split_once('}').ok_or_else(fault)?;
            // With `${id}`, the `$` would quietly become part of the name.
            if before.contains('}')
                || before.ends_with('$')
                || path.contains('{')
                || path.trim().is_empty()
            {
                return Err(fault());
            }
            parts.extend([Part::Text(before.to_owned()), Part::Argument(path.trim().to_owned())]);
            rest = after;
        }
        if rest.contains('}') || text.trim().is_empty() {
            return Err(fault());
        }
        parts.push(Part::Text(rest.to_owned()));
        Ok(Self(parts))
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Text(text) => f.write_str(text),
            Part::Argument(path) => write!(f, "{{{path}}}"),
        })
    }
}

text_value!(Template, {"type": "string", "examples": ["order:{order_id}"]});

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn holes_are_filled_from_scalars() {
        for (template, arguments, expected) in [
            ("prices", json!({}), Some("prices")),
            ("order:{id}", json!({"id": "007"}), Some("order:007")),
            ("order:{ id }", json!({"id": 7}), Some("order:7")),
            ("order:{id}", json!({"id": 7.0}), Some("order:7")),
            ("order:{id}", json!({"id": -0.0}), Some("order:0")),
            ("{a}/{b.c}", json!({"a": "{b.c}", "b": {"c": true}}), Some("{b.c}/true")),
            ("order:{id}", json!({}), None),
            ("order:{id}", json!({"id": [1]}), None),
        ] {
            let resource = Resource { template: template.parse().unwrap(), exclusive: true };
            let name = resource.lock(&arguments).ok().map(|lock| lock.name);
            assert_eq!(name.as_deref(), expected, "{template} with {arguments}");
        }
    }

    #[test]
    fn stray_braces_are_refused() {
        for template in ["", "a{", "a}", "a{}", "{{a}}", "}{a}", "order:${id}"] {
            assert!(template.parse::<Template>().is_err(), "{template}");
        }
    }
}
