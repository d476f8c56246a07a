//! The rules of versions and canaries. Nothing here does I/O or reads a clock.
//!
//! A [`Deployment`] says which versions of a skill take traffic, and changes only by a
//! [`Transition`]. Its [`Canary`] splits the calls, [`Pending`] gathers how they went, and
//! [`verdict`] decides from the [`Counts`] of all processes what happens next.

mod attribution;
mod canary;
mod counts;
mod deployment;
pub(crate) mod gate;
mod latency;
mod measure;
mod request;
mod scores;
#[cfg(test)]
mod simulation;
mod slowness;
mod status;
mod streak;
mod trouble;
mod verdict;

pub use self::attribution::Attribution;
pub(crate) use self::canary::{Arm, Canary};
pub(crate) use self::counts::{Counts, Mark, Observation, Pending};
pub(crate) use self::deployment::{Deployment, Milestone, Transition};
pub use self::request::RolloutPlan;
pub(crate) use self::request::{File, ReleaseRequest, Steer, SteerRequest};
pub(crate) use self::scores::Scores;
pub use self::status::{ArmStatus, Arms, RolloutState, RolloutStatus};
pub(crate) use self::verdict::{Verdict, verdict};
