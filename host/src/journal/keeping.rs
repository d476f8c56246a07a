//! How a process's `journal.keep` bears on the store's own retention.

use std::time::Duration;

use crate::error::Error;
use crate::store::{Retention, Store};
use crate::units::Span;

/// What one process's configuration says.
#[derive(Clone, Debug)]
pub(crate) struct Keeping {
    pub wanted: Retention,
    /// Its configuration file exists.
    pub is_written: bool,
    /// It is no mere default of a passing command.
    pub is_meant: bool,
}

impl Keeping {
    /// How long to keep calls, or `None` for as long as nobody has said.
    pub(super) async fn settle(
        &self,
        store: &(dyn Store + 'static),
        is_first: bool,
    ) -> Result<Option<Duration>, Error> {
        let stored = store.retention().await?;
        let prevails = match &stored {
            Some(stored) => self.replaces(stored, is_first),
            // A store of release 1 does not say, but its calls show if it has kept them longer.
            // The tenth is for those that had expired, and had yet to go.
            None => {
                store.span_of_calls().await?
                    <= self.wanted.keep.saturating_add(self.wanted.keep / 10)
            }
        };
        if prevails {
            store.set_retention(&self.wanted).await?;
            return Ok(Some(self.wanted.keep));
        }
        let keep = stored.map(|it| it.keep);
        if is_first && self.is_meant && keep != Some(self.wanted.keep) {
            let wanted = Span(self.wanted.keep);
            tracing::warn!(
                "this store keeps calls for {}, and `journal.keep` is {wanted}; to have the store \
                 follow, run `skillhost retention {wanted}`",
                keep.map_or("longer".to_owned(), |keep| Span(keep).to_string())
            );
        }
        Ok(keep)
    }

    /// Anyone who means it may lengthen the time. Only a change of the file that set it may shorten
    /// it, and only as a process starts, so that one which has not read the file anew does not.
    fn replaces(&self, stored: &Retention, is_first: bool) -> bool {
        match self.is_written && stored.by == self.wanted.by {
            true => is_first && self.wanted.keep != stored.configured,
            false => self.is_meant && self.wanted.keep > stored.keep,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_file_shortens_a_stores_retention() {
        let days = |days: u64, by: &str| {
            let keep = Duration::from_secs(days * 86_400);
            Retention { keep, by: by.into(), configured: keep }
        };
        for (wanted, is_written, is_meant, is_first, expected) in [
            (days(1, "fleet"), true, true, true, true),
            (days(7, "fleet"), true, true, true, false),
            (days(1, "fleet"), true, true, false, false),
            (days(1, "fleet"), false, true, true, false),
            (days(1, "laptop"), true, true, true, false),
            (days(30, "laptop"), true, false, true, false),
            (days(30, "laptop"), true, true, false, true),
            (days(7, "laptop"), true, true, true, false),
        ] {
            let keeping = Keeping { wanted, is_written, is_meant };
            assert_eq!(keeping.replaces(&days(7, "fleet"), is_first), expected, "{keeping:?}");
        }
    }
}
