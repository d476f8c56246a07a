//! What docs/javascript.md promises. The skills are in `../../javascript`.

mod packages;
mod platform;
mod tools;

use std::fs;

use super::project;
use crate::harness::{Project, repository};

impl Project {
    /// Copies the files of the fixture `name` into `folder`.
    fn javascript_fixture(&self, name: &str, folder: &str) -> &Self {
        let fixture = repository().join("tests/authoring/javascript").join(name);
        for entry in walkdir::WalkDir::new(&fixture) {
            let path = entry.unwrap().into_path();
            if path.is_file() {
                let relative = path.strip_prefix(&fixture).unwrap().display();
                self.write(&format!("{folder}/{relative}"), fs::read(&path).unwrap());
            }
        }
        self
    }
}

/// A project with the fixture as its skill `name`, which has these lines among its dependencies.
fn start(fixture: &str, name: &str, dependencies: &str) -> Project {
    let project = project();
    project.cli(["new", name, "--lang", "ts"]).ok();
    let own = r#""skillhost":"#;
    project.edit(&format!("skills/{name}/package.json"), own, &format!("{dependencies}{own}"));
    project.javascript_fixture(fixture, &format!("skills/{name}"));
    project
}
