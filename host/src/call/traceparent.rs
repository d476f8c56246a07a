//! W3C's `traceparent`, from a header or from MCP's `_meta`.

/// A valid one, in the form of version 00.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Traceparent(String);

impl Traceparent {
    /// The standard has a faulty or repeated header ignored, and a new trace started.
    #[cfg(feature = "http")]
    pub fn of(headers: &http::HeaderMap) -> Option<Self> {
        let mut values = headers.get_all("traceparent").iter();
        let value = values.next().filter(|_| values.next().is_none())?;
        Self::parse(value.to_str().ok()?)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut fields = text.split('-');
        let mut hex = |length| {
            let is_hex =
                |field: &str| field.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
            fields.next().filter(|field| field.len() == length && is_hex(field))
        };
        let (version, trace, parent, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
        let is_zero = |id: &str| id.bytes().all(|digit| digit == b'0');
        // Later versions may add fields.
        let overlong = version == "00" && fields.next().is_some();
        let faulty = version == "ff" || overlong || is_zero(trace) || is_zero(parent);
        (!faulty).then(|| Self(format!("00-{trace}-{parent}-{flags}")))
    }

    pub fn trace_id(&self) -> &str {
        &self.0[3..35]
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_valid_header_is_passed_on() {
        let (trace, parent) = ("1a".repeat(16), "2b".repeat(8));
        let valid = format!("00-{trace}-{parent}-01");
        for (text, accepted) in [
            (valid.clone(), true),
            (format!("01-{trace}-{parent}-01-more"), true),
            (format!("{valid}-more"), false),
            (format!("ff-{trace}-{parent}-01"), false),
            (format!("00-{}-{parent}-01", "0".repeat(32)), false),
            (format!("00-{trace}-{}-01", "0".repeat(16)), false),
            (format!("00-{trace}-{parent}"), false),
            (valid.to_uppercase(), false),
            (String::new(), false),
        ] {
            let expected = accepted.then(|| Traceparent(valid.clone()));
            assert_eq!(Traceparent::parse(&text), expected, "{text}");
        }
        assert_eq!(Traceparent::parse(&valid).unwrap().trace_id(), trace);
    }
}
