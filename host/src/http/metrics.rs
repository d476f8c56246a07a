//! `/metrics`, in the OpenMetrics text format that Prometheus reads.

use std::fmt;
use std::sync::Arc;

use axum::extract::{MatchedPath, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::App;
use super::error::{ApiError, Kind};
use crate::call::ErrorKind;
use crate::host::StoreHealth;
use crate::store::Record;

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// From a small warm call to the longest timeout that a manifest gets by default.
const BUCKETS: [f64; 13] =
    [0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 60.0];
/// Every deploy adds a version for good. Past this many, counting starts again from zero, which
/// Prometheus takes for a restart.
const MAX_VERSIONS: u64 = 20_000;
/// Prometheus sees no rise in a series that starts at one, so the failures that are worth an alert
/// start at zero. These can also come before a version is chosen.
const REFUSALS: [ErrorKind; 2] = [ErrorKind::Unavailable, ErrorKind::Busy];
/// The others. With every kind, a large catalog would have too many series.
const FAULTS: [ErrorKind; 6] = [
    ErrorKind::SkillError,
    ErrorKind::Timeout,
    ErrorKind::ResourceLimit,
    ErrorKind::Crashed,
    ErrorKind::InvalidOutput,
    ErrorKind::InvalidHandler,
];

#[derive(Clone)]
pub(super) struct Metrics {
    calls: Family<Ended, Counter>,
    durations: Family<Version, Histogram>,
    versions_seen: Counter,
    responses: Family<Answered, Counter>,
    refused_connections: Counter,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Version {
    skill: String,
    version: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Ended {
    #[prometheus(flatten)]
    of: Version,
    outcome: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    route: String,
    status: u16,
}

impl Metrics {
    pub fn new() -> Self {
        Self {
            calls: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(BUCKETS)),
            versions_seen: Counter::default(),
            responses: Family::default(),
            refused_connections: Counter::default(),
        }
    }

    pub fn call(&self, record: &Record) {
        let failure = record.result.as_ref().and_then(|result| result.as_ref().err());
        let kind = failure.map(|failure| failure.kind);
        // A name that no skill has must not become a label, or callers could add series at will.
        let known = record.stage.is_some() || kind != Some(ErrorKind::UnknownSkill);
        let of = Version {
            skill: if known { record.skill.clone() } else { String::new() },
            version: record.version.clone().unwrap_or_default(),
        };
        let is_new = self.durations.get(&of).is_none();
        if is_new && (self.versions_seen.inc() + 1).is_multiple_of(MAX_VERSIONS) {
            self.durations.clear();
            self.calls.clear();
        }
        self.durations.get_or_create(&of).observe(record.duration.as_secs_f64());
        self.calls
            .get_or_create(&Ended { of, outcome: kind.map_or("ok", ErrorKind::as_str) })
            .inc();
    }

    fn start_at_zero(&self, skill: &str, version: &str) {
        let start = |version: &str, outcome| {
            let of = Version { skill: skill.to_owned(), version: version.to_owned() };
            drop(self.calls.get_or_create(&Ended { of, outcome }));
        };
        start(version, "ok");
        FAULTS.iter().chain(&REFUSALS).for_each(|kind| start(version, kind.as_str()));
        REFUSALS.iter().for_each(|kind| start("", kind.as_str()));
    }

    pub fn response(&self, route: Option<&MatchedPath>, status: StatusCode) {
        let route = route.map_or("", MatchedPath::as_str).to_owned();
        self.responses.get_or_create(&Answered { route, status: status.as_u16() }).inc();
    }

    pub fn connection_refused(&self) {
        self.refused_connections.inc();
    }
}

pub(super) async fn scrape(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    app.tokens.holder(&headers).await?;
    let store = app.host.store_health().await;
    let text =
        encode(&app, &store).map_err(|error| Kind::Unavailable.because(error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, MEDIA_TYPE)], text))
}

/// Gauges are read now, so nothing has to keep them up to date.
fn encode(app: &App, store: &StoreHealth) -> Result<String, fmt::Error> {
    for skill in app.host.live_versions() {
        app.metrics.start_at_zero(skill.name(), &skill.version().to_string());
    }
    let Metrics { calls, durations, responses, refused_connections, .. } = app.metrics.clone();
    let canaries = Family::<Version, Gauge>::default();
    for (canary, percent) in app.host.canary_shares() {
        let (skill, version) = (canary.name().to_string(), canary.version().to_string());
        canaries.get_or_create(&Version { skill, version }).set(percent.into());
    }
    let gauge = |value: usize| ConstGauge::new(value as i64);

    let mut all = Registry::with_prefix("skillhost");
    all.register("calls", "Finished calls, nested ones included", calls);
    all.register("call_duration_seconds", "From a call's arrival to its end", durations);
    all.register("skills", "Skills in the catalog", gauge(app.host.skills().len()));
    all.register("canary_percent", "The share of calls that each canary gets", canaries);
    let lost = ConstCounter::new(store.lost_calls);
    all.register("journal_lost_rows", "Calls that could not be recorded", lost);
    all.register("store_up", "Whether the store answers", gauge(store.size_bytes.is_some().into()));
    if let Some(bytes) = store.size_bytes {
        all.register("store_size_bytes", "All that the store holds", ConstGauge::new(bytes as i64));
    }
    all.register("http_responses", "Responses, by route and status", responses);
    all.register("http_requests_in_flight", "Callers' requests", gauge(app.requests.taken()));
    all.register("http_connections", "Open connections", gauge(app.connections.taken()));
    all.register("http_refused_connections", "Connections over the limit", refused_connections);
    let mut output = String::new();
    text::encode(&mut output, &all)?;
    Ok(output)
}
