//! Something wrong in a file that a person wrote.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::Error;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Problem {
    pub severity: Severity,
    pub file: PathBuf,
    /// Counts from 1.
    pub line: Option<usize>,
    /// What is wrong, and what to do about it.
    pub message: String,
    #[serde(skip)]
    pub skipped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Error,
    Warning,
}

impl Problem {
    pub fn error(file: &Path, line: Option<usize>, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            file: file.to_owned(),
            line,
            message: message.into(),
            skipped: false,
        }
    }

    pub fn warning(file: &Path, line: Option<usize>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(file, line, message) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// A bare SKILL.md comes from someone else's collection, so its fault only skips it.
    pub fn into_skip(self) -> Self {
        Self {
            skipped: true,
            ..Self::warning(&self.file, self.line, format!("skipped: {}", self.message))
        }
    }

    /// One error that lists all of `problems`, a line each.
    pub fn into_error(problems: impl IntoIterator<Item = Problem>) -> Error {
        let lines: Vec<_> = problems.into_iter().map(|problem| problem.to_string()).collect();
        Error::Invalid(lines.join("\n"))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)
    }
}
