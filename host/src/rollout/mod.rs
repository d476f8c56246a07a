//! The rules of versions and canaries. Nothing here does I/O or reads a clock.
//!
//! A [`Deployment`] says which versions of a skill take traffic, and changes only by a
//! [`Transition`]. Its [`Canary`] splits the calls, [`Pending`] gathers how they went, and
//! [`verdict`] decides from the [`Figures`] of all processes what happens next.

mod attribution;
mod canary;
mod counts;
mod deployment;
mod figures;
pub(crate) mod gate;
mod latency;
mod measure;
mod reading;
mod request;
mod scores;
mod shadow;
#[cfg(test)]
mod simulation;
mod slowness;
mod status;
mod streak;
mod trouble;
mod verdict;

pub use self::attribution::Attribution;
pub(crate) use self::canary::{Arm, Canary, pin};
pub(crate) use self::counts::{Mark, Observation, Pending};
pub(crate) use self::deployment::{Deployment, Milestone, Transition};
pub(crate) use self::figures::{Figures, UNMATCHED};
pub(crate) use self::reading::Reading;
pub use self::request::RolloutPlan;
pub(crate) use self::request::{File, ReleaseRequest, Steer, SteerRequest};
pub use self::shadow::ShadowStatus;
pub(crate) use self::shadow::Shadowed;
pub use self::status::{ArmStatus, Arms, RolloutState, RolloutStatus};
pub(crate) use self::verdict::{Verdict, verdict};
