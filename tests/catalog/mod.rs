//! Finding and reading skills and the configuration.

mod check;
mod discovery;
mod files;
mod toolsets;
