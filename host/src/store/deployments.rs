//! Deployed versions, their files, and which of them get traffic.

use std::collections::BTreeMap;
use std::time::SystemTime;

use bytes::Bytes;
use semver::Version;
use serde::Serialize;

use super::record::as_rfc3339;
use super::sql::{Access, Cell, Cells, Statement, Transacted, damaged, sql};
use super::{Store, approvals, pauses};
use crate::bundle::{Bundle, Digest};
use crate::error::Error;

/// What the store says about one skill. It does not read the document, which is JSON.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Row {
    pub skill: String,
    /// Counts the skill's changes, from 1.
    pub revision: u64,
    pub document: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub skill: String,
    /// The revision that the change was worked out from, or `None` if there was no row.
    pub expected: Option<u64>,
    pub document: String,
    /// To be stored, unless they already are.
    pub versions: Vec<(Version, Bundle)>,
    /// The version that it takes back, whose approvals and pauses are void.
    pub rolled_back: Option<Version>,
    pub event: Event,
}

/// Who changed a deployment, when and why.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub(crate) struct Event {
    #[serde(serialize_with = "as_rfc3339")]
    #[schemars(with = "String")]
    pub at: SystemTime,
    pub who: String,
    pub action: String,
    pub reason: Option<String>,
}

impl Event {
    pub(super) fn insert(self, skill: Cell, revision: u64) -> Statement {
        let body = Cell::json(&(self.who, self.action, self.reason));
        sql!("INSERT INTO events VALUES (?1, ?2, ?3, ?4)", skill, revision, self.at, body)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Commit {
    Done,
    /// Someone else changed the skill first.
    Stale,
    /// This version is stored with other files.
    VersionConflict(Version),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StoredVersion {
    pub version: Version,
    pub digest: Digest,
    pub files: BTreeMap<String, Digest>,
}

impl dyn Store {
    /// A number that grows with every commit.
    pub async fn generation(&self) -> Result<u64, Error> {
        let reply = self.read(sql!("SELECT value FROM generation")).await?;
        Ok(reply.first(Cells::count)?.unwrap_or(0))
    }

    pub async fn deployments(&self) -> Result<Vec<Row>, Error> {
        let reply = self.read(sql!("SELECT skill, revision, document FROM deployments")).await?;
        let mut rows = reply.all(|row| {
            Ok(Row { skill: row.text()?, revision: row.count()?, document: row.text()? })
        })?;
        // Postgres would sort by its locale.
        rows.sort_by(|a, b| a.skill.cmp(&b.skill));
        Ok(rows)
    }

    /// Makes the whole change, or none of it.
    pub async fn commit(&self, change: Change) -> Result<Commit, Error> {
        let Change { skill, expected, document, versions, rolled_back, event } = change;
        let voids = rolled_back.map(|version| {
            [approvals::void_version, pauses::void_version]
                .map(|it| it(&skill, &version.to_string()))
        });
        let skill = || Cell::label(&skill);
        let revision = expected.map_or(1, |revision| revision + 1);
        let swap = match expected {
            None => "INSERT INTO deployments VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
            Some(_) => {
                "UPDATE deployments SET revision = ?2, document = ?3
                 WHERE skill = ?1 AND revision + 1 = ?2"
            }
        };
        // Every commit starts with this one row, so commits take turns and cannot deadlock.
        let mut statements = vec![
            sql!("UPDATE generation SET value = value + 1"),
            sql!(swap, skill(), revision, document).required(),
        ];
        let first_version = statements.len();
        let mut blobs = BTreeMap::new();
        for (version, bundle) in &versions {
            let files = bundle.digests();
            blobs.extend(files.values().copied().zip(bundle.files.values().cloned()));
            // A number that `gc` has removed still means the same files, which hosts may remember.
            let insert = sql!(
                "INSERT INTO versions SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS
                 (SELECT 1 FROM removed_versions WHERE skill = ?1 AND version = ?2 AND digest <> ?3)
                 ON CONFLICT (skill, version) DO UPDATE SET digest = ?3 WHERE versions.digest = ?3",
                skill(),
                version.to_string(),
                &Digest::of_files(&files),
                Cell::json(&files),
            );
            statements.push(insert.required());
        }
        statements.extend(blobs.into_iter().map(|(digest, bytes)| {
            sql!(
                "INSERT INTO blobs VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                &digest,
                Cell::Blob(bytes)
            )
        }));
        statements.push(event.insert(skill(), revision));
        statements.extend(voids.into_iter().flatten());
        Ok(match self.run(Access::Announce, statements.into()).await? {
            Transacted::Committed(_) => Commit::Done,
            Transacted::RolledBack(index) => match index.checked_sub(first_version) {
                None => Commit::Stale,
                Some(index) => Commit::VersionConflict(versions[index].0.clone()),
            },
        })
    }

    /// Lowest first.
    pub async fn versions(&self, skill: &str) -> Result<Vec<StoredVersion>, Error> {
        let find = sql!(
            "SELECT version, digest, files FROM versions WHERE skill = ?1",
            Cell::label(skill)
        );
        let mut versions = self.read(find).await?.all(|row| {
            Ok(StoredVersion { version: row.parse()?, digest: row.parse()?, files: row.json()? })
        })?;
        versions.sort_by(|a, b| a.version.cmp(&b.version));
        Ok(versions)
    }

    /// A stored file, checked against its digest.
    pub async fn blob(&self, digest: &Digest) -> Result<Option<Bytes>, Error> {
        let find = sql!("SELECT content FROM blobs WHERE digest = ?1", digest);
        match self.read(find).await?.first(Cells::blob)? {
            Some(bytes) if Digest::of(&bytes) != *digest => {
                Err(damaged(format!("the file {digest} has other contents")))
            }
            found => Ok(found),
        }
    }

    /// Oldest first.
    pub async fn events(&self, skill: &str) -> Result<Vec<Event>, Error> {
        let find = sql!(
            "SELECT body, at FROM events WHERE skill = ?1 ORDER BY revision",
            Cell::label(skill)
        );
        self.read(find).await?.all(|row| {
            let (who, action, reason) = row.json()?;
            Ok(Event { at: row.time()?, who, action, reason })
        })
    }
}
