//! Requests that overlap, for a guest with an event loop.
//!
//! They are polled only while the guest waits for one, so none outlives its call, and one that is
//! dropped is cut off like any other.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use futures::future::BoxFuture;

use crate::services::{HttpResponse, Refusal};

type Reply = Result<HttpResponse, Refusal>;

#[derive(Default)]
pub(super) struct Exchanges {
    /// Oldest first, so that a world that answers at once does so in the order of asking.
    under_way: Vec<(u32, BoxFuture<'static, Reply>)>,
    started: u32,
}

impl Exchanges {
    pub fn start(&mut self, exchange: BoxFuture<'static, Reply>) -> u32 {
        self.started = self.started.wrapping_add(1);
        self.under_way.push((self.started, exchange));
        self.started
    }

    pub fn len(&self) -> usize {
        self.under_way.len()
    }

    pub fn cancel(&mut self, number: u32) {
        self.under_way.retain(|(it, _)| *it != number);
    }

    pub async fn next(&mut self, patience: Option<Duration>) -> Option<(u32, Reply)> {
        if self.under_way.is_empty() && patience.is_none() {
            return None;
        }
        let first = poll_fn(|cx| {
            for (place, (_, exchange)) in self.under_way.iter_mut().enumerate() {
                if let Poll::Ready(reply) = exchange.as_mut().poll(cx) {
                    return Poll::Ready((self.under_way.remove(place).0, reply));
                }
            }
            Poll::Pending
        });
        tokio::time::timeout(patience.unwrap_or(Duration::MAX), first).await.ok()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::time::{Instant, sleep};

    use super::*;

    fn taking(seconds: u64) -> BoxFuture<'static, Reply> {
        let response = HttpResponse { status: 200, headers: Vec::new(), body: Default::default() };
        async move { sleep(Duration::from_secs(seconds)).map(|()| Ok(response)).await }.boxed()
    }

    #[tokio::test(start_paused = true)]
    async fn requests_overlap_and_one_can_be_given_up() {
        let (mut exchanges, since) = (Exchanges::default(), Instant::now());
        let [slow, dropped, quick] = [5, 4, 3].map(|seconds| exchanges.start(taking(seconds)));
        assert!(exchanges.next(Some(Duration::from_secs(1))).await.is_none());
        exchanges.cancel(dropped);
        assert_eq!(exchanges.next(None).await.unwrap().0, quick);
        assert_eq!(exchanges.next(None).await.unwrap().0, slow);
        assert!(exchanges.next(None).await.is_none());
        assert_eq!(since.elapsed().as_secs(), 5);
    }
}
