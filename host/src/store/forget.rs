//! Erasing a user, also from the calls that are still running.
//!
//! `forget` first leaves a mark. Every write of a user's data checks in its own transaction that
//! its call began after any such mark.

use std::time::SystemTime;

use serde::Serialize;

use super::Store;
use super::sql::{Access, Cell, Statement, sql};
use super::writes::Writes;
use crate::bundle::Digest;
use crate::error::Error;

/// In place of an erased outcome. No release takes it for one.
const NO_OUTCOME: &str = "{}";

/// The user that a write is for, if any.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OnBehalf<'a> {
    pub user: Option<&'a str>,
    /// When the first call of the chain arrived, by [`Clock::now`](super::Clock::now).
    pub since: SystemTime,
}

impl OnBehalf<'_> {
    pub(super) fn owner(&self) -> Cell {
        self.user.map(Cell::label).into()
    }

    /// What the mark calls the user, or null.
    pub(super) fn alias(&self) -> Cell {
        self.user.map(alias).as_ref().into()
    }

    /// Undoes the transaction if the user has been erased. It has to come last: by then the
    /// transaction has touched the tables, so `forget` either is seen or waits for it.
    pub(super) fn guard(&self) -> Option<Statement> {
        let text = "SELECT 'still known'
                    WHERE NOT EXISTS (SELECT 1 FROM forgotten WHERE alias = ?1 AND at >= ?2)";
        self.user.map(|_| sql!(text, self.alias(), self.since).required())
    }
}

pub(super) fn alias(user: &str) -> Digest {
    Digest::of_parts(["forgotten", user])
}

impl Writes {
    /// The last of the changes.
    pub fn unless_forgotten(&mut self, behalf: OnBehalf<'_>) {
        self.0.extend(behalf.guard());
    }
}

/// How many rows of each kind were erased.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
pub(crate) struct Forgotten {
    pub calls: u64,
    pub state: u64,
    pub keys: u64,
    pub approvals: u64,
}

impl dyn Store {
    pub async fn forget(&self, user: &str) -> Result<Forgotten, Error> {
        let mark =
            "INSERT INTO forgotten VALUES (?1, ?2) ON CONFLICT (alias) DO UPDATE SET at = ?2";
        self.write(sql!(mark, &alias(user), self.clock().now())).await?;
        self.outwait_writers().await?;

        let changes = [
            // Before the entries, as a skill's own write takes them.
            "UPDATE state_sizes SET bytes = NULL
             WHERE skill IN (SELECT skill FROM state WHERE owner = ?1)"
                .to_owned(),
            "DELETE FROM calls WHERE owner = ?1".to_owned(),
            "DELETE FROM state WHERE owner = ?1".to_owned(),
            // What is left names nobody, and keeps a retry from having the effect again.
            format!("UPDATE claims SET owner = NULL, outcome = '{NO_OUTCOME}' WHERE owner = ?1"),
            "DELETE FROM approvals WHERE owner = ?1".to_owned(),
            "DELETE FROM denials WHERE owner = ?1".to_owned(),
            "DELETE FROM filings WHERE owner = ?1".to_owned(),
            "DELETE FROM pauses WHERE owner = ?1".to_owned(),
            "DELETE FROM scores WHERE owner = ?1".to_owned(),
            "DELETE FROM captures WHERE owner = ?1".to_owned(),
        ];
        let replies =
            self.replies(Access::Sweep, changes.map(|text| sql!(text, Cell::label(user)))).await?;
        self.scrub().await?;
        let [_, calls, state, keys, open, denied] = std::array::from_fn(|at| replies[at].changed);
        Ok(Forgotten { calls, state, keys, approvals: open + denied })
    }

    pub async fn is_forgotten(&self, behalf: OnBehalf<'_>) -> Result<bool, Error> {
        let Some(guard) = behalf.guard() else { return Ok(false) };
        let reply = self.read(Statement { required: false, ..guard }).await?;
        Ok(reply.rows.is_empty())
    }
}
