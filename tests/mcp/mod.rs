//! The Model Context Protocol.

mod approval;
mod client;
mod instructions;
mod tools;
