//! Idempotency keys.

use std::time::SystemTime;

use super::Store;
use super::retention::a_day_ago;
use super::sql::{Cell, sql};
use crate::bundle::Digest;
use crate::error::Error;

/// What became of the first call with a key.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Claim {
    pub request: Digest,
    /// `None` until that call has finished.
    pub outcome: Option<String>,
}

impl dyn Store {
    pub async fn key(&self, key: &Digest) -> Result<Option<Claim>, Error> {
        let find = sql!(
            "SELECT request, outcome FROM claims WHERE key = ?1 AND claimed_at >= ?2",
            key,
            a_day_ago(),
        );
        let reply = self.read(find).await?;
        reply.first(|row| Ok(Claim { request: row.parse()?, outcome: row.optional_text()? }))
    }

    /// Whether the key was free, and is now the caller's.
    pub async fn claim(
        &self,
        key: &Digest,
        request: &Digest,
        user: Option<&str>,
    ) -> Result<bool, Error> {
        let claim = sql!(
            "INSERT INTO claims VALUES (?1, ?2, ?3, ?4, NULL)
             ON CONFLICT (key) DO UPDATE SET request = ?2, owner = ?3, claimed_at = ?4, outcome = NULL
             WHERE claims.claimed_at < ?5",
            key,
            request,
            user.map(Cell::label),
            SystemTime::now(),
            a_day_ago(),
        );
        Ok(self.write(claim).await?.changed > 0)
    }

    /// `outcome` is JSON.
    pub async fn settle(&self, key: &Digest, outcome: String) -> Result<(), Error> {
        let settle = sql!("UPDATE claims SET outcome = ?2 WHERE key = ?1", key, outcome);
        self.amend(settle).await.map(drop)
    }
}
