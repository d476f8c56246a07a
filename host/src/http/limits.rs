//! What one client, and all of them together, can make the server hold.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::error::{ApiError, Kind};
use crate::units::{Size, Span};

/// Clients send a request's head in one piece. This is also how long an idle connection is kept.
pub(super) const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// Room for the cookies and tokens that a company's proxies add.
pub(super) const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a client may take to read a reply that is ready.
pub(super) const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// Beyond this, a further replica serves better than further connections.
const MAX_CONNECTIONS: u64 = 4096;

/// Half of the process's descriptors. Handlers, locks and outbound requests need the others.
pub(super) fn max_connections() -> usize {
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (descriptors / 2).min(MAX_CONNECTIONS) as usize
}

#[derive(Clone, Copy)]
pub(super) struct BodyLimit {
    bytes: u64,
    time: Duration,
}

impl BodyLimit {
    /// Several calls' arguments at their own limit, escaped as a vendor's message has them.
    pub const USUAL: Self = Self { bytes: 4 << 20, time: Duration::from_secs(10) };
    /// The largest bundle in base64, and its file names, over a slow link.
    pub const BUNDLE: Self =
        Self { bytes: crate::bundle::MAX_BYTES / 2 * 3, time: Duration::from_secs(300) };

    pub async fn read(self, body: Body) -> Result<Bytes, ApiError> {
        let too_large =
            || Kind::TooLarge.because(format!("The body may be {} at most.", Size(self.bytes)));
        if body.size_hint().lower() > self.bytes {
            return Err(too_large());
        }
        let whole = Limited::new(body, self.bytes as usize).collect();
        match tokio::time::timeout(self.time, whole).await {
            Ok(Ok(body)) => Ok(body.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(_)) => Err(Kind::InvalidRequest.because("The body broke off before its end.")),
            Err(_) => Err(Kind::TooSlow
                .because(format!("The body did not arrive within {}.", Span(self.time)))),
        }
    }
}

/// Places for work in progress. Nobody queues for one.
pub(super) struct Places {
    free: Arc<Semaphore>,
    total: usize,
    what: &'static str,
}

impl Places {
    pub fn new(total: usize, what: &'static str) -> Self {
        Self { free: Arc::new(Semaphore::new(total)), total, what }
    }

    pub fn take(&self) -> Result<Place, ApiError> {
        let permit = self.free.clone().try_acquire_owned().map_err(|_| self.full())?;
        Ok(Place { _permit: permit, _counts: None })
    }

    pub fn full(&self) -> ApiError {
        let Self { total, what, .. } = self;
        Kind::Busy.because(format!("The server is at its limit of {total} {what}. Try again soon."))
    }

    pub fn taken(&self) -> usize {
        self.total - self.free.available_permits()
    }
}

pub(super) struct Place {
    _permit: OwnedSemaphorePermit,
    _counts: Option<[Arc<()>; 2]>,
}

/// Callers' requests. A quarter more are set aside for newcomers, so that calls which are all
/// waiting for one skill keep out neither another token nor another skill.
pub(super) struct FairPlaces {
    common: Places,
    reserve: Places,
    /// By token, and by token and path. Each place has a clone of its two entries.
    counts: Mutex<HashMap<(String, String), Arc<()>>>,
}

impl FairPlaces {
    pub fn new(total: usize) -> Self {
        let [common, reserve] =
            [total, total / 4].map(|total| Places::new(total, "requests at once"));
        Self { common, reserve, counts: Mutex::default() }
    }

    pub fn take(&self, token: Option<&str>, path: &str) -> Result<Place, ApiError> {
        let mut all = self.counts.lock();
        if all.len() > 4 * self.common.total {
            all.retain(|_, count| Arc::strong_count(count) > 1);
        }
        let token = token.unwrap_or_default();
        let counts =
            ["", path].map(|path| all.entry((token.into(), path.into())).or_default().clone());
        let [of_token, of_path] = counts.each_ref().map(|count| Arc::strong_count(count) - 2);
        // A token that has filled the common places is held to what it has of the others.
        let weight = of_path.max(of_token.checked_sub(self.common.total).unwrap_or(of_token));
        let place = match self.common.take() {
            Err(full) if weight < self.reserve.free.available_permits() => {
                self.reserve.take().map_err(|_| full)
            }
            place => place,
        };
        Ok(Place { _counts: Some(counts), ..place? })
    }

    pub fn taken(&self) -> usize {
        self.common.taken() + self.reserve.taken()
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use futures::{StreamExt, stream};

    use super::*;

    /// A body of unstated length that never ends.
    fn endless(chunk: usize, pause: Duration) -> Body {
        Body::from_stream(stream::repeat(()).then(move |()| async move {
            tokio::time::sleep(pause).await;
            Ok::<_, Infallible>(vec![b' '; chunk])
        }))
    }

    #[test]
    fn a_token_that_fills_the_places_leaves_some_to_each_newcomer() {
        let places = FairPlaces::new(64);
        let fill = |(token, path)| {
            Vec::from_iter(std::iter::from_fn(|| places.take(Some(token), path).ok()))
        };
        let held = [("flood", "/a"), ("flood", "/b"), ("second", "/a")].map(fill);
        assert_eq!(held.each_ref().map(Vec::len), [64, 8, 4]);
        drop(held);
        assert_eq!(fill(("second", "/a")).len(), 64);
    }

    #[tokio::test(start_paused = true)]
    async fn a_body_is_bounded_in_size_and_in_its_whole_time() {
        let read = |body| BodyLimit::USUAL.read(body);
        assert_eq!(read(vec![0; 4 << 20].into()).await.unwrap().len(), 4 << 20);
        assert_eq!(read(vec![0; (4 << 20) + 1].into()).await.unwrap_err().kind, Kind::TooLarge);
        assert_eq!(read(endless(1 << 20, Duration::ZERO)).await.unwrap_err().kind, Kind::TooLarge);
        assert_eq!(read(endless(1, Duration::from_secs(1))).await.unwrap_err().kind, Kind::TooSlow);
    }
}
