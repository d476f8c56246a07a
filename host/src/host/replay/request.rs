//! A replay as it travels over HTTP. It has no way to name a path on the server.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::query::{Against, Replay};
use crate::bundle::Bundle;
use crate::error::Error;
use crate::replay::Ignored;
use crate::rollout::{File, ReleaseRequest};
use crate::units::parse_since;

/// The reply is built in memory, and has two transcripts for each call that differs.
const MAX_CALLS: usize = 500;

/// Recorded calls to run again.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplayRequest {
    /// A call's id, or a skill's name for its recent calls.
    pub what: String,
    /// Defaults to the version that ran each call.
    pub against: Option<Target>,
    /// Only calls that this version ran.
    pub from: Option<String>,
    /// An age such as `1h`, a date, or a time in UTC such as `2030-01-31T09:00:00Z`.
    pub since: Option<String>,
    /// Defaults to 100.
    #[schemars(range(max = MAX_CALLS))]
    pub limit: Option<usize>,
    /// Only calls for which the skill's shadow differed, and on that version.
    #[serde(default)]
    pub shadow: bool,
    /// Headers to leave out of the comparison.
    #[serde(default)]
    pub ignore_headers: Vec<String>,
    /// Keys of JSON and of queries to leave out of the comparison.
    #[serde(default)]
    pub ignore_fields: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected a version, or an object with `files` in base64, by path")]
#[schemars(inline)]
pub(crate) enum Target {
    /// A version in the store or in the server's folders.
    Version(String),
    /// A version that the server does not keep.
    Upload {
        /// The manifest, the handler and any instruction files, in base64, by path.
        #[schemars(with = "BTreeMap<String, String>")]
        files: BTreeMap<String, File>,
    },
}

impl Target {
    pub fn upload(name: String, bundle: Bundle) -> Self {
        let mut release = ReleaseRequest::default();
        release.set_bundle(name, bundle);
        Self::Upload { files: release.files }
    }
}

impl ReplayRequest {
    pub fn into_replay(self) -> Result<Replay, Error> {
        let Self { what, against, from, since, limit, shadow, ignore_headers, ignore_fields } =
            self;
        let limit = limit.unwrap_or(Replay::DEFAULT_LIMIT);
        if limit > MAX_CALLS {
            return Err(Error::Invalid(format!("`limit` may be {MAX_CALLS} at most.")));
        }
        let since = since.as_deref().map(parse_since).transpose().map_err(Error::Invalid)?;
        let against = match against {
            None => None,
            Some(Target::Version(version)) => Some(Against::Version(version)),
            // An upload is held to what a deploy's is.
            Some(Target::Upload { files }) => {
                Some(Against::Files(ReleaseRequest { files, ..Default::default() }.bundle()?))
            }
        };
        let ignored = Ignored { headers: ignore_headers, fields: ignore_fields };
        Ok(Replay { what, against, from, since, limit, shadow, ignored })
    }
}
