//! Quantities as people write them: `10s`, `128MiB`, `60/min`.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Gives a type with `FromStr` and `Display` the same form in YAML, JSON and JSON Schema.
macro_rules! text_value {
    ($name:ident, $schema:tt) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}
pub(crate) use text_value;

/// A length of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span(pub Duration);

/// Far more than anyone means, and far less than would overflow a clock.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The parser reads `5M` as five months, which is rarely what was meant.
        if text.trim_end().ends_with('M') {
            return Err(format!("`{text}` could be minutes or months; write `min` or `months`"));
        }
        match humantime::parse_duration(&text.to_lowercase()) {
            Ok(duration) if duration <= LONGEST => Ok(Self(duration)),
            Ok(_) => Err(format!("`{text}` is longer than 100 years")),
            Err(_) => Err(format!("`{text}` is not a time with a unit, such as 500ms, 10s or 30d")),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

text_value!(Span, {"type": "string", "examples": ["500ms", "10s", "30d"]});

/// Reads a time ago (`2h`), a date in UTC, or an RFC 3339 time.
pub(crate) fn parse_since(text: &str) -> Result<SystemTime, String> {
    let ago = text.parse().map(|Span(ago)| (SystemTime::now() - ago).max(UNIX_EPOCH));
    ago.or_else(|_| humantime::parse_rfc3339_weak(text))
        .or_else(|_| humantime::parse_rfc3339(&format!("{text}T00:00:00Z")))
        .map_err(|_| {
            format!("`{text}` is not like 2h, 2026-01-31 or 2026-01-31T09:00:00Z (in UTC)")
        })
}

/// A number of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Size(pub u64);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A bare `128` is more likely meant as mebibytes than as bytes.
        let has_unit = text.ends_with(char::is_alphabetic);
        match text.parse::<bytesize::ByteSize>() {
            Ok(size) if has_unit => Ok(Self(size.as_u64())),
            _ => Err(format!("`{text}` is not a size with a unit, such as 64KiB or 128MiB")),
        }
    }
}

/// Exact, so that what is printed can be pasted.
impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scale, unit) = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")]
            .into_iter()
            .find(|(scale, _)| self.0.is_multiple_of(*scale))
            .unwrap_or((1, "B"));
        write!(f, "{}{unit}", self.0 / scale)
    }
}

text_value!(Size, {"type": "string", "examples": ["64KiB", "128MiB"]});

/// At most `calls` in any stretch of `period`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rate {
    pub calls: u32,
    pub period: Duration,
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (calls, period) = text.split_once('/')?;
            let period = period.trim();
            let one = if period.starts_with(char::is_alphabetic) { "1" } else { "" };
            let Span(period) = format!("{one}{period}").parse().ok()?;
            let calls = calls.trim().parse().ok()?;
            (calls > 0 && !period.is_zero()).then_some(Self { calls, period })
        };
        parse().ok_or_else(|| format!("`{text}` is not a rate, such as 60/min or 5/10s"))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.calls, Span(self.period))
    }
}

text_value!(Rate, {"type": "string", "examples": ["60/min", "5/10s"]});

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check<T: FromStr + ToString>(cases: &[(&str, Option<&str>)]) {
        for (text, expected) in cases {
            let read = text.parse::<T>().ok().map(|value| value.to_string());
            assert_eq!(read.as_deref(), *expected, "{text}");
        }
    }

    #[test]
    fn spans() {
        check::<Span>(&[
            ("10s", Some("10s")),
            ("10 S", Some("10s")),
            ("1.5s", Some("1s 500ms")),
            ("10", None),
            ("5M", None),
            ("-1s", None),
            ("999999999999d", None),
        ]);
    }

    #[test]
    fn sizes() {
        check::<Size>(&[
            ("128MiB", Some("128MiB")),
            ("128 mib", Some("128MiB")),
            ("1kB", Some("1000B")),
            ("128", None),
            ("lots", None),
        ]);
    }

    #[test]
    fn rates() {
        check::<Rate>(&[
            ("60/min", Some("60/1m")),
            ("5 / 10s", Some("5/10s")),
            ("2/Hour", Some("2/1h")),
            ("0/s", None),
            ("60", None),
        ]);
    }
}
