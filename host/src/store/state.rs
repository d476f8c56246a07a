//! Skills' key-value state.

use super::Store;
use super::forget::OnBehalf;
use super::sql::{Access, Cell, Cells, Statement, Transacted, sql};
use crate::error::Error;
use crate::services::{KEYS_PER_PAGE, StateOp, StateReply};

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
    /// Works on the keys that `skill` has for the user, or with none on those it has for everyone.
    pub async fn state(
        &self,
        skill: &str,
        behalf: OnBehalf<'_>,
        op: &StateOp,
    ) -> Result<StateReply, Error> {
        let owner = || behalf.user.map_or(Cell::Text(String::new()), Cell::label);
        let query = |text: &'static str, rest: &[&String]| {
            let rest = rest.iter().map(|text| Cell::bytes(text));
            Statement::new(text, [owner(), Cell::label(skill)].into_iter().chain(rest).collect())
        };
        Ok(match op {
            StateOp::Get { key } => {
                StateReply::Value(self.read(query(GET, &[key])).await?.first(Cells::text)?)
            }
            StateOp::Set { key, value } => {
                self.add_state(query(SET, &[key, value]), behalf).await?;
                StateReply::Done
            }
            StateOp::Delete { key } => {
                self.amend(query(DELETE, &[key])).await?;
                StateReply::Done
            }
            StateOp::Swap { key, old, new } => StateReply::Swapped(match (old, new) {
                (None, None) => self.read(query(GET, &[key])).await?.rows.is_empty(),
                (None, Some(new)) => {
                    self.add_state(query(SET_IF_ABSENT, &[key, new]), behalf).await?
                }
                (Some(old), None) => self.amend(query(DELETE_IF, &[key, old])).await?.changed > 0,
                (Some(old), Some(new)) => {
                    self.amend(query(SET_IF, &[key, old, new])).await?.changed > 0
                }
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

    /// Says whether a row was written. If the user has been erased meanwhile, it counts as written
    /// just before that, so that the call can finish what it began.
    async fn add_state(&self, write: Statement, behalf: OnBehalf<'_>) -> Result<bool, Error> {
        let statements = [write].into_iter().chain(behalf.guard()).collect();
        Ok(match self.run(Access::Write, statements).await? {
            Transacted::Committed(replies) => replies[0].changed > 0,
            Transacted::RolledBack(_) => true,
        })
    }
}
