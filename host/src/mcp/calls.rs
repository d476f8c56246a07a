//! Making a call for a request: its metadata, its progress and its cancellation.

use std::sync::Arc;

use futures::future::BoxFuture;
use rmcp::ErrorData;
use rmcp::model::{ProgressNotificationParam, ProgressToken};
use tokio::sync::mpsc;

use super::consent::{self, Retry};
use super::ended::Ended;
use super::{Context, Reply, labels};
use crate::Host;
use crate::call::{Call, Progress, Traceparent};

/// Reports that may wait for a slow client. Further ones are dropped, as later ones replace them.
const PROGRESS_QUEUE: usize = 64;

pub(super) async fn run(
    host: &Host,
    mut call: Call,
    retry: Retry,
    context: &Context,
) -> Reply<Ended> {
    labels::apply(&mut call, context)?;
    // It is this request's own, whereas a header may be that of a connection or a proxy.
    if let Some(parent) = context.meta.get_traceparent().and_then(Traceparent::parse) {
        call.trace_id = Some(parent.trace_id().to_owned());
        call.traceparent = Some(parent.into_string());
    }
    if let Some(secrets) = context.meta.get("skillhost/secrets") {
        call.secrets.add_json(secrets).map_err(|fault| ErrorData::invalid_params(fault, None))?;
    }

    // Boxed, since `rmcp` copies a request's future several times.
    let work: BoxFuture<'_, _> = match context.meta.get_progress_token() {
        Some(token) => Box::pin(with_progress(host, call, retry, token, context)),
        None => Box::pin(consent::call(host, call, retry, context)),
    };
    // Dropping the call stops its guest. The client has left, and never sees this error.
    let ended = context.ct.run_until_cancelled(work).await;
    ended.unwrap_or_else(|| Err(ErrorData::internal_error("The request was cancelled.", None)))
}

async fn with_progress(
    host: &Host,
    mut call: Call,
    retry: Retry,
    token: ProgressToken,
    context: &Context,
) -> Reply<Ended> {
    // `None` marks the end, so that every report is out before the result.
    let (sender, mut reports) = mpsc::channel::<Option<Progress>>(PROGRESS_QUEUE);
    let guest = sender.clone();
    call.progress = Some(Arc::new(move |report| drop(guest.try_send(Some(report)))));

    let work = async {
        let ended = consent::call(host, call, retry, context).await;
        let _ = sender.send(None).await;
        ended
    };
    let forward = async {
        let mut last = f64::NEG_INFINITY;
        while let Some(Some(Progress { done, total, message })) = reports.recv().await {
            // The protocol wants progress to rise, and JSON has no infinity.
            if done.is_finite() && done > last {
                last = done;
                let mut report = ProgressNotificationParam::new(token.clone(), done);
                report.total = total.filter(|total| total.is_finite());
                report.message = message;
                let _ = context.peer.notify_progress(report).await;
            }
        }
    };
    tokio::join!(work, forward).0
}
