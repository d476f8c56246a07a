//! Replicas on Postgres, and skills in registries.

mod external;
mod hosted;
pub mod postgres;
mod pulling;

use crate::harness::Project;

/// A project that sees none of the Docker credentials of whoever runs the tests.
fn logged_out() -> Project {
    let mut project = Project::new();
    let folder = project.path("docker");
    project.env("DOCKER_CONFIG", folder.to_str().unwrap()).env("NO_PROXY", "127.0.0.1");
    project
}
