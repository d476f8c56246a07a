//! The Model Context Protocol.

mod approval;
pub mod client;
pub mod external;
mod http;
mod instructions;
mod server;
mod tools;
