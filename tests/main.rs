//! The one integration test binary: linking wasmtime once is slow enough.
//!
//! Tests in a module named `external` need another toolchain or a server. They are ignored by
//! default, and `.ci/run` runs them.

mod harness;

mod agents;
mod authoring;
mod calls;
mod catalog;
mod content;
mod fleet;
mod http;
mod layers;
mod locks;
mod mcp;
mod messages;
#[cfg(target_os = "linux")]
mod model;
#[cfg(target_os = "linux")]
mod pairs;
mod policy;
mod released;
mod remote;
mod rollouts;
mod routing;
mod sandbox;
mod scripts;
mod stored;
mod vendors;
mod wire;
