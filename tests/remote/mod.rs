//! Handlers that are services, secrets from elsewhere than the environment, and sign-in.

mod credentials;
mod external;
mod http;
mod mcp;
pub mod service;
mod sign_in;

use crate::harness::Project;

impl Project {
    /// Adds a skill with no handler's file in `skills/NAME`.
    pub fn remote(&self, name: &str, rest: &str) -> &Self {
        self.write(
            &format!("skills/{name}/manifest.yaml"),
            format!("name: {name}\ndescription: Asks a service.\n{rest}"),
        )
    }
}
