//! What else a rollout is judged by: scores, a shadow's differences, and hosts that cannot run it.

use std::time::Duration;

use super::Store;
use super::sql::{Access, Cell, Cells, sql};
use super::writes::Writes;
use crate::bundle::Digest;
use crate::error::Error;

/// Scores are stored as whole numbers.
const MILLION: f64 = 1e6;
/// Enough of a shadow's differences to see every pattern in them.
const MAX_DIFFERENCES: u64 = 1_000;
/// A host repeats its trouble every second. One that has been silent for this long is gone.
const TROUBLE_LASTS: Duration = Duration::from_secs(6);

/// A call's place in a rollout.
pub(crate) struct Placed<'a> {
    pub call_id: &'a str,
    pub user: Option<&'a str>,
    pub rollout: &'a str,
    pub arm: &'a str,
    pub percent: u8,
    pub pin: Digest,
}

/// The scores of the conversations, users or lone calls that have much the same mean.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ScoreGroup {
    pub arm: String,
    pub percent: u8,
    pub twentieths: u8,
    pub pins: u64,
    pub calls: u64,
    pub sum: f64,
}

impl Writes {
    /// In place of any earlier score of the call. It counts only while the call's row is there.
    pub fn score(&mut self, call: &Placed<'_>, score: f64, at: std::time::SystemTime) {
        self.0.push(sql!(
            "INSERT INTO scores SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8
             WHERE EXISTS (SELECT 1 FROM calls WHERE call_id = ?1)
             ON CONFLICT (call_id) DO UPDATE SET score = excluded.score",
            Cell::label(call.call_id),
            call.user.map(Cell::label),
            at,
            Cell::label(call.rollout),
            Cell::label(call.arm),
            u64::from(call.percent),
            &call.pin,
            (score * MILLION).round() as u64,
        ));
    }
}

impl dyn Store {
    pub async fn scores(&self, rollout: &str) -> Result<Vec<ScoreGroup>, Error> {
        let find = sql!(
            "SELECT arm, percent, twentieths, COUNT(*), CAST(SUM(calls) AS BIGINT), CAST(SUM(total) AS BIGINT)
             FROM (SELECT arm, MIN(percent) AS percent, COUNT(*) AS calls, SUM(score) AS total,
                          (CAST(SUM(score) AS BIGINT) / COUNT(*) + 25000) / 50000 AS twentieths
                   FROM scores WHERE rollout = ?1 GROUP BY pin, arm, scores.percent = 0) AS pins
             GROUP BY arm, percent, twentieths",
            Cell::label(rollout),
        );
        self.read(find).await?.all(|row| {
            Ok(ScoreGroup {
                arm: row.text()?,
                percent: row.count()? as u8,
                twentieths: row.count()? as u8,
                pins: row.count()?,
                calls: row.count()?,
                sum: row.count()? as f64 / MILLION,
            })
        })
    }

    pub async fn add_differences(&self, rollout: &str, call_ids: &[String]) -> Result<(), Error> {
        let text = "INSERT INTO differences SELECT ?2, ?1, ?3
                    WHERE (SELECT COUNT(*) FROM differences WHERE rollout = ?1) < ?4
                    ON CONFLICT DO NOTHING";
        let at = self.clock().stamp();
        let add =
            |id: &String| sql!(text, Cell::label(rollout), Cell::label(id), at, MAX_DIFFERENCES);
        self.replies(Access::Write, Vec::from_iter(call_ids.iter().map(add))).await.map(drop)
    }

    /// The calls for which a shadow differed, newest first.
    pub async fn differences(&self, rollout: &str, limit: usize) -> Result<Vec<String>, Error> {
        let text =
            "SELECT call_id FROM differences WHERE rollout = ?1 ORDER BY call_id DESC LIMIT ?2";
        self.read(sql!(text, Cell::label(rollout), limit as u64)).await?.all(Cells::text)
    }

    /// Says why `host` cannot run a skill as it is deployed, or that it can.
    pub async fn report_trouble(
        &self,
        skill: &str,
        host: &str,
        trouble: Option<&str>,
    ) -> Result<(), Error> {
        let (skill, host) = (Cell::label(skill), Cell::label(host));
        let report = match trouble {
            None => sql!("DELETE FROM troubles WHERE skill = ?1 AND host = ?2", skill, host),
            Some(trouble) => sql!(
                "INSERT INTO troubles VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT (skill, host) DO UPDATE SET at = ?3, body = ?4",
                skill,
                host,
                self.clock().now(),
                Cell::json(&trouble),
            ),
        };
        self.amend(report).await.map(drop)
    }

    pub async fn troubles(&self, skill: &str) -> Result<Vec<String>, Error> {
        let text = "SELECT body FROM troubles WHERE skill = ?1 AND at >= ?2 ORDER BY host";
        let since = self.clock().now() - TROUBLE_LASTS;
        self.read(sql!(text, Cell::label(skill), since)).await?.all(Cells::json)
    }
}
