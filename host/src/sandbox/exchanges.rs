//! Requests that overlap, for a guest with an event loop.
//!
//! They are polled only while the guest waits for one, so none outlives its call, and one that is
//! dropped is cut off like any other.

use std::future::poll_fn;
use std::mem;
use std::task::Poll;
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::time::timeout;

use crate::services::{Event, HttpRequest, HttpResponse, Refusal, RefusalKind, Services, Turn};

type Reply = Result<HttpResponse, Refusal>;

#[derive(Default)]
pub(super) struct Exchanges {
    /// Oldest first, so that a world that answers at once does so in the order of asking.
    under_way: Vec<Exchange>,
    started: u32,
}

struct Exchange {
    number: u32,
    /// `None` if it is past the call's limits, and so never comes to the world.
    request: Option<HttpRequest>,
    reply: BoxFuture<'static, Reply>,
}

impl Exchanges {
    pub fn start(&mut self, request: Option<HttpRequest>, reply: BoxFuture<'static, Reply>) -> u32 {
        self.started = self.started.wrapping_add(1);
        self.under_way.push(Exchange { number: self.started, request, reply });
        self.started
    }

    pub fn len(&self) -> usize {
        self.under_way.len()
    }

    pub fn cancel(&mut self, number: u32, world: &dyn Services) {
        let Some(place) = self.under_way.iter().position(|it| it.number == number) else { return };
        if let Some(request) = self.under_way.remove(place).request {
            let message = "the handler gave up on the request, which may have arrived";
            let reply = Err(Refusal::new(RefusalKind::Timeout, message));
            // An event loop cancels its last tasks in no particular order.
            let request = HttpRequest { takes_turns: false, ..request };
            world.refused(Event::Http { request, reply });
        }
    }

    pub async fn next(
        &mut self,
        patience: Option<Duration>,
        world: &dyn Services,
    ) -> Option<(u32, Reply)> {
        if self.under_way.is_empty() {
            tokio::time::sleep(patience?).await;
            return None;
        }
        let ended = match self.turn(patience, world) {
            Turn::Any => timeout(patience.unwrap_or(Duration::MAX), self.first()).await.ok(),
            Turn::Of(place) => Some((place, (&mut self.under_way[place].reply).await)),
            Turn::Nobody => None,
        };
        let Some((place, reply)) = ended else {
            world.waited(patience?);
            return None;
        };
        Some((self.remove(place), reply))
    }

    fn turn(&self, patience: Option<Duration>, world: &dyn Services) -> Turn {
        if let Some(place) = self.under_way.iter().position(|it| it.request.is_none()) {
            return Turn::Of(place);
        }
        world.turn(&Vec::from_iter(self.under_way.iter().flat_map(|it| &it.request)), patience)
    }

    async fn first(&mut self) -> (usize, Reply) {
        poll_fn(|cx| {
            for (place, exchange) in self.under_way.iter_mut().enumerate() {
                if let Poll::Ready(reply) = exchange.reply.as_mut().poll(cx) {
                    return Poll::Ready((place, reply));
                }
            }
            Poll::Pending
        })
        .await
    }

    /// A recording cannot tell equal requests apart, so the oldest gets the first of their replies.
    fn remove(&mut self, place: usize) -> u32 {
        let ended = self.under_way.remove(place);
        let older = self.under_way[..place].iter_mut().rev();
        let equal = older.filter(|it| it.request == ended.request);
        equal.fold(ended.number, |number, it| mem::replace(&mut it.number, number))
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::time::{Instant, sleep};

    use super::*;
    use crate::sandbox::ambient::Isolated;

    fn start(exchanges: &mut Exchanges, url: &str, seconds: u16) -> u32 {
        let (method, url, body) = ("GET".to_owned(), url.to_owned(), Default::default());
        let request = HttpRequest {
            method,
            url,
            headers: vec![],
            body,
            follow_redirects: false,
            takes_turns: true,
        };
        let response = HttpResponse { status: seconds, headers: vec![], body: Default::default() };
        let reply = async move {
            sleep(Duration::from_secs(seconds.into())).await;
            Ok(response)
        };
        exchanges.start(Some(request), reply.boxed())
    }

    #[tokio::test(start_paused = true)]
    async fn requests_overlap_and_one_can_be_given_up() {
        let (mut exchanges, since) = (Exchanges::default(), Instant::now());
        let [slow, dropped, quick] =
            [("a", 5), ("b", 4), ("c", 3)].map(|(url, time)| start(&mut exchanges, url, time));
        assert!(exchanges.next(Some(Duration::from_secs(1)), &Isolated::default()).await.is_none());
        exchanges.cancel(dropped, &Isolated::default());
        assert_eq!(exchanges.next(None, &Isolated::default()).await.unwrap().0, quick);
        assert_eq!(exchanges.next(None, &Isolated::default()).await.unwrap().0, slow);
        assert!(exchanges.next(None, &Isolated::default()).await.is_none());
        assert_eq!(since.elapsed().as_secs(), 5);
    }

    #[tokio::test(start_paused = true)]
    async fn equal_requests_end_in_the_order_of_asking() {
        let mut exchanges = Exchanges::default();
        let numbers = [3, 2, 1].map(|time| start(&mut exchanges, "same", time));
        for (expected, time) in numbers.into_iter().zip(1..) {
            let (number, reply) = exchanges.next(None, &Isolated::default()).await.unwrap();
            assert_eq!((number, reply.unwrap().status), (expected, time));
        }
    }
}
