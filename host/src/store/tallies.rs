//! A rollout's counters, which every process adds to, and the readings that are taken of them.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use super::sql::{Access, Cell, Cells, sql};
use crate::bundle::Digest;
use crate::error::Error;

/// Changes to named counters, made in the order of the fields. A name is not empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    pub set: Vec<(String, i64)>,
    pub add: Vec<(String, i64)>,
    /// Added only the first time that the rollout sees the key.
    pub once: Vec<(String, Vec<(String, i64)>)>,
}

impl Tally {
    /// Adds the changes of `other`, with `prefix` before each of its names and keys.
    pub fn include(&mut self, prefix: &str, other: Self) {
        let rename = |(name, value)| (format!("{prefix}{name}"), value);
        self.set.extend(other.set.into_iter().map(rename));
        self.add.extend(other.add.into_iter().map(rename));
        for (key, changes) in other.once {
            self.once.push((format!("{prefix}{key}"), changes.into_iter().map(rename).collect()));
        }
    }
}

const SET: &str = "INSERT INTO tallies VALUES (?1, ?2, ?3)
                   ON CONFLICT (rollout, name) DO UPDATE SET value = ?3";
const ADD: &str = "INSERT INTO tallies VALUES (?1, ?2, ?3)
                   ON CONFLICT (rollout, name) DO UPDATE SET value = tallies.value + ?3";
const ADD_IF_NEW: &str = "INSERT INTO tallies SELECT ?1, ?2, CAST(?3 AS BIGINT)
                          WHERE NOT EXISTS (SELECT 1 FROM tallied WHERE rollout = ?1 AND key = ?4)
                          ON CONFLICT (rollout, name) DO UPDATE SET value = tallies.value + ?3";

impl dyn Store {
    /// Makes the changes in one transaction, and returns all of the rollout's counters.
    pub async fn tally(&self, rollout: &str, tally: Tally) -> Result<BTreeMap<String, i64>, Error> {
        let rollout = || Cell::label(rollout);
        let access = if tally == Tally::default() { Access::Read } else { Access::Write };
        let mut statements = Vec::new();
        if access == Access::Write {
            // Holding the nameless row makes a rollout's tallies take turns.
            statements.push(sql!(SET, rollout(), String::new(), 0_i64));
        }
        statements.extend(tally.set.into_iter().map(|(name, n)| sql!(SET, rollout(), name, n)));
        statements.extend(tally.add.into_iter().map(|(name, n)| sql!(ADD, rollout(), name, n)));
        for (key, counters) in tally.once {
            // The key may be a user's name.
            let key = &Digest::of(key);
            let adds =
                counters.into_iter().map(|(name, n)| sql!(ADD_IF_NEW, rollout(), name, n, key));
            statements.extend(adds);
            statements.push(sql!(
                "INSERT INTO tallied VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                rollout(),
                key
            ));
        }
        statements.push(sql!(
            "SELECT name, value FROM tallies WHERE rollout = ?1 AND name <> ''",
            rollout()
        ));
        let reply = self.last(access, statements).await?;
        Ok(reply.all(|row| Ok((row.text()?, row.integer()?)))?.into_iter().collect())
    }

    /// The first reading of a slot stays.
    pub async fn add_reading(
        &self,
        rollout: &str,
        slot: u64,
        reading: &(impl Serialize + Sync),
    ) -> Result<(), Error> {
        let text = "INSERT INTO readings VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        self.write(sql!(text, Cell::label(rollout), slot, Cell::json(reading))).await.map(drop)
    }

    /// Oldest first.
    pub async fn readings<T: DeserializeOwned>(&self, rollout: &str) -> Result<Vec<T>, Error> {
        let text = "SELECT body FROM readings WHERE rollout = ?1 ORDER BY slot";
        self.read(sql!(text, Cell::label(rollout))).await?.all(Cells::json)
    }
}
