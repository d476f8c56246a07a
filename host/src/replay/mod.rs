//! The world of a recording, and how a call that runs in it is compared with the first.

mod playback;
mod report;
mod transcript;

pub(crate) use self::playback::Playback;
pub use self::report::{ReplayDifference, ReplayReport, ReplaySkip};
pub(crate) use self::report::{Replayed, Run};
pub(crate) use self::transcript::{Ignored, Transcript};
