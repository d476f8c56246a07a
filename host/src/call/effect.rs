use serde::{Deserialize, Serialize};

/// What a call, or one of its requests, has done to the world. It is observed at the gates, and
/// never guessed from an error's kind. The effect of several is the greatest of them.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Effect {
    #[default]
    None,
    /// Something left the host or was written, and its answer is known.
    Happened,
    /// Something may have, and has no answer.
    Unknown,
}
