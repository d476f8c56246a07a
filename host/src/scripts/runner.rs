//! The handlers that run scripts.

/// A handler that runs the scripts of every skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Runner {
    Python,
    /// Apart, because making it may take a Rust toolchain.
    PythonWithPydantic,
    JavaScript,
}

impl Runner {
    pub const ALL: [Self; 3] = [Self::Python, Self::PythonWithPydantic, Self::JavaScript];
    /// What each gives as its handler's name.
    pub const HANDLER_NAME: &str = "script-runner";

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::PythonWithPydantic => "python-pydantic",
            Self::JavaScript => "javascript",
        }
    }
}
