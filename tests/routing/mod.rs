//! Choosing a skill, measuring the choice, and the instruction skills that ship.

mod capture;
mod embeddings;
mod eval;
mod examples;
mod route;

use std::fs;

use crate::harness::{Project, repository};

/// A project with copies of these folders of the repository's `skills/`.
fn shipped(names: &[&str]) -> Project {
    let project = Project::new();
    for name in names {
        let files = walkdir::WalkDir::new(repository().join("skills").join(name)).max_depth(2);
        for file in files.into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file()) {
            let relative = file.path().strip_prefix(repository()).unwrap();
            project.write(relative.to_str().unwrap(), fs::read(file.path()).unwrap());
        }
    }
    project
}

fn instruction_skills() -> Project {
    shipped(&["release-readiness", "build-diagnostics", "incident-notice"])
}

fn draft(project: &Project, name: &str, description: &str, rest: &str) {
    let manifest = format!("name: {name}\ndescription: {description}\n{rest}");
    project.write(&format!("skills/{name}/manifest.yaml"), manifest);
}
