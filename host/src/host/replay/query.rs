//! Which calls to replay, and on what.

use std::path::PathBuf;
use std::time::SystemTime;

use crate::bundle::Bundle;
use crate::replay::Ignored;

/// Which recorded calls to run again, and on which version.
///
/// ```
/// let replay = skillhost::Replay::new("order_status").against("1.1.1").limit(20);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Replay {
    pub(super) what: String,
    pub(super) against: Option<Against>,
    pub(super) from: Option<String>,
    pub(super) since: Option<SystemTime>,
    pub(super) limit: usize,
    pub(super) shadow: bool,
    pub(super) ignored: Ignored,
}

#[derive(Clone, Debug)]
pub(super) enum Against {
    Version(String),
    Folder(PathBuf),
    Files(Bundle),
}

impl Replay {
    /// Enough to show most differences, in a few seconds.
    pub(crate) const DEFAULT_LIMIT: usize = 100;

    /// One call by its id, or a skill's last 100 by its name. Each runs on the version that ran it.
    pub fn new(call_id_or_skill: impl Into<String>) -> Self {
        let what = call_id_or_skill.into();
        Self {
            what,
            against: None,
            from: None,
            since: None,
            limit: Self::DEFAULT_LIMIT,
            shadow: false,
            ignored: Ignored::default(),
        }
    }

    /// Runs them on this version, which is in a skill folder or in the store.
    pub fn against(self, version: impl Into<String>) -> Self {
        Self { against: Some(Against::Version(version.into())), ..self }
    }

    /// Runs them on the version in this folder, which need not be deployed.
    pub fn against_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { against: Some(Against::Folder(folder.into())), ..self }
    }

    /// Only calls that this version ran.
    pub fn from(self, version: impl Into<String>) -> Self {
        Self { from: Some(version.into()), ..self }
    }

    /// Only calls that started at this time or later.
    pub fn since(self, time: SystemTime) -> Self {
        Self { since: Some(time), ..self }
    }

    /// Only calls for which the skill's shadow differed, and on that version.
    pub fn shadow(self) -> Self {
        Self { shadow: true, ..self }
    }

    /// Leaves this header out of the comparison of requests.
    pub fn ignore_header(mut self, name: impl Into<String>) -> Self {
        self.ignored.headers.push(name.into());
        self
    }

    /// Leaves this key out of the comparison, wherever it is in JSON or in a URL's query.
    pub fn ignore_field(mut self, name: impl Into<String>) -> Self {
        self.ignored.fields.push(name.into());
        self
    }

    /// At most this many.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }
}
