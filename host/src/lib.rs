//! A WebAssembly host for an LLM agent's skills.

// Each group of modules uses only the groups below it.

// The doors.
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
#[cfg(feature = "cli")]
mod replay;

// Capabilities, which do not use each other.
mod egress;
mod journal;
mod locks;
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
mod error;
mod instructions;
mod manifest;
mod permissions;
mod policy;
mod problem;
mod secrets;
mod services;
mod text;
mod units;
mod yaml;

pub use crate::call::{Actor, ApprovalRequest, Call, ErrorKind, Failure, Outcome, Stage};
pub use crate::error::Error;
