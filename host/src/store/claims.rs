//! Idempotency keys.

use std::time::SystemTime;

use super::Store;
use super::clock::Clock;
use super::forget::OnBehalf;
use super::sql::sql;
use super::writes::Writes;
use crate::bundle::Digest;
use crate::error::Error;

/// A key's use by one call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Claim {
    pub key: Digest,
    pub request: Digest,
    /// It also tells this use from any other of the same key, so a late write changes nothing.
    pub at: SystemTime,
}

impl dyn Store {
    /// The key's claim, and its outcome as JSON once that call has finished.
    pub async fn key(&self, key: &Digest) -> Result<Option<(Claim, Option<String>)>, Error> {
        let find = sql!(
            "SELECT request, claimed_at, outcome FROM claims WHERE key = ?1 AND claimed_at >= ?2",
            key,
            self.clock().a_day_ago(),
        );
        self.read(find).await?.first(|row| {
            Ok((Claim { key: *key, request: row.parse()?, at: row.time()? }, row.optional_text()?))
        })
    }
}

impl Writes {
    /// Loses unless the key is free.
    pub fn claim(&mut self, claim: &Claim, behalf: OnBehalf<'_>, clock: &Clock) {
        let text = "INSERT INTO claims VALUES (?1, ?2, ?3, ?4, NULL) ON CONFLICT (key) DO UPDATE
                    SET request = ?2, owner = ?3, claimed_at = ?4, outcome = NULL
                    WHERE claims.claimed_at < ?5";
        let Claim { key, request, at } = claim;
        self.0.push(sql!(text, key, request, behalf.owner(), *at, clock.a_day_ago()).required());
    }

    /// Loses unless the key is free, or already claimed for the same request.
    pub fn share_claim(&mut self, claim: &Claim, behalf: OnBehalf<'_>, clock: &Clock) {
        let text = "INSERT INTO claims VALUES (?1, ?2, ?3, ?4, NULL) ON CONFLICT (key) DO UPDATE
                    SET request = ?2, owner = ?3, claimed_at = ?4
                    WHERE claims.claimed_at < ?5 OR claims.request = ?2";
        let Claim { key, request, at } = claim;
        self.0.push(sql!(text, key, request, behalf.owner(), *at, clock.a_day_ago()).required());
    }

    /// Claims a key that nobody else can know of yet.
    pub fn claim_new(&mut self, claim: &Claim, behalf: OnBehalf<'_>) {
        let text = "INSERT INTO claims SELECT ?1, ?2, ?3, ?4, NULL
                    WHERE NOT EXISTS (SELECT 1 FROM forgotten WHERE alias = ?5 AND at >= ?6)
                    ON CONFLICT DO NOTHING";
        let Claim { key, request, at } = claim;
        self.0.push(sql!(text, key, request, behalf.owner(), *at, behalf.alias(), behalf.since));
    }

    /// Takes over from the finished claim of `earlier`. Loses if another call has.
    pub fn reclaim(&mut self, claim: &Claim, earlier: SystemTime, outcome: &str) {
        let text = "UPDATE claims SET claimed_at = ?2, outcome = NULL
                    WHERE key = ?1 AND claimed_at = ?3 AND outcome = ?4";
        self.0.push(sql!(text, &claim.key, claim.at, earlier, outcome.to_owned()).required());
    }

    /// `outcome` is JSON, and the key's day runs from `since`.
    pub fn settle(&mut self, claim: &Claim, outcome: String, since: SystemTime) {
        let text = "UPDATE claims SET outcome = ?3, claimed_at = ?4
                    WHERE key = ?1 AND claimed_at = ?2 AND outcome IS NULL";
        self.0.push(sql!(text, &claim.key, claim.at, outcome, since));
    }

    pub fn free(&mut self, claim: &Claim) {
        let text = "DELETE FROM claims WHERE key = ?1 AND claimed_at = ?2 AND outcome IS NULL";
        self.0.push(sql!(text, &claim.key, claim.at));
    }
}
