//! `new`, `build` and `test`.

mod cases;
mod external;
mod foreign;
mod new;

use std::fs;

use crate::harness::{Project, repository};

impl Project {
    /// Copies in a shipped skill's own files, without what a build leaves beside them.
    fn shipped_source(&self, name: &str) -> &Self {
        let built = ["node_modules", "skillhost-sdk", "target", "__pycache__"];
        let walk = walkdir::WalkDir::new(repository().join("skills").join(name)).into_iter();
        for entry in walk.filter_entry(|entry| !built.iter().any(|it| entry.file_name() == *it)) {
            let path = entry.unwrap().into_path();
            if path.is_file() {
                let relative = path.strip_prefix(repository()).unwrap().to_str().unwrap();
                self.write(relative, fs::read(&path).unwrap());
            }
        }
        self
    }

    pub fn edit(&self, file: &str, from: &str, to: &str) -> &Self {
        let text = self.read(file);
        assert!(text.contains(from), "{file} has no {from:?}");
        self.write(file, text.replace(from, to))
    }
}
