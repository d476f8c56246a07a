//! Real toolchains. `.ci/toolchains.sh` installs them.

mod behaviours;
mod builds;
mod conformance;
mod faults;
mod javascript;
mod packages;
mod python_tools;
mod templates;
mod tutorial;

use std::path::Path;

use crate::harness::{Project, Ran};

/// Rust guests share a target folder, so that their dependencies are built once.
fn project() -> Project {
    let mut project = Project::new();
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests");
    project.env("CARGO_TARGET_DIR", shared.to_str().unwrap());
    project
}

impl Project {
    /// Builds `skills/NAME`, and sees that the handler tells nothing of where that was.
    #[track_caller]
    fn build(&self, name: &str) -> Ran {
        let ran = self.cli(["build", &format!("skills/{name}")]).ok();
        let wasm = std::fs::read(self.path(&format!("skills/{name}/handler.wasm"))).unwrap();
        let holds = |text: &str| memchr::memmem::find(&wasm, text.as_bytes()).is_some();
        assert!(!holds(self.root().to_str().unwrap()) && !holds(env!("CARGO_TARGET_TMPDIR")));
        // The interpreters name the machines that they were built on.
        if self.path(&format!("skills/{name}/Cargo.toml")).exists() {
            assert!(!holds("registry/src"));
        }
        ran
    }
}
