//! What the standard `OTEL_*` variables ask for. The exporter itself reads the endpoint, the
//! headers and the timeout.
#![cfg_attr(not(feature = "otlp"), allow(dead_code))]

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use crate::error::Error;

/// To pass over these would send spans with less protection than was asked for.
const REFUSED_OPTIONS: [&str; 3] = ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"];
/// The same spans arrive without these, so they only earn a warning.
const UNHEEDED: [&str; 10] = [
    "OTEL_ATTRIBUTE_COUNT_LIMIT",
    "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
    "OTEL_BSP_EXPORT_TIMEOUT",
    "OTEL_BSP_MAX_EXPORT_BATCH_SIZE",
    "OTEL_BSP_MAX_QUEUE_SIZE",
    "OTEL_BSP_SCHEDULE_DELAY",
    "OTEL_CONFIG_FILE",
    "OTEL_EXPERIMENTAL_CONFIG_FILE",
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT",
    "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT",
];
/// W3C Trace Context promises randomness only for an id's last seven bytes.
const RANDOM_BITS: u32 = 56;

/// Looks a variable up.
pub(super) struct Variables<'a>(pub &'a dyn Fn(&str) -> Option<String>);

#[derive(Debug, PartialEq)]
pub(super) struct Settings {
    pub resource: BTreeMap<String, String>,
    pub sampler: Sampler,
    /// The variables that are set, and make no difference.
    pub unheeded: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sampler {
    follows_parent: bool,
    ratio: f64,
}

impl Variables<'_> {
    pub fn want_spans(&self) -> bool {
        let exporter = self.word("OTEL_TRACES_EXPORTER");
        self.word("OTEL_SDK_DISABLED").as_deref() != Some("true")
            && exporter.map_or_else(|| self.option("ENDPOINT").is_some(), |it| it != "none")
    }

    pub fn settings(&self) -> Result<Settings, Error> {
        if self.word("OTEL_TRACES_EXPORTER").is_some_and(|it| it != "otlp") {
            return Err(refuse("OTEL_TRACES_EXPORTER", "use `otlp` or `none`"));
        }
        if let Some((name, _)) = self.option("PROTOCOL").filter(|(_, it)| it != "http/protobuf") {
            return Err(refuse(&name, "use `http/protobuf`, which collectors take on port 4318"));
        }
        if let Some((name, _)) = REFUSED_OPTIONS.iter().find_map(|it| self.option(it)) {
            return Err(refuse(
                &name,
                "unset it, and use SSL_CERT_FILE or a collector on this machine",
            ));
        }
        let unheeded = UNHEEDED.into_iter().filter(|name| self.get(name).is_some());
        let mut unheeded: Vec<_> = unheeded.map(str::to_owned).collect();
        unheeded.extend(self.option("COMPRESSION").filter(|(_, it)| it != "none").map(|it| it.0));
        if self.word("OTEL_PROPAGATORS").is_some_and(|it| it != "tracecontext") {
            unheeded.push("OTEL_PROPAGATORS".to_owned());
        }
        Ok(Settings { resource: self.resource()?, sampler: self.sampler()?, unheeded })
    }

    fn resource(&self) -> Result<BTreeMap<String, String>, Error> {
        const NAME: &str = "OTEL_RESOURCE_ATTRIBUTES";
        let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        let mut resource = BTreeMap::from([("service.name".to_owned(), "skillhost".to_owned())]);
        for pair in self.get(NAME).unwrap_or_default().split(',').filter(|it| !it.trim().is_empty())
        {
            let pair = pair.split_once('=');
            let (key, value) = pair.ok_or_else(|| refuse(NAME, "write KEY=VALUE,KEY=VALUE"))?;
            resource.insert(decode(key), decode(value));
        }
        resource.extend(self.get("OTEL_SERVICE_NAME").map(|it| ("service.name".to_owned(), it)));
        Ok(resource)
    }

    fn sampler(&self) -> Result<Sampler, Error> {
        const NAME: &str = "OTEL_TRACES_SAMPLER";
        const ARGUMENT: &str = "OTEL_TRACES_SAMPLER_ARG";
        let name = self.word(NAME).unwrap_or_else(|| "parentbased_always_on".to_owned());
        let for_roots = name.strip_prefix("parentbased_");
        let ratio = match for_roots.unwrap_or(&name) {
            "always_on" => 1.0,
            "always_off" => 0.0,
            "traceidratio" => {
                let ratio = self.get(ARGUMENT).map_or(Some(1.0), |it| it.parse().ok());
                let ratio = ratio.filter(|it| (0.0..=1.0).contains(it));
                ratio.ok_or_else(|| refuse(ARGUMENT, "use a number from 0 to 1, such as 0.25"))?
            }
            _ => {
                let remedy = "use `always_on`, `always_off` or `traceidratio`, with or without \
                              `parentbased_` before it";
                return Err(refuse(NAME, remedy));
            }
        };
        Ok(Sampler { follows_parent: for_roots.is_some(), ratio })
    }

    /// An option of the exporter, with the variable that decides it.
    fn option(&self, option: &str) -> Option<(String, String)> {
        let names = ["TRACES_", ""].map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}{option}"));
        names.into_iter().find_map(|name| self.word(&name).map(|value| (name, value)))
    }

    fn word(&self, name: &str) -> Option<String> {
        self.get(name).map(|it| it.to_ascii_lowercase())
    }

    /// An empty variable is one that is not set.
    fn get(&self, name: &str) -> Option<String> {
        self.0(name).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
    }
}

impl Sampler {
    /// It goes by the trace alone, so a trace's calls are kept or left out together.
    pub fn keeps(self, trace_id: &str, traceparent: Option<&str>) -> bool {
        let flags = traceparent.and_then(|it| u8::from_str_radix(it.get(53..55)?, 16).ok());
        if let Some(flags) = flags.filter(|_| self.follows_parent) {
            return flags & 1 == 1;
        }
        let range = 1_u128 << RANDOM_BITS;
        let random = u128::from_str_radix(trace_id, 16).unwrap_or_default() % range;
        random < (self.ratio * range as f64) as u128
    }
}

fn refuse(name: &str, remedy: &str) -> Error {
    Error::Invalid(format!("cannot send spans as {name} asks; {remedy}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `pairs` are `NAME=VALUE`, without `OTEL_`.
    fn given<T>(pairs: &str, read: impl Fn(&Variables<'_>) -> T) -> T {
        read(&Variables(&|name| {
            let mut pairs = pairs.split_whitespace().filter_map(|it| it.split_once('='));
            pairs.find(|(key, _)| format!("OTEL_{key}") == name).map(|(_, it)| it.to_owned())
        }))
    }

    fn settings(pairs: &str) -> Result<Settings, Error> {
        given(pairs, |it| it.settings())
    }

    #[test]
    fn spans_are_wanted_with_an_endpoint_or_an_exporter_unless_switched_off() {
        for (pairs, expected) in [
            ("", false),
            ("EXPORTER_OTLP_ENDPOINT=", false),
            ("EXPORTER_OTLP_ENDPOINT=x", true),
            ("EXPORTER_OTLP_TRACES_ENDPOINT=x SDK_DISABLED=false", true),
            ("TRACES_EXPORTER=otlp", true),
            ("EXPORTER_OTLP_ENDPOINT=x SDK_DISABLED=TRUE", false),
            ("EXPORTER_OTLP_ENDPOINT=x TRACES_EXPORTER=none", false),
        ] {
            assert_eq!(given(pairs, |it| it.want_spans()), expected, "{pairs}");
        }
    }

    #[test]
    fn what_cannot_be_done_is_named() {
        for pairs in [
            "TRACES_EXPORTER=zipkin",
            "EXPORTER_OTLP_PROTOCOL=grpc",
            "EXPORTER_OTLP_TRACES_PROTOCOL=http/json EXPORTER_OTLP_PROTOCOL=http/protobuf",
            "EXPORTER_OTLP_CLIENT_KEY=key.pem",
            "TRACES_SAMPLER=parentbased_jaeger_remote",
            "TRACES_SAMPLER_ARG=0,5 TRACES_SAMPLER=traceidratio",
            "TRACES_SAMPLER_ARG=NaN TRACES_SAMPLER=traceidratio",
            "RESOURCE_ATTRIBUTES=team",
        ] {
            let name = format!(" OTEL_{} ", pairs.split('=').next().unwrap());
            assert!(settings(pairs).unwrap_err().to_string().contains(&name), "{pairs}");
        }
        let sound = "EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf EXPORTER_OTLP_PROTOCOL=grpc
                     EXPORTER_OTLP_COMPRESSION=gzip BSP_SCHEDULE_DELAY=1 PROPAGATORS=tracecontext";
        let expected = ["OTEL_BSP_SCHEDULE_DELAY", "OTEL_EXPORTER_OTLP_COMPRESSION"];
        assert_eq!(settings(sound).unwrap().unheeded, expected);
    }

    #[test]
    fn the_service_is_named_by_its_variable_or_else_its_attribute() {
        for (pairs, expected) in [
            ("", "skillhost"),
            ("SERVICE_NAME= RESOURCE_ATTRIBUTES=a=b,service.name=my%20shop,", "my shop"),
            ("SERVICE_NAME=Shop RESOURCE_ATTRIBUTES=service.name=other", "Shop"),
        ] {
            assert_eq!(settings(pairs).unwrap().resource["service.name"], expected);
        }
    }

    #[test]
    fn each_sampler_keeps_its_share() {
        // Of 256 evenly spread traces: with no parent, a sampled one, and one that is not.
        for (sampler, expected) in [
            ("", [256, 256, 0]),
            ("always_on", [256; 3]),
            ("ALWAYS_OFF", [0; 3]),
            ("traceidratio", [64; 3]),
            ("parentbased_always_off", [0, 256, 0]),
            ("parentbased_traceidratio", [64, 256, 0]),
        ] {
            let pairs = format!("TRACES_SAMPLER={sampler} TRACES_SAMPLER_ARG=0.25");
            let sampler = settings(&pairs).unwrap().sampler;
            let kept = [None, Some("01"), Some("00")].map(|flags| {
                let traces =
                    (0..256).map(|n| format!("{}{n:02x}{}", "a".repeat(18), "f".repeat(12)));
                let parent = |trace: &str| flags.map(|it| format!("00-{trace}-{:016}-{it}", 1));
                traces.filter(|trace| sampler.keeps(trace, parent(trace).as_deref())).count()
            });
            assert_eq!(kept, expected, "{pairs}");
        }
    }
}
