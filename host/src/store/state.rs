//! Skills' key-value state.

use super::Store;
use super::forget::OnBehalf;
use super::sql::{Access, Cell, Cells, Statement, Transacted, sql};
use crate::error::Error;
use crate::services::{KEYS_PER_PAGE, StateOp, StateReply};
use crate::units::Size;

const GET: &str = "SELECT value FROM state WHERE owner = ?1 AND skill = ?2 AND key = ?3";
const SET: &str = "INSERT INTO state VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT (owner, skill, key) DO UPDATE SET value = excluded.value";
const DELETE: &str = "DELETE FROM state WHERE owner = ?1 AND skill = ?2 AND key = ?3";
const SET_IF_ABSENT: &str = "INSERT INTO state VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING";
const SET_IF: &str =
    "UPDATE state SET value = ?5 WHERE owner = ?1 AND skill = ?2 AND key = ?3 AND value = ?4";
const DELETE_IF: &str =
    "DELETE FROM state WHERE owner = ?1 AND skill = ?2 AND key = ?3 AND value = ?4";

impl dyn Store {
    /// [`Self::state_within`] no quota.
    pub async fn state(
        &self,
        skill: &str,
        behalf: OnBehalf<'_>,
        op: &StateOp,
    ) -> Result<StateReply, Error> {
        self.state_within(Size(u64::MAX), skill, behalf, op).await
    }

    /// Works on the keys that `skill` has for the user, or with none on those it has for everyone.
    /// A write that would grow the skill's state past `quota` is [`Error::Refused`].
    pub async fn state_within(
        &self,
        quota: Size,
        skill: &str,
        behalf: OnBehalf<'_>,
        op: &StateOp,
    ) -> Result<StateReply, Error> {
        let owner = || behalf.user.map_or(Cell::Text(String::new()), Cell::label);
        let query = |text: &'static str, rest: &[&String]| {
            let rest = rest.iter().map(|text| Cell::bytes(text));
            Statement::new(text, [owner(), Cell::label(skill)].into_iter().chain(rest).collect())
        };
        // Says whether a row was changed.
        let change = |access, text, rest: &[&String]| {
            let entry = [owner(), Cell::label(skill), Cell::bytes(rest[0])];
            let (mut statements, write) = self.counted(query(text, rest), entry, quota.0);
            let guard = statements.len();
            statements.extend(behalf.guard().filter(|_| access == Access::Write));
            async move {
                match self.run(access, statements.into()).await? {
                    Transacted::Committed(replies) => Ok(replies[write].changed > 0),
                    // The user has been erased meanwhile. It counts as written just before that, so
                    // that the call can finish what it began.
                    Transacted::RolledBack(index) if index == guard => Ok(true),
                    Transacted::RolledBack(_) => {
                        // The refusal undid any recount, which each retry would make again.
                        self.replies(Access::Amend, self.fresh_count(Cell::label(skill))).await?;
                        Err(Error::Refused(format!(
                            "this skill's state would pass its quota of {quota}; delete some of it"
                        )))
                    }
                }
            }
        };
        Ok(match op {
            StateOp::Get { key } => {
                StateReply::Value(self.read(query(GET, &[key])).await?.first(Cells::text)?)
            }
            StateOp::Set { key, value } => {
                change(Access::Write, SET, &[key, value]).await?;
                StateReply::Done
            }
            StateOp::Delete { key } => {
                change(Access::Amend, DELETE, &[key]).await?;
                StateReply::Done
            }
            StateOp::Swap { key, old, new } => StateReply::Swapped(match (old, new) {
                (None, None) => self.read(query(GET, &[key])).await?.rows.is_empty(),
                (None, Some(new)) => change(Access::Write, SET_IF_ABSENT, &[key, new]).await?,
                (Some(old), None) => change(Access::Amend, DELETE_IF, &[key, old]).await?,
                (Some(old), Some(new)) => change(Access::Amend, SET_IF, &[key, old, new]).await?,
            }),
            StateOp::Keys { prefix, after } => {
                // NUL is the lowest byte, and UTF-8 never holds the highest.
                let next = after.as_ref().map(|after| format!("{after}\0")).unwrap_or_default();
                let end = [prefix.as_bytes(), &[0xff]].concat();
                let page = sql!(
                    "SELECT key FROM state WHERE owner = ?1 AND skill = ?2 AND key >= ?3 AND key < ?4
                     ORDER BY key LIMIT ?5",
                    owner(),
                    Cell::label(skill),
                    Cell::bytes(prefix.max(&next)),
                    Cell::Blob(end.into()),
                    KEYS_PER_PAGE as u64,
                );
                StateReply::Keys(self.read(page).await?.all(Cells::text)?)
            }
        })
    }
}
