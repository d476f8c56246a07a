//! The one public handle.

mod approvals;
mod builder;
mod catalog;
mod check;
mod check_schemas;
mod examples;
mod feedback;
mod health;
mod journal;
mod offer;
mod regrant;
mod release;
mod replay;
mod rollouts;
mod routing;
mod scripts;
mod upkeep;
mod watch;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub(crate) use self::approvals::{ApprovalStatus, MAX_APPROVALS};
pub use self::builder::Builder;
pub(crate) use self::builder::{Setup, Tolerance};
pub use self::catalog::SkillInfo;
pub(crate) use self::feedback::Rater;
pub use self::feedback::{Feedback, Rated};
pub(crate) use self::health::StoreHealth;
pub(crate) use self::journal::CallStream;
pub use self::journal::{CallQuery, CallRecord, Forgotten};
pub use self::replay::Replay;
pub(crate) use self::replay::{ReplayRequest, Target};
#[cfg(feature = "cli")]
pub(crate) use self::watch::Edits;
use crate::call::{Call, Outcome};
use crate::catalog::{Roots, Skill};
use crate::config::Config;
use crate::dispatch::{Dispatcher, Observer, Rehearsal};
use crate::error::Error;
use crate::problem::Problem;

/// Runs skills. Clones are cheap, and share everything.
///
/// It needs a Tokio runtime with time and I/O enabled.
#[derive(Clone)]
pub struct Host {
    pub(crate) inner: Arc<Inner>,
}

pub(crate) struct Inner {
    pub dispatcher: Arc<Dispatcher>,
    /// Ends the background tasks.
    stopping: CancellationToken,
    pub roots: Roots,
    config_file: PathBuf,
    /// Only a host that was built for `check` has any.
    config_problems: Vec<Problem>,
    routers: routing::Routers,
}

impl Host {
    /// Starts from `skillhost.yaml` in the working folder, if there is one.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Runs one call. Whatever goes wrong is in the outcome. Dropping the future cancels the call.
    pub async fn call(&self, call: Call) -> Outcome {
        self.inner.dispatcher.call(call, None).await
    }

    /// Runs the calls of one message, under one trace id. Those whose resources conflict run in
    /// the order given, and the others in parallel. The outcomes keep that order.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for more than 256 calls. None of them has then run.
    pub async fn batch(&self, calls: Vec<Call>) -> Result<Vec<Outcome>, Error> {
        self.inner.dispatcher.batch(calls).await
    }

    /// Writes what is still buffered, and stops following the store. Call it before the process
    /// exits, or the last calls that could change nothing may go unrecorded.
    pub async fn shutdown(&self) -> Result<(), Error> {
        let dispatcher = &self.inner.dispatcher;
        dispatcher.rollouts.settle().await;
        self.inner.stopping.cancel();
        dispatcher.journal.flush().await
    }

    pub(crate) async fn rehearse(
        &self,
        skill: &Arc<Skill>,
        call: Call,
        rehearsal: Rehearsal,
    ) -> Outcome {
        self.inner.dispatcher.rehearse(skill, call, rehearsal).await.0
    }

    pub(crate) fn outbound(&self) -> &Arc<crate::egress::Outbound> {
        &self.inner.dispatcher.outbound
    }

    pub(crate) fn config(&self) -> &Config {
        &self.inner.dispatcher.config
    }

    pub(crate) fn env(&self, name: &str) -> Option<&str> {
        self.inner.dispatcher.grants.machine.environment.get(name).map(String::as_str)
    }

    pub(crate) fn observe(&self, observer: Observer) {
        self.inner.dispatcher.observers.write().push(observer);
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("roots", &self.inner.roots.paths).finish_non_exhaustive()
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.stopping.cancel();
    }
}
