//! The tool calls of one message: in message order where they conflict, else in parallel.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use futures::TryFutureExt;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::patience::Patience;
use super::{Dispatcher, steps};
use crate::call::{self, Call, Failure, Outcome};
use crate::error::Error;
use crate::locks;
use crate::manifest::{Lock, parse_version};

/// Models make a handful of calls at once, and seldom more than a few dozen.
const MAX_BATCH: usize = 256;

/// About two small calls. Whoever else has a request waits this long for a thread at most.
const SLICE: Duration = Duration::from_micros(100);

impl Dispatcher {
    pub async fn batch(self: &Arc<Self>, calls: Vec<Call>) -> Result<Vec<Outcome>, Error> {
        if calls.len() > MAX_BATCH {
            let message =
                format!("a batch may have {MAX_BATCH} calls, and this has {}", calls.len());
            return Err(Error::Invalid(message));
        }
        let trace_id = calls.iter().find_map(|it| it.trace_id.clone()).unwrap_or_else(call::new_id);
        let mut earlier: Vec<(Vec<Lock>, CancellationToken)> = Vec::new();
        let mut running = Vec::new();
        for mut call in calls {
            call.trace_id.get_or_insert_with(|| trace_id.clone());
            let wanted = self.foresee_locks(&call).await;
            let rivals = earlier.iter().filter(|(held, _)| locks::conflict(held, &wanted));
            let rivals: Vec<_> = rivals.map(|(_, ended)| ended.clone()).collect();
            let ended = CancellationToken::new();
            earlier.push((wanted, ended.clone()));
            running.push(async move {
                let _ended = ended.drop_guard();
                self.call_in_turn(call, None, &rivals).await
            });
        }
        Ok(in_slices(running).await)
    }

    /// The locks of each version that could get this call. This only decides the order: the call
    /// still takes its locks itself.
    async fn foresee_locks(&self, call: &Call) -> Vec<Lock> {
        let (name, version) = call.name_and_version();
        let mut versions = Vec::from_iter(self.rollouts.routes().tool(name).live().cloned());
        if let Some(Ok(version)) = version.map(parse_version) {
            let found = self.rollouts.tool_version(name, &version).map_err(Failure::store);
            versions.extend(Patience::LEAST.bear(found).await.ok().flatten());
        }
        let with_locks = versions.iter().filter(|it| !it.manifest.resources.is_empty());
        with_locks
            .filter_map(|skill| {
                let bound =
                    self.grants.offered(skill).parameters().bind(call.arguments.clone()).ok()?;
                steps::locks(skill, &bound.value).ok()
            })
            .flatten()
            .collect()
    }
}

/// Runs them in one task, which will do since the sandbox moves a guest that computes for long to
/// another thread. But a hundred that wake together must not keep this one from its sockets.
async fn in_slices<F: Future>(calls: Vec<F>) -> Vec<F::Output> {
    // When the slice began, and the calls that it had no time for, in order.
    let slice = &Mutex::new((Instant::now(), Vec::<Waker>::new()));
    let mut all = pin!(join_all(calls.into_iter().map(|call| async move {
        let mut call = pin!(call);
        poll_fn(|cx| {
            if let (began, left) = &mut *slice.lock()
                && began.elapsed() > SLICE
            {
                left.push(cx.waker().clone());
                return Poll::Pending;
            }
            call.as_mut().poll(cx)
        })
        .await
    })));
    loop {
        let run = poll_fn(|cx| {
            slice.lock().0 = Instant::now();
            match all.as_mut().poll(cx) {
                Poll::Pending if slice.lock().1.is_empty() => Poll::Pending,
                polled => Poll::Ready(polled),
            }
        });
        if let Poll::Ready(outputs) = run.await {
            return outputs;
        }
        tokio::task::yield_now().await;
        std::mem::take(&mut slice.lock().1).into_iter().for_each(Waker::wake);
    }
}
