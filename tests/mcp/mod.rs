//! The Model Context Protocol.

mod approval;
mod client;
pub mod external;
mod http;
mod instructions;
mod tools;
