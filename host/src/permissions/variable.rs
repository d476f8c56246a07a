//! Names of environment variables, and `${NAME}` in text.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use crate::units::text_value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Variable(String);

impl FromStr for Variable {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let valid = text.starts_with(|c: char| !c.is_ascii_digit())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        // The text is not quoted, since it may be a secret's value pasted in the wrong place.
        valid.then(|| Self(text.to_owned())).ok_or_else(|| {
            "expected the name of a variable, such as SHOP_API: letters, digits and `_`".to_owned()
        })
    }
}

impl Deref for Variable {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Variable {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

text_value!(Variable, {"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"});

/// Replaces each `${NAME}`. What is put in is not expanded again.
pub(crate) fn expand(
    text: &str,
    mut value: impl FnMut(&Variable) -> Result<String, String>,
) -> Result<String, String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        let (name, after) =
            after.split_once('}').ok_or_else(|| format!("`{text}` has a `${{` with no `}}`"))?;
        expanded.push_str(before);
        expanded.push_str(&value(&name.parse()?)?);
        rest = after;
    }
    Ok(expanded + rest)
}
