//! A span for each call, sent to an OpenTelemetry collector.
//!
//! Spans are made from journal records, so they have the journal's ids. The SDK's batch processor
//! is not used, since it wakes a thread on a timer even when there is nothing to send.

use std::time::Duration;

use anyhow::{Context, Result};
use opentelemetry::trace::{
    SpanContext, SpanId, SpanKind, Status, TraceFlags, TraceId, TraceState,
};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{SpanData, SpanExporter as _};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::otel::{Sampler, Settings, Variables};
use crate::Host;
use crate::store::Record;

/// About 4 MB. When the collector is slow or away, further spans are dropped and calls go on.
const QUEUE: usize = 4096;
/// The SDK's default, which collectors are sized for.
const BATCH: usize = 512;
/// How long a span waits for others to share its request.
const LINGER: Duration = Duration::from_millis(200);
/// A collector that is away must not hold up a shutdown for long.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Spans {
    closing: CancellationToken,
    task: JoinHandle<()>,
}

impl Spans {
    pub fn export(host: &Host) -> Result<Self> {
        let Settings { resource, sampler, unheeded } =
            Variables(&|name| host.env(name).map(str::to_owned)).settings()?;
        for name in unheeded {
            tracing::warn!("{name} is set, but skillhost does not heed it");
        }
        crate::egress::install_crypto();
        let exporter = SpanExporter::builder().with_http().build();
        let mut exporter = exporter.context("cannot export spans as the OTEL_* variables ask")?;
        let resource = resource.into_iter().map(|(key, value)| KeyValue::new(key, value));
        exporter.set_resource(&Resource::builder().with_attributes(resource).build());

        let (queue, queued) = mpsc::channel(QUEUE);
        host.observe(Box::new(move |record| {
            if let (Ok(place), Some(span)) = (queue.try_reserve(), span(record, sampler)) {
                place.send(span);
            }
        }));
        let closing = CancellationToken::new();
        Ok(Self { task: tokio::spawn(send(exporter, queued, closing.clone())), closing })
    }

    pub async fn flush(self) {
        self.closing.cancel();
        if tokio::time::timeout(FLUSH_TIMEOUT, self.task).await.is_err() {
            tracing::warn!("the collector did not take the last spans in time");
        }
    }
}

async fn send(
    exporter: SpanExporter,
    mut queued: mpsc::Receiver<SpanData>,
    closing: CancellationToken,
) {
    loop {
        let first = tokio::select! {
            biased;
            Some(span) = queued.recv() => span,
            () = closing.cancelled() => return,
        };
        if queued.len() < BATCH {
            closing.run_until_cancelled(tokio::time::sleep(LINGER)).await;
        }
        let others = std::iter::from_fn(|| queued.try_recv().ok());
        let batch = std::iter::once(first).chain(others).take(BATCH).collect();
        if let Err(error) = exporter.export(batch).await {
            tracing::warn!(%error, "cannot export spans");
        }
    }
}

/// `None` if the trace is not sampled. Arguments, results and users stay out of it.
fn span(record: &Record, sampler: Sampler) -> Option<SpanData> {
    let remote = record.notes.traceparent.as_deref().and_then(|it| it.get(36..)?.split_once('-'));
    if !sampler.keeps(&record.trace_id, record.notes.traceparent.as_deref()) {
        return None;
    }
    let parent = record.parent_call_id.as_deref().or(remote.map(|(parent, _)| parent));
    let failure = record.result.as_ref()?.as_ref().err();
    let mut attributes = vec![
        KeyValue::new("gen_ai.operation.name", "execute_tool"),
        KeyValue::new("gen_ai.tool.name", record.skill.clone()),
        KeyValue::new("skillhost.call_id", record.call_id.clone()),
        KeyValue::new("skillhost.actor", record.actor.as_str()),
    ];
    attributes.extend(record.version.clone().map(|it| KeyValue::new("skillhost.version", it)));
    attributes.extend(record.stage.map(|it| KeyValue::new("skillhost.stage", it.as_str())));
    attributes.extend(failure.map(|it| KeyValue::new("error.type", it.kind.as_str())));
    let (trace, id) = (TraceId::from_hex(&record.trace_id).ok()?, span_id(&record.call_id)?);
    Some(SpanData {
        span_context: SpanContext::new(trace, id, TraceFlags::SAMPLED, false, TraceState::NONE),
        parent_span_id: parent.and_then(span_id).unwrap_or(SpanId::INVALID),
        parent_span_is_remote: record.parent_call_id.is_none() && remote.is_some(),
        span_kind: SpanKind::Internal,
        name: format!("execute_tool {}", record.skill).into(),
        start_time: record.started_at,
        end_time: record.started_at + record.duration,
        attributes,
        dropped_attributes_count: 0,
        events: Default::default(),
        links: Default::default(),
        status: failure.map_or(Status::Unset, |it| Status::error(it.kind.as_str())),
        instrumentation_scope: InstrumentationScope::builder("skillhost").build(),
    })
}

/// The last 16 digits of a call's id, as its outbound requests name it.
fn span_id(id: &str) -> Option<SpanId> {
    SpanId::from_hex(id.get(id.len().checked_sub(16)?..)?).ok()
}
