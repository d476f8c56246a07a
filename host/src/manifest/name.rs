//! What identifies a version of a skill.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use serde::Deserialize;

use crate::units::text_value;

/// A skill's name, in the form that every model vendor accepts for a tool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name(Arc<str>);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Stands in where there is no name yet.
    pub fn blank() -> Self {
        Self(Arc::default())
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let valid = text.len() <= 64
            && text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
        if !valid {
            return Err(format!(
                "`{text}` is not a skill name; use up to 64 ASCII letters, digits, `_` and `-`, \
                 starting with a letter or `_`"
            ));
        }
        Ok(Self(text.into()))
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

text_value!(Name, {"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_-]{0,63}$"});

/// Reads a semantic version, also with a leading `v` or without its last numbers.
pub(crate) fn parse_version(text: &str) -> Result<semver::Version, String> {
    let bare = text.trim().trim_start_matches(['v', 'V']);
    let (numbers, rest) = bare.split_at(bare.find(['-', '+']).unwrap_or(bare.len()));
    // `2026-01-05` is a date, not a pre-release of version 2026.
    let missing =
        if rest.is_empty() { 2_usize.saturating_sub(numbers.matches('.').count()) } else { 0 };
    format!("{numbers}{}{rest}", ".0".repeat(missing))
        .parse()
        .map_err(|_| format!("`{text}` is not a semantic version, such as 1.2.0"))
}

pub(super) fn version<'de, D: serde::Deserializer<'de>>(d: D) -> Result<semver::Version, D::Error> {
    parse_version(&String::deserialize(d)?).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names() {
        for name in ["a", "_a", "refund_order", "release-readiness", &"a".repeat(64)] {
            assert!(name.parse::<Name>().is_ok(), "{name}");
        }
        for name in ["", "1a", "-a", "a b", "a.b", "a@1", "退款", &"a".repeat(65)] {
            assert!(name.parse::<Name>().is_err(), "{name}");
        }
    }

    #[test]
    fn versions() {
        for (text, expected) in [
            ("1.10", Some("1.10.0")),
            ("2", Some("2.0.0")),
            ("v1.2.3", Some("1.2.3")),
            ("1.2.3-rc.1", Some("1.2.3-rc.1")),
            ("2026-1-5", None),
            ("1,2", None),
            ("", None),
        ] {
            let read = parse_version(text).ok().map(|version| version.to_string());
            assert_eq!(read.as_deref(), expected, "{text}");
        }
    }
}
