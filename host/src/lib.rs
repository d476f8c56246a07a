//! A WebAssembly host for an LLM agent's skills.
//!
//! A skill is a folder with a manifest and a handler. [`Host`] decides who may ask for it, runs it
//! in a fresh sandbox with only the permissions that it declares, and records the call.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use skillhost::{Call, Host};
//!
//! let host = Host::builder().skills("skills").build().await?;
//! let outcome = host.call(Call::new("calculator", serde_json::json!({"expression": "6 * 7"}))).await;
//! println!("{}", outcome.result?);
//! host.shutdown().await?;
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]
// Much of the crate is reached only through a door, and a build without one leaves that unused.
#![cfg_attr(not(all(feature = "http", feature = "oci", feature = "postgres")), allow(unused))]

// Each group of modules uses only the groups below it.

// The doors.
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "mcp")]
mod mcp;

// Work built on `Host`.
#[cfg(feature = "cli")]
mod authoring;
#[cfg(feature = "cli")]
mod eval;
#[cfg(feature = "oci")]
mod oci;
mod providers;

// The public handle, and the way of a call.
mod dispatch;
mod host;

// Owners, each of one invariant. `rollouts` uses the others, which do not use each other.
mod admission;
mod approvals;
mod credentials;
mod grants;
mod handlers;
mod keys;
mod redaction;
mod rollouts;

// Capabilities, which do not use each other.
mod catalog;
mod egress;
mod installation;
mod journal;
mod locks;
mod remote;
mod replay;
mod rollout;
mod router;
mod sandbox;

// Storage.
mod store;

// Values and pure rules.
mod arguments;
mod bundle;
mod call;
mod config;
mod content;
mod error;
mod instructions;
mod json;
mod manifest;
mod parts;
mod permissions;
mod policy;
mod problem;
mod scripts;
mod sdk;
mod secrets;
mod services;
mod text;
mod units;
mod yaml;

#[cfg(test)]
mod fuzz;

pub use crate::call::{Actor, ApprovalRequest, Call, ErrorKind, Failure, Outcome, Stage};
pub use crate::catalog::SkillKind;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use crate::cli::main as cli_main;
pub use crate::error::Error;
pub use crate::host::{
    Builder, CallQuery, CallRecord, Feedback, Forgotten, Host, Rated, Replay, SkillInfo,
};
pub use crate::providers::Format;
pub use crate::replay::{ReplayDifference, ReplayReport, ReplaySkip};
pub use crate::rollout::{
    ArmStatus, Arms, Attribution, RolloutPlan, RolloutState, RolloutStatus, ShadowStatus,
};
pub use crate::router::{Blocked, Candidate, Route, RouteDecision};
