//! Calls that had an effect and then met a passing refusal, and what has happened since.

use super::Store;
use super::claims::Claim;
use super::forget::OnBehalf;
use super::sql::{Cell, Cells, Statement, sql};
use super::writes::Writes;
use crate::bundle::Digest;
use crate::error::Error;

/// Holds while the claim at `?2` of the key `?1` has no outcome.
const STILL_OURS: &str =
    "EXISTS (SELECT 1 FROM claims WHERE key = ?1 AND claimed_at = ?2 AND outcome IS NULL)";

/// Something that a pause depends on.
#[derive(Clone, Debug)]
pub(crate) enum Tie {
    Lock { key: Digest, exclusive: bool },
    Version { skill: String, version: String },
}

impl Tie {
    pub(super) fn cell(&self) -> Cell {
        Cell::Text(match self {
            Self::Lock { key, exclusive: true } => format!("write {key}"),
            Self::Lock { key, exclusive: false } => format!("read {key}"),
            Self::Version { skill, version } => Digest::of_parts([skill, version]).to_string(),
        })
    }
}

pub(crate) struct Pause {
    /// By which a caller with no key finds it.
    pub request: Option<Digest>,
    /// JSON to resume from, or why it cannot be resumed.
    pub body: Result<String, String>,
    pub ties: Vec<Tie>,
}

impl dyn Store {
    /// The key, and the request under it, of the pause that a caller with no key means.
    pub async fn paused_key(&self, request: &Digest) -> Result<Option<(Digest, Digest)>, Error> {
        let find = sql!(
            "SELECT pauses.key, claims.request FROM pauses JOIN claims ON claims.key = pauses.key
             WHERE pauses.request = ?1 AND paused_at >= ?2 
             ORDER BY void IS NOT NULL, paused_at LIMIT 1",
            request,
            self.clock().a_day_ago(),
        );
        self.read(find).await?.first(|row| Ok((row.parse()?, row.parse()?)))
    }

    /// The [`Pause::body`] of a key.
    pub async fn pause(&self, key: &Digest) -> Result<Option<Result<String, String>>, Error> {
        let find = sql!("SELECT void, body FROM pauses WHERE key = ?1", key);
        self.read(find).await?.first(|row| match row.optional_text()? {
            Some(why) => Ok(Err(why)),
            None => row.text().map(Ok),
        })
    }

    /// A call that has held a rival lock since the pause, and is not known to have had no effect.
    pub async fn intruder(&self, key: &Digest) -> Result<Option<String>, Error> {
        let find = sql!("SELECT call_id FROM pause_rivals WHERE key = ?1 LIMIT 1", key);
        self.read(find).await?.first(Cells::text)
    }
}

impl Writes {
    /// Comes before the claim is settled, and in place of any earlier pause of its key.
    pub fn pause(&mut self, claim: &Claim, pause: Pause, behalf: OnBehalf<'_>) {
        self.unpause(claim);
        let (body, void) = (pause.body.clone().ok(), pause.body.err());
        self.0.push(sql!(
            format!(
                "INSERT INTO pauses SELECT ?1, ?3, ?4, ?2, ?5, ?6 WHERE {STILL_OURS}
                 AND NOT EXISTS (SELECT 1 FROM forgotten WHERE alias = ?7 AND at >= ?8)"
            ),
            &claim.key,
            claim.at,
            pause.request.as_ref(),
            behalf.owner(),
            void,
            body,
            behalf.alias(),
            behalf.since,
        ));
        let tie = format!(
            "INSERT INTO pause_ties SELECT ?3, ?1 WHERE {STILL_OURS} ON CONFLICT DO NOTHING"
        );
        self.0
            .extend(pause.ties.iter().map(|it| sql!(tie.clone(), &claim.key, claim.at, it.cell())));
    }

    /// Comes before the claim is settled.
    pub fn unpause(&mut self, claim: &Claim) {
        self.0.extend(["pauses", "pause_ties", "pause_rivals"].map(|table| {
            let text = format!("DELETE FROM {table} WHERE key = ?1 AND {STILL_OURS}");
            sql!(text, &claim.key, claim.at)
        }));
    }

    /// Loses if the pause has been voided.
    pub fn require_pause(&mut self, key: &Digest) {
        self.0.push(sql!("SELECT key FROM pauses WHERE key = ?1 AND void IS NULL", key).required());
    }

    pub fn void_pause(&mut self, key: &Digest, why: &str) {
        let text = "UPDATE pauses SET void = ?2, body = NULL WHERE key = ?1";
        self.0.push(sql!(text, key, why.to_owned()));
    }

    /// Tells each pause that held a rival of this lock, but for the one that the call resumes.
    pub fn take_lock(
        &mut self,
        call_id: &str,
        lock: Digest,
        exclusive: bool,
        own: Option<&Digest>,
    ) {
        let text = "INSERT INTO pause_rivals SELECT key, ?1 FROM pause_ties
                    WHERE tie IN (?2, ?3) AND key <> ?4 ON CONFLICT DO NOTHING";
        let [writer, other] =
            [true, !exclusive].map(|exclusive| Tie::Lock { key: lock, exclusive });
        let own = own.map(Digest::to_string).unwrap_or_default();
        self.0.push(sql!(text, Cell::label(call_id), writer.cell(), other.cell(), own));
    }

    /// Undoes [`Self::take_lock`], for a call that had no effect.
    pub fn withdraw(&mut self, call_id: &str) {
        self.0.push(sql!("DELETE FROM pause_rivals WHERE call_id = ?1", Cell::label(call_id)));
    }
}

pub(super) fn void_version(skill: &str, version: &str) -> Statement {
    sql!(
        "UPDATE pauses SET void = ?2, body = NULL
         WHERE key IN (SELECT key FROM pause_ties WHERE tie = ?1)",
        Tie::Version { skill: skill.to_owned(), version: version.to_owned() }.cell(),
        format!("`{skill}` {version} has been rolled back"),
    )
}
