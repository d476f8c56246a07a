//! Calls that wait for a person's consent, and consent that waits for its call.

use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;

use super::Store;
use super::record::{as_rfc3339, parse_or_quote};
use super::retention::a_day_ago;
use super::sql::{Access, Cell, Cells, damaged, sql};
use crate::bundle::Digest;
use crate::error::Error;

/// More than anyone reads through, and few enough to hold in memory.
const MAX_LISTED: u64 = 1_000;

/// A call that was refused for want of consent.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub(crate) struct Approval {
    pub id: String,
    /// Covers the user, the version's digest and the bound arguments.
    #[serde(skip)]
    pub fingerprint: Digest,
    pub skill: String,
    pub version: String,
    pub user: Option<String>,
    /// With sensitive values masked.
    pub arguments: Value,
    #[serde(serialize_with = "as_rfc3339")]
    #[schemars(with = "String")]
    pub requested_at: SystemTime,
}

impl Approval {
    const COLUMNS: &str = "body, id, fingerprint, arguments, requested_at";

    fn read(row: &mut Cells) -> Result<Self, Error> {
        let (skill, version, user) = row.json()?;
        Ok(Self {
            skill,
            version,
            user,
            id: row.text()?,
            fingerprint: row.parse()?,
            arguments: parse_or_quote(&row.text()?),
            requested_at: row.time()?,
        })
    }
}

impl dyn Store {
    /// The id to approve: that of the same request if it is still pending, or else the new one's.
    pub async fn request_approval(&self, approval: Approval) -> Result<String, Error> {
        let expire = sql!(
            "DELETE FROM approvals WHERE fingerprint = ?1 AND requested_at < ?2",
            &approval.fingerprint,
            a_day_ago(),
        );
        let request = sql!(
            "INSERT INTO approvals VALUES (?1, ?2, ?3, ?4, NULL, ?5, ?6)
             ON CONFLICT (fingerprint) WHERE approved_by IS NULL DO UPDATE SET fingerprint = ?2
             RETURNING id",
            Cell::label(&approval.id),
            &approval.fingerprint,
            approval.user.as_deref().map(Cell::label),
            approval.requested_at,
            Cell::json(&(&approval.skill, &approval.version, &approval.user)),
            Cell::json(&approval.arguments),
        );
        let id = self.last(Access::Write, [expire, request]).await?.first(Cells::text)?;
        id.ok_or_else(|| damaged("an approval has no id"))
    }

    /// Those that are pending, newest first.
    pub async fn approvals(&self) -> Result<Vec<Approval>, Error> {
        let text = format!(
            "SELECT {} FROM approvals WHERE approved_by IS NULL AND requested_at >= ?1
             ORDER BY requested_at DESC LIMIT ?2",
            Approval::COLUMNS
        );
        self.read(sql!(text, a_day_ago(), MAX_LISTED)).await?.all(Approval::read)
    }

    /// `None` if no approval with this id is pending.
    pub async fn approve(&self, id: &str, who: &str) -> Result<Option<Approval>, Error> {
        let text = format!(
            "UPDATE approvals SET approved_by = ?2
             WHERE id = ?1 AND approved_by IS NULL AND requested_at >= ?3 RETURNING {}",
            Approval::COLUMNS
        );
        let approve = sql!(text, Cell::label(id), Cell::label(who), a_day_ago());
        self.amend(approve).await?.first(Approval::read)
    }

    pub async fn is_approved(&self, fingerprint: &Digest) -> Result<bool, Error> {
        Ok(!self.read(sql!(GIVEN, fingerprint, a_day_ago())).await?.rows.is_empty())
    }

    /// Uses up one approval, and says whether there was one.
    pub async fn spend_approval(&self, fingerprint: &Digest) -> Result<bool, Error> {
        let text = format!("DELETE FROM approvals WHERE id = ({GIVEN})");
        Ok(self.amend(sql!(text, fingerprint, a_day_ago())).await?.changed > 0)
    }
}

const GIVEN: &str = "SELECT id FROM approvals
                     WHERE fingerprint = ?1 AND approved_by IS NOT NULL AND requested_at >= ?2
                     LIMIT 1";
