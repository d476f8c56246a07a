//! Calls that wait for a person's consent, and answers that wait for their call.
//!
//! `approvals` has the requests that are pending or approved, as every release reads them, and
//! `filings` and `origins` what else is known of each. A denied request moves to `denials`, so that
//! no release can take it for consent.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Store;
use super::clock::DAY;
use super::forget::OnBehalf;
use super::record::{as_rfc3339, parse_or_quote};
use super::sql::{Access, Cell, Cells, Statement, Transacted, damaged, sql};
use super::writes::Writes;
use crate::bundle::Digest;
use crate::error::Error;

/// Tries of one request that are this close may each have found none, and drawn another arm.
const AT_ONCE: Duration = Duration::from_secs(5);

const PENDING: &str = "id = ?1 AND approved_by IS NULL AND requested_at >= ?2";

/// A call that was refused for want of consent.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub(crate) struct Approval {
    pub id: String,
    /// Covers the user, the version's digest and the bound arguments.
    #[serde(skip)]
    pub fingerprint: Digest,
    pub skill: String,
    /// If `skill` is a tool of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set: Option<String>,
    pub version: String,
    pub user: Option<String>,
    /// With sensitive values masked.
    pub arguments: Value,
    #[serde(serialize_with = "as_rfc3339")]
    #[schemars(with = "String")]
    pub requested_at: SystemTime,
    /// Null if release 1 filed the request.
    pub origin: Option<Origin>,
}

/// The first call that made a request. It names no user, so `forget` has nothing to erase here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(inline)]
pub(crate) struct Origin {
    pub call_id: String,
    /// The name of its token.
    pub token: Option<String>,
    /// Of the version's files.
    pub digest: Digest,
    /// It asked for `NAME@VERSION`.
    pub pinned: bool,
}

impl Approval {
    const COLUMNS: &str = "body, id, fingerprint, arguments, requested_at,
                           (SELECT origin FROM origins WHERE approval = id)";

    pub fn expires_at(&self) -> SystemTime {
        self.requested_at + DAY
    }

    fn read(row: &mut Cells) -> Result<Self, Error> {
        let (name, version, user): (String, _, _) = row.json()?;
        let (set, skill) = name.split_once('/').map_or((None, &*name), |(set, it)| (Some(set), it));
        Ok(Self {
            skill: skill.to_owned(),
            set: set.map(str::to_owned),
            version,
            user,
            id: row.text()?,
            fingerprint: row.parse()?,
            arguments: parse_or_quote(&row.text()?),
            requested_at: row.time()?,
            origin: (row.optional_text()?.as_deref().map(serde_json::from_str))
                .transpose()
                .map_err(damaged)?,
        })
    }

    fn body(&self) -> Cell {
        // Release 1 reads exactly three values.
        let set = self.set.as_ref().map(|set| format!("{set}/")).unwrap_or_default();
        Cell::json(&(set + &self.skill, &self.version, &self.user))
    }

    /// The values of its row.
    fn cells(&self, approved_by: Option<&str>) -> Vec<Cell> {
        vec![
            Cell::label(&self.id),
            (&self.fingerprint).into(),
            self.user.as_deref().map(Cell::label).into(),
            self.requested_at.into(),
            approved_by.map(str::to_owned).into(),
            self.body(),
            Cell::json(&self.arguments),
        ]
    }
}

/// Where a request stands.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Standing {
    Pending,
    /// Release 1 does not say when.
    Given {
        by: String,
        at: Option<SystemTime>,
    },
    Denied {
        reason: String,
    },
}

/// What tells one request from another, whichever version gets it.
pub(crate) struct Filing<'a> {
    /// Covers the user, the skill and the arguments as they came.
    pub subject: Digest,
    /// Covers the token and the skill.
    pub filer: Digest,
    /// The call's idempotency key, if it has one that is not claimed.
    pub key: Option<Digest>,
    pub behalf: OnBehalf<'a>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Filed {
    Done,
    /// The filer has as many pending as it may.
    TooMany,
    /// The request is filed already, its key has been claimed, or its user erased.
    Overtaken,
}

impl dyn Store {
    pub async fn file_approval(
        &self,
        approval: &Approval,
        filing: &Filing<'_>,
        most: u64,
    ) -> Result<Filed, Error> {
        let (id, cutoff) = (|| Cell::label(&approval.id), self.clock().a_day_ago());
        let Filing { subject, filer, key, behalf } = filing;
        let expire = "DELETE FROM approvals WHERE fingerprint = ?1 AND requested_at < ?2";
        let request = "INSERT INTO approvals SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7
                       WHERE NOT EXISTS (SELECT 1 FROM approvals WHERE fingerprint = ?2)
                       ON CONFLICT DO NOTHING";
        let unclaimed = "SELECT 'free'
                         WHERE NOT EXISTS (SELECT 1 FROM claims WHERE key = ?1 AND claimed_at >= ?2)";
        let file = "INSERT INTO filings SELECT ?1, ?2, ?3, ?4, ?5, NULL
                    WHERE (SELECT COUNT(*) FROM filings JOIN approvals USING (id)
                           WHERE filer = ?3 AND approved_by IS NULL AND requested_at >= ?6) < ?7";
        let take_turn = "INSERT INTO settings VALUES ('filing', '') ON CONFLICT (name) DO UPDATE SET value = ''";
        let on_no_other_arm = "SELECT 'alone' WHERE NOT EXISTS (
                               SELECT 1 FROM filings JOIN approvals USING (id) WHERE subject = ?1
                               AND filed_at >= ?2 AND approved_by IS NULL AND body <> ?3)";
        let mut statements = vec![
            sql!(take_turn),
            sql!(on_no_other_arm, subject, approval.requested_at - AT_ONCE, approval.body())
                .required(),
            sql!(expire, &approval.fingerprint, cutoff),
            Statement::new(request, approval.cells(None)).required(),
            sql!(unclaimed, key.as_ref(), cutoff).required(),
            sql!(file, id(), subject, filer, behalf.owner(), approval.requested_at, cutoff, most)
                .required(),
        ];
        let bounded = statements.len() - 1;
        statements.extend(approval.origin.as_ref().map(|origin| {
            let text = "INSERT INTO origins VALUES (?1, ?2, ?3)";
            sql!(text, id(), approval.requested_at, Cell::json(origin))
        }));
        statements.extend(behalf.guard());
        Ok(match self.run(Access::Write, statements.into()).await? {
            Transacted::Committed(_) => Filed::Done,
            Transacted::RolledBack(index) if index == bounded => Filed::TooMany,
            Transacted::RolledBack(_) => Filed::Overtaken,
        })
    }

    /// The requests with this subject or one of these fingerprints, newest first. Of denials, those
    /// that nobody has heard, or the call with `key` has.
    pub async fn requests(
        &self,
        subject: &Digest,
        [first, second]: [Option<Digest>; 2],
        key: Option<&Digest>,
    ) -> Result<Vec<(Approval, Standing)>, Error> {
        let (columns, cutoff) = (Approval::COLUMNS, self.clock().a_day_ago());
        let meant = "requested_at >= ?1 AND (fingerprint IN (?2, ?3)
                     OR id IN (SELECT id FROM filings WHERE subject = ?4))";
        // One statement, so that a request which is being denied is in one table or the other.
        let text = format!(
            "SELECT {columns}, approved_by,
                    (SELECT approved_at FROM filings WHERE filings.id = approvals.id), NULL
             FROM approvals WHERE {meant}
             UNION ALL SELECT {columns}, denied_by, NULL, reason
             FROM denials WHERE {meant} AND (heard_by IS NULL OR heard_by = ?5)
             ORDER BY requested_at DESC"
        );
        let find = sql!(text, cutoff, first.as_ref(), second.as_ref(), subject, key);
        self.read(find).await?.all(|row| {
            let approval = Approval::read(row)?;
            let standing = match (row.optional_text()?, row.optional_time()?, row.optional_text()?)
            {
                (None, ..) => Standing::Pending,
                (Some(by), at, None) => Standing::Given { by, at },
                (Some(_), _, Some(reason)) => Standing::Denied { reason },
            };
            Ok((approval, standing))
        })
    }

    /// Those that are pending, newest first. Ids grow with time.
    pub async fn approvals(
        &self,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Approval>, Error> {
        let text = format!(
            "SELECT {} FROM approvals WHERE approved_by IS NULL AND requested_at >= ?1
             AND (CAST(?2 AS TEXT) IS NULL OR id < ?2) ORDER BY id DESC LIMIT ?3",
            Approval::COLUMNS
        );
        let find = sql!(text, self.clock().a_day_ago(), before.map(Cell::label), limit as u64);
        self.read(find).await?.all(Approval::read)
    }

    /// `None` if no approval with this id is pending, as for the two below.
    pub async fn approval(&self, id: &str) -> Result<Option<Approval>, Error> {
        let text = format!("SELECT {} FROM approvals WHERE {PENDING}", Approval::COLUMNS);
        self.read(sql!(text, Cell::label(id), self.clock().a_day_ago()))
            .await?
            .first(Approval::read)
    }

    pub async fn approve(&self, id: &str, who: &str) -> Result<Option<Approval>, Error> {
        let (id, clock) = (|| Cell::label(id), self.clock());
        let when = "UPDATE filings SET approved_at = ?2 WHERE id = ?1";
        let give = format!(
            "UPDATE approvals SET approved_by = ?3 WHERE {PENDING} RETURNING {}",
            Approval::COLUMNS
        );
        let give = sql!(give, id(), clock.a_day_ago(), Cell::label(who));
        self.decide([give.required(), sql!(when, id(), clock.stamp())]).await
    }

    /// `reason` holds no control character.
    pub async fn deny(&self, id: &str, who: &str, reason: &str) -> Result<Option<Approval>, Error> {
        let (id, cutoff) = (|| Cell::label(id), self.clock().a_day_ago());
        let deny = format!(
            "INSERT INTO denials SELECT id, fingerprint, owner, requested_at, body, arguments, ?3, ?4, NULL
             FROM approvals WHERE {PENDING} ON CONFLICT DO NOTHING RETURNING {}",
            Approval::COLUMNS
        );
        self.decide([
            sql!(deny, id(), cutoff, Cell::label(who), reason.to_owned()).required(),
            sql!(format!("DELETE FROM approvals WHERE {PENDING}"), id(), cutoff).required(),
        ])
        .await
    }

    async fn decide(&self, statements: [Statement; 2]) -> Result<Option<Approval>, Error> {
        match self.run(Access::Amend, statements.into()).await? {
            Transacted::Committed(mut replies) => replies.swap_remove(0).first(Approval::read),
            Transacted::RolledBack(_) => Ok(None),
        }
    }

    /// From now on the denial answers only repeats of the call with `key`.
    pub async fn hear_denial(&self, id: &str, key: Option<&Digest>) -> Result<(), Error> {
        let text = "UPDATE denials SET heard_by = ?2 WHERE id = ?1 AND heard_by IS NULL";
        let key = key.map(Digest::to_string).unwrap_or_default();
        self.amend(sql!(text, Cell::label(id), key)).await.map(drop)
    }
}

impl Writes {
    /// Closes a request, approved or not. Loses if it is closed already.
    pub fn spend_approval(&mut self, id: &str) {
        self.0.push(sql!("DELETE FROM approvals WHERE id = ?1", Cell::label(id)).required());
    }

    /// For an approval that is spent for good.
    pub fn drop_filing(&mut self, id: &str) {
        let text = "DELETE FROM filings WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM approvals WHERE id = ?1)";
        self.0.push(sql!(text, Cell::label(id)));
    }

    /// Must not be tried twice, since the approval may have been spent again in between.
    pub fn restore_approval(&mut self, approval: &Approval, by: &str) {
        let text = "INSERT INTO approvals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
        self.0.push(Statement::new(text, approval.cells(Some(by))));
    }
}

/// The test for a request's being for one version of a skill or a set. It takes [`of_version`].
pub(super) const IS_OF_VERSION: &str = "(SUBSTR(body, 1, LENGTH(?1)) = ?1
     OR SUBSTR(body, 1, LENGTH(?2)) = ?2 AND REPLACE(body, ?3, '') <> body)";

/// A body is a JSON array: the skill or `SET/TOOL`, the version, and the user.
pub(super) fn of_version(skill: &str, version: &str) -> Vec<Cell> {
    let version = format!("\",\"{version}\",");
    [format!("[\"{skill}{version}"), format!("[\"{skill}/"), version].map(Cell::from).into()
}

/// Closes the requests for one version, pending and approved.
pub(super) fn void_version(skill: &str, version: &str) -> Statement {
    Statement::new(
        format!("DELETE FROM approvals WHERE {IS_OF_VERSION}"),
        of_version(skill, version),
    )
}
