//! How much state each skill has.
//!
//! `state_sizes` has a running count, which each write changes in its own transaction. A null
//! count is made anew from the skill's entries.

use serde::Serialize;

use super::Store;
use super::sql::{Access, Cell, Statement, sql};
use crate::error::Error;

/// What an entry counts for. The 64 bytes are for its row, so that empty entries are not free.
const SIZE: &str = "LENGTH(key) + LENGTH(value) + 64";

/// One skill's state, for all of its users.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct StateUse {
    pub skill: String,
    pub entries: u64,
    pub bytes: u64,
}

impl dyn Store {
    /// `write` among the statements that keep the count, with its index. `entry` is the owner, the
    /// skill and the key. The last is required, and fails if the state has grown past `quota`.
    pub(super) fn counted(
        &self,
        write: Statement,
        entry: [Cell; 3],
        quota: u64,
    ) -> (Vec<Statement>, usize) {
        let [owner, skill, key] = entry;
        let entry = format!(
            "COALESCE((SELECT {SIZE} FROM state WHERE owner = ?1 AND skill = ?2 AND key = ?3), 0)"
        );
        let before = format!("UPDATE state_sizes SET replaced = {entry} WHERE skill = ?2");
        let after = format!(
            "UPDATE state_sizes SET bytes = bytes - replaced + {entry}
             WHERE skill = ?2 AND ({entry} <= replaced OR bytes - replaced + {entry} <= ?4)"
        );
        let mut statements = Vec::from(self.fresh_count(skill.clone()));
        statements.push(sql!(before, owner.clone(), skill.clone(), key.clone()));
        let index = statements.len();
        statements.extend([write, sql!(after, owner, skill, key, quota).required()]);
        (statements, index)
    }

    pub(super) fn fresh_count(&self, skill: Cell) -> [Statement; 2] {
        // This also makes a skill's writers take turns. Release 1 writes without counting, so a
        // count is trusted for only a day.
        let lock = "INSERT INTO state_sizes VALUES (?1, NULL, 0, 0) ON CONFLICT (skill) DO UPDATE
                    SET bytes = CASE WHEN state_sizes.counted_at >= ?2 THEN state_sizes.bytes END";
        let recount = format!(
            "UPDATE state_sizes SET counted_at = ?2,
                 bytes = (SELECT COALESCE(SUM({SIZE}), 0) FROM state WHERE skill = ?1)
             WHERE skill = ?1 AND bytes IS NULL"
        );
        [
            sql!(lock, skill.clone(), self.clock().a_day_ago()),
            sql!(recount, skill, self.clock().stamp()),
        ]
    }

    /// Counted from the entries themselves. Largest first.
    pub async fn state_use(&self) -> Result<Vec<StateUse>, Error> {
        let text = format!(
            "SELECT skill, COUNT(*), SUM({SIZE}) AS bytes FROM state GROUP BY skill
             ORDER BY bytes DESC, skill"
        );
        self.read(sql!(text)).await?.all(|row| {
            Ok(StateUse { skill: row.text()?, entries: row.count()?, bytes: row.count()? })
        })
    }

    /// Removes a skill's entries, or only those of one user, and says how many.
    pub async fn clear_state(&self, skill: &str, user: Option<&str>) -> Result<u64, Error> {
        let skill = || Cell::label(skill);
        let recount = "INSERT INTO state_sizes VALUES (?1, NULL, 0, 0)
                       ON CONFLICT (skill) DO UPDATE SET bytes = NULL";
        let delete = match user.map(Cell::label) {
            Some(user) => sql!("DELETE FROM state WHERE skill = ?1 AND owner = ?2", skill(), user),
            None => sql!("DELETE FROM state WHERE skill = ?1", skill()),
        };
        Ok(self.last(Access::Sweep, [sql!(recount, skill()), delete]).await?.changed)
    }
}
