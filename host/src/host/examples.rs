//! Past requests: the file that the router learns from, and those that were captured for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::Host;
use crate::error::Error;
use crate::problem::Problem;
use crate::router::{self, Case};
use crate::store::Captured;

/// `router.examples`, as it was last read.
#[derive(Default)]
pub(super) struct Examples {
    /// None until it has been read once.
    pub cases: Option<Arc<[Case]>>,
    /// Its length and its time, if it was there.
    stamp: Option<(u64, SystemTime)>,
}

impl Host {
    /// Reads the file if it has changed, and says whether there are new cases. One that is spoilt
    /// by an edit leaves those from before.
    pub(super) async fn refresh_examples(&self, examples: &mut Examples) -> Result<bool, Error> {
        let Some(file) = self.examples_file() else { return Ok(false) };
        let stamp = file.metadata().and_then(|it| Ok((it.len(), it.modified()?))).ok();
        if examples.cases.is_some() && examples.stamp == stamp {
            return Ok(false);
        }
        let host = self.clone();
        let read = tokio::task::spawn_blocking(move || host.read_examples(&file)).await;
        let read = read.map_err(|error| Error::Unavailable(error.to_string()))?;
        examples.stamp = stamp;
        match read {
            Ok((cases, strays)) => {
                strays.iter().for_each(|stray| tracing::warn!("{stray}"));
                examples.cases = Some(cases.into());
                Ok(true)
            }
            Err(problems) if examples.cases.is_some() => {
                let error = Problem::into_error(problems);
                tracing::warn!("keeping the router's examples as they were:\n{error}");
                Ok(false)
            }
            Err(problems) => Err(Problem::into_error(problems)),
        }
    }

    pub(super) fn examples_problems(&self) -> Vec<Problem> {
        match self.examples_file().map(|file| self.read_examples(&file)) {
            Some(Ok((_, problems)) | Err(problems)) => problems,
            None => Vec::new(),
        }
    }

    fn examples_file(&self) -> Option<PathBuf> {
        let file = self.config().router.examples.as_ref()?;
        Some(self.inner.dispatcher.grants.machine.base.join(file))
    }

    /// With a warning for each name that no skill has.
    fn read_examples(&self, file: &Path) -> Result<(Vec<Case>, Vec<Problem>), Vec<Problem>> {
        let (cases, skills) = (router::read_examples(file)?, self.skills());
        let names = BTreeSet::from_iter(skills.iter().map(|skill| skill.name().as_str()));
        let strays = router::strays(file, &cases, &names);
        Ok((cases, strays))
    }

    /// A page of what `router.capture` has kept, oldest first. The last page is empty.
    pub(crate) async fn captured(
        &self,
        since: Option<SystemTime>,
        after: Option<&Captured>,
    ) -> Result<Vec<Captured>, Error> {
        self.inner.dispatcher.store.captured(since, after).await
    }
}
