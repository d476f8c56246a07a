//! Named read and write locks, shared by every process on one store.
//!
//! These are the store's locks. Whoever asks for one keeps the calls of its own process apart:
//! `admission` for resources, and [`Locks::queue`] for keys.

mod queues;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use self::queues::{Place, Queues};
use crate::bundle::Digest;
use crate::call::{ErrorKind, Failure};
use crate::error::Error;
use crate::manifest::Lock;
use crate::store::{Lease, Store};
use crate::units::Span;

/// The longest pause between asks of the call that is next. The lock may sit unused for this long.
const NEXT_IN_LINE: Duration = Duration::from_millis(4);
/// The same for the calls behind it, of which there may be many.
const FURTHER_BACK: Duration = Duration::from_millis(16);

pub(crate) struct Locks {
    store: Arc<dyn Store>,
    queues: Arc<Queues>,
}

impl Locks {
    pub fn new(store: &Arc<dyn Store>) -> Self {
        Self { store: store.clone(), queues: Arc::default() }
    }

    /// Takes all of `wanted` with no wait, or else none, and names one that another process has.
    /// A call that has `awaited` one of them has had its turn, and passes the others' turnstiles.
    pub async fn try_all(
        &self,
        wanted: &[(Digest, bool)],
        mut awaited: Option<Grant>,
    ) -> Result<Result<Vec<Grant>, (Digest, bool)>, Failure> {
        let (mut grants, has_waited) = (Vec::with_capacity(wanted.len()), awaited.is_some());
        for &(key, exclusive) in wanted {
            if let Some(grant) = awaited.take_if(|grant| grant.key == key) {
                grants.push(grant);
                continue;
            }
            let unless = (!has_waited).then(|| turnstile(&key));
            match self
                .store
                .try_lock(&key, exclusive, unless.as_ref())
                .await
                .map_err(Failure::store)?
            {
                Some(lease) => grants.push(Grant { key, exclusive, lease }),
                None => return Ok(Err((key, exclusive))),
            }
        }
        Ok(Ok(grants))
    }

    pub async fn wait_for(
        &self,
        (key, exclusive): (Digest, bool),
        wait: Wait,
    ) -> Result<Grant, Failure> {
        // One of many readers asks at a time.
        let _asking = wait.bear(self.queues.enter(key)).await?;
        Ok(Grant { key, exclusive, lease: self.lease(&key, exclusive, wait).await? })
    }

    /// Waits for the other calls of this process alone, and so holds nothing in the store.
    pub async fn queue(&self, lock: &Lock, wait: Duration) -> Result<Queued, Failure> {
        let (key, wait) = (key(lock), Wait::new(wait));
        Ok(Queued { key, wait, place: wait.bear(self.queues.enter(key)).await? })
    }

    /// Hands the place back if another process has the lock.
    pub async fn try_take(&self, queued: Queued) -> Result<Result<Held, Queued>, Failure> {
        let lease = self.store.try_lock(&queued.key, true, None).await.map_err(Failure::store)?;
        let Some(lease) = lease else { return Ok(Err(queued)) };
        let grants = vec![Grant { key: queued.key, exclusive: true, lease }];
        Ok(Ok(Held::default().with(grants, queued.place)))
    }

    /// Waits for the other processes too.
    pub async fn outwait(&self, queued: &Queued) -> Result<Lease, Failure> {
        self.lease(&queued.key, true, queued.wait).await
    }

    /// Whoever has to wait holds the lock's turnstile meanwhile, and nobody passes a held turnstile.
    /// So neither a stream of readers nor one busy process can keep a writer out.
    async fn lease(&self, key: &Digest, exclusive: bool, wait: Wait) -> Result<Lease, Failure> {
        let turnstile = turnstile(key);
        let at_once = self.store.try_lock(key, exclusive, Some(&turnstile)).await;
        if let Some(lease) = at_once.map_err(Failure::store)? {
            return Ok(lease);
        }
        let in_turn = async {
            let _turn = self.keep_asking(&turnstile, true, FURTHER_BACK).await?;
            self.keep_asking(key, exclusive, NEXT_IN_LINE).await
        };
        wait.bear(in_turn).await?.map_err(Failure::store)
    }

    /// Polls, because a wait inside the operating system or Postgres cannot simply be dropped.
    async fn keep_asking(
        &self,
        key: &Digest,
        exclusive: bool,
        longest: Duration,
    ) -> Result<Lease, Error> {
        let mut pause = Duration::from_millis(1);
        loop {
            if let Some(lease) = self.store.try_lock(key, exclusive, None).await? {
                return Ok(lease);
            }
            tokio::time::sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
            pause = longest.min(pause * 2);
        }
    }
}

fn turnstile(key: &Digest) -> Digest {
    Digest::of_parts([&b"turnstile"[..], &key.0])
}

/// Names may hold sensitive arguments, so only their digests go any further.
pub(crate) fn key(lock: &Lock) -> Digest {
    Digest::of_parts(["lock", lock.name.as_str()])
}

/// The front of this process's queue for a write lock.
pub(crate) struct Queued {
    key: Digest,
    wait: Wait,
    place: Place,
}

/// How long a call waits for other holders, over all of its locks.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    wait: Duration,
    start: tokio::time::Instant,
}

impl Wait {
    pub fn new(wait: Duration) -> Self {
        Self { wait, start: tokio::time::Instant::now() }
    }

    pub fn part(self, fraction: f64) -> Self {
        Self { wait: self.wait.mul_f64(fraction), ..self }
    }

    pub async fn bear<T>(self, waiting: impl Future<Output = T>) -> Result<T, Failure> {
        let left = self.wait.saturating_sub(self.start.elapsed());
        tokio::time::timeout(left, waiting).await.map_err(|_| {
            let wait = Span(Duration::from_millis(self.wait.as_millis() as u64));
            let message = format!(
                "Another call held a resource that this one needs for more than {wait}. \
                 Try again later."
            );
            Failure::new(ErrorKind::Busy, message)
        })
    }
}

/// The locks of a call and its ancestors. They are freed when the last clone is dropped.
#[derive(Clone, Default)]
pub(crate) struct Held(Option<Arc<Link>>);

struct Link {
    grants: Vec<Grant>,
    /// What keeps this process's other calls off them. It is dropped after the grants, so that the
    /// next call finds the store's locks free.
    _claim: Box<dyn Send + Sync>,
    inherited: Held,
}

pub(crate) struct Grant {
    key: Digest,
    exclusive: bool,
    lease: Lease,
}

impl Held {
    pub fn with(self, grants: Vec<Grant>, claim: impl Send + Sync + 'static) -> Self {
        if grants.is_empty() {
            return self;
        }
        Self(Some(Arc::new(Link { grants, _claim: Box::new(claim), inherited: self })))
    }

    /// Those of `wanted` that a call has to add to these, in order.
    pub fn missing(&self, wanted: &[Lock]) -> Result<Vec<(Digest, bool)>, Failure> {
        let mut missing = BTreeMap::new();
        for lock in wanted {
            let key = key(lock);
            match self.grants().find(|grant| grant.key == key) {
                None => *missing.entry(key).or_insert(false) |= lock.exclusive,
                Some(grant) if grant.exclusive || !lock.exclusive => {}
                Some(_) => {
                    let message = "This skill writes to a resource that its caller holds only for \
                                   reading. The caller has to declare a write lock.";
                    return Err(Failure::new(ErrorKind::Busy, message));
                }
            }
        }
        Ok(missing.into_iter().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn holds(&self, key: &Digest) -> bool {
        self.grants().any(|grant| grant.key == *key)
    }

    /// Resolves if the store takes one of the locks back, as Postgres does when a connection ends.
    pub async fn lost(&self) {
        let revocable = self.grants().filter_map(|grant| grant.lease.revoked.as_ref());
        let revocations: Vec<_> = revocable.map(|token| Box::pin(token.cancelled())).collect();
        if revocations.is_empty() {
            return std::future::pending().await;
        }
        futures::future::select_all(revocations).await;
    }

    fn grants(&self) -> impl Iterator<Item = &Grant> {
        std::iter::successors(self.0.as_deref(), |link| link.inherited.0.as_deref())
            .flat_map(|link| &link.grants)
    }
}

/// Whether calls that want these locks cannot run at the same time.
pub(crate) fn conflict(a: &[Lock], b: &[Lock]) -> bool {
    a.iter().any(|a| b.iter().any(|b| a.name == b.name && (a.exclusive || b.exclusive)))
}
