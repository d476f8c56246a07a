//! Removing stored versions.

use std::collections::BTreeSet;

use semver::Version;

use super::Store;
use super::approvals::{IS_OF_VERSION, of_version};
use super::deployments::{Event, StoredVersion};
use super::pauses::Tie;
use super::sql::{Access, Cell, Statement, Transacted, sql};
use crate::error::Error;

impl dyn Store {
    /// Whether an approval or a pause still needs this version.
    pub async fn is_awaited(&self, skill: &str, version: &Version) -> Result<bool, Error> {
        Ok(self.read(unawaited(skill, version)).await?.rows.is_empty())
    }

    /// Removes the versions, and the files that no other version has. It does nothing, and says
    /// `false`, if the skill is no longer at `revision` or one of them is awaited.
    ///
    /// It counts as a change of the skill, so a deploy that relied on one of them looks again.
    pub async fn remove_versions(
        &self,
        skill: &str,
        revision: u64,
        versions: &[StoredVersion],
        event: Event,
    ) -> Result<bool, Error> {
        let label = || Cell::label(skill);
        let advance =
            "UPDATE deployments SET revision = revision + 1 WHERE skill = ?1 AND revision = ?2";
        // As in `commit`, so that no other version gains one of these files meanwhile.
        let mut statements = vec![
            sql!("UPDATE generation SET value = value + 1"),
            sql!(advance, label(), revision).required(),
            event.insert(label(), revision + 1),
        ];
        for StoredVersion { version, digest, .. } in versions {
            let number = || version.to_string();
            let remember =
                "INSERT INTO removed_versions VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
            statements.extend([
                unawaited(skill, version).required(),
                sql!("DELETE FROM versions WHERE skill = ?1 AND version = ?2", label(), number()),
                sql!(remember, label(), number(), digest),
            ]);
        }
        let files = BTreeSet::from_iter(versions.iter().flat_map(|it| it.files.values()));
        statements.extend(files.into_iter().map(|digest| {
            let text = "DELETE FROM blobs WHERE digest = ?1
                        AND NOT EXISTS (SELECT 1 FROM versions WHERE files LIKE ?2)";
            sql!(text, digest, format!("%{digest}%"))
        }));
        let ending = self.run(Access::Announce, statements.into()).await?;
        Ok(matches!(ending, Transacted::Committed(_)))
    }
}

/// Finds a row unless the version is awaited.
fn unawaited(skill: &str, version: &Version) -> Statement {
    let (skill, version) = (skill.to_owned(), version.to_string());
    let text = format!(
        "SELECT 'unawaited' WHERE NOT EXISTS (SELECT 1 FROM approvals WHERE {IS_OF_VERSION})
         AND NOT EXISTS (SELECT 1 FROM pause_ties JOIN pauses ON pauses.key = pause_ties.key
                         WHERE tie = ?4 AND void IS NULL)"
    );
    let mut values = of_version(&skill, &version);
    values.push(Tie::Version { skill, version }.cell());
    Statement::new(text, values)
}
