//! What the store knows about calls and the people behind them.

use super::Host;
use crate::error::Error;
use crate::store::{Approval, Filter, Forgotten, Record};

impl Host {
    /// Consents to the call that failed with this `approval_id`. The next call by the same user,
    /// to the same version and with the same arguments, then runs, once.
    pub async fn approve(&self, approval_id: &str) -> Result<(), Error> {
        self.approve_as(approval_id, "application").await.map(drop)
    }

    pub(crate) async fn approve_as(&self, id: &str, who: &str) -> Result<Approval, Error> {
        self.inner.dispatcher.store.approve(id, who).await?.ok_or_else(|| {
            Error::NotFound(format!("no approval `{id}` is pending; it may be used or expired"))
        })
    }

    pub(crate) async fn approvals(&self) -> Result<Vec<Approval>, Error> {
        self.inner.dispatcher.store.approvals().await
    }

    /// Newest first.
    pub(crate) async fn calls(&self, filter: Filter) -> Result<Vec<Record>, Error> {
        self.inner.dispatcher.journal.flush().await?;
        self.inner.dispatcher.store.calls(&filter).await
    }

    /// The calls of one trace, by the id of the trace or of any call in it.
    pub(crate) async fn trace(&self, id: &str) -> Result<Vec<Record>, Error> {
        self.inner.dispatcher.journal.flush().await?;
        let records = self.inner.dispatcher.store.trace(id).await?;
        if records.is_empty() {
            return Err(Error::NotFound(format!("the journal has no call or trace `{id}`")));
        }
        Ok(records)
    }

    pub(crate) async fn forget(&self, user: &str) -> Result<Forgotten, Error> {
        self.inner.dispatcher.journal.flush().await?;
        self.inner.dispatcher.store.forget(user).await
    }
}
