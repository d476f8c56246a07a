//! What a skill declares, and whether the host grants it.

mod given;
mod grant;
mod origin;
mod variable;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::given::Grant;
pub(crate) use self::grant::{Denial, Surroundings};
pub(crate) use self::origin::{Network, Origin, OriginPattern, Reach, is_this_machine};
pub(crate) use self::variable::{Variable, expand};
use crate::manifest::Name;
use crate::yaml::Either;

/// What a skill may touch. It gets nothing that is not listed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `network` and `filesystem`")]
pub(crate) struct Permissions {
    /// A list of origins, or `true` for any public address.
    pub network: Destinations,
    pub filesystem: Vec<Folder>,
    /// Variables whose real values the handler sees.
    pub environment: Vec<Variable>,
    /// Variables that hold a placeholder, which the host swaps for the real value in requests.
    pub secrets: Vec<SecretUse>,
    /// The skills that this one may call.
    pub skills: Vec<Name>,
    /// Durable key-value storage.
    pub state: bool,
}

impl Permissions {
    /// Whether a call can leave something changed, itself or through another skill.
    pub fn can_change_things(&self) -> bool {
        self.uses_network() || self.writes_files() || self.state || !self.skills.is_empty()
    }

    pub fn uses_network(&self) -> bool {
        self.network.any_public || !self.network.origins.is_empty()
    }

    pub fn writes_files(&self) -> bool {
        self.filesystem.iter().any(|folder| folder.writable)
    }

    /// One line for each thing that is declared.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        lines.extend(self.network.any_public.then(|| "network: any public address".to_owned()));
        lines.extend(self.network.origins.iter().map(|origin| format!("network: {origin}")));
        lines.extend(self.filesystem.iter().map(|folder| {
            format!("{}: {}", if folder.writable { "write" } else { "read" }, folder.path)
        }));
        lines.extend(self.environment.iter().map(|name| format!("environment: {name}")));
        for SecretUse { name, origins } in &self.secrets {
            lines.extend(origins.iter().map(|origin| format!("secret: {name} for {origin}")));
        }
        lines.extend(self.skills.iter().map(|name| format!("skill: {name}")));
        lines.extend(self.state.then(|| "state".to_owned()));
        lines
    }

    /// The lines that `other`, taken as a grant, would not cover.
    pub fn beyond(&self, other: &Self) -> Vec<String> {
        match self.grant(&[other], &AsWritten) {
            Err(Denial::Missing(missing)) => missing.lines(),
            Ok(_) | Err(Denial::Unresolved(_)) => Vec::new(),
        }
    }

    /// Contradictions, each with the key that it is under.
    pub fn faults(&self) -> Vec<(&'static str, String)> {
        let mut faults = Vec::new();
        for (index, SecretUse { name, origins }) in self.secrets.iter().enumerate() {
            if self.environment.contains(name) {
                let message = format!("`{name}` is also a secret; list it under `secrets` only");
                faults.push(("environment", message));
            }
            if origins.is_empty() {
                faults.push(("secrets", format!("`{name}` needs the origins that it is `for`")));
            }
            if self.secrets[..index].iter().any(|earlier| earlier.name == *name) {
                faults.push(("secrets", format!("`{name}` is listed twice; merge its origins")));
            }
        }
        faults
    }
}

/// Leaves variables and paths unresolved, since each host resolves them in its own way.
struct AsWritten;

impl Surroundings for AsWritten {
    fn variable(&self, name: &Variable) -> Result<String, String> {
        Ok(format!("${{{name}}}"))
    }

    /// `data/../etc` is not below `data`, so such a path matches only itself.
    fn locate(&self, path: &str) -> PathBuf {
        if path.contains("..") { path.replace(['/', '\\'], "\0").into() } else { path.into() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "WrittenDestinations", into = "WrittenDestinations")]
pub(crate) struct Destinations {
    pub any_public: bool,
    pub origins: Vec<OriginPattern>,
}

type WrittenDestinations = Either<bool, Vec<OriginPattern>>;

impl From<WrittenDestinations> for Destinations {
    fn from(written: WrittenDestinations) -> Self {
        match written {
            Either::Short(any_public) => Self { any_public, origins: Vec::new() },
            Either::Long(origins) => Self { any_public: false, origins },
        }
    }
}

impl From<Destinations> for WrittenDestinations {
    fn from(Destinations { any_public, origins }: Destinations) -> Self {
        if any_public { Self::Short(true) } else { Self::Long(origins) }
    }
}

/// A folder that the handler sees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "FolderKeys", into = "FolderKeys")]
pub(crate) struct Folder {
    pub path: String,
    pub writable: bool,
    pub seen_as: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`read: PATH` or `write: PATH`")]
struct FolderKeys {
    /// A folder to read. A relative path starts from the folder of skillhost.yaml.
    #[serde(skip_serializing_if = "Option::is_none")]
    read: Option<String>,
    /// A folder to read and write.
    #[serde(skip_serializing_if = "Option::is_none")]
    write: Option<String>,
    /// Where the handler sees it. Defaults to the path as it is written.
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    seen_as: Option<String>,
}

impl TryFrom<FolderKeys> for Folder {
    type Error = &'static str;

    fn try_from(FolderKeys { read, write, seen_as }: FolderKeys) -> Result<Self, Self::Error> {
        let writable = write.is_some();
        match read.xor(write) {
            Some(path) if path.starts_with('~') => Err("`~` is not expanded; write `${HOME}`"),
            Some(path) if !path.is_empty() => Ok(Self { path, writable, seen_as }),
            _ => Err("give one of `read: PATH` and `write: PATH`"),
        }
    }
}

impl From<Folder> for FolderKeys {
    fn from(Folder { path, writable, seen_as }: Folder) -> Self {
        let (read, write) = if writable { (None, Some(path)) } else { (Some(path), None) };
        Self { read, write, seen_as }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`name` and `for`")]
pub(crate) struct SecretUse {
    /// The variable in the host's environment that holds the real value.
    pub name: Variable,
    /// The only origins that get the real value.
    #[serde(rename = "for")]
    pub origins: Vec<OriginPattern>,
}

/// A granted folder.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mount {
    /// Absolute, and free of links.
    pub host: PathBuf,
    pub guest: String,
    pub writable: bool,
}
