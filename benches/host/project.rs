//! A folder of skills to measure, with a store on the same disk as the build.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use skillhost::Host;

pub const TEXT: &str = "The quick brown fox jumps over the lazy dog";
pub const VOWELS: u8 = 11;

/// Every small skill has its arguments and its result checked.
pub const PARAMETERS: &str =
    "parameters: {type: object, properties: {text: {type: string}}, required: [text]}";
pub const RETURNS: &str =
    "returns: {type: object, properties: {count: {type: integer}}, required: [count]}";

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new() -> Result<Self> {
        let project = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?);
        project
            .write("skillhost.yaml", "grants: {'*': {state: true, filesystem: [write: out]}}")?;
        Ok(project)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(fs::write(path, bytes)?)
    }

    pub fn skill(&self, name: &str, rest: &str, wasm: &[u8]) -> Result<()> {
        self.skill_in(&format!("skills/{name}"), name, rest, wasm)
    }

    pub fn skill_in(&self, folder: &str, name: &str, rest: &str, wasm: &[u8]) -> Result<()> {
        let manifest = format!("name: {name}\ndescription: Counts the vowels in a text.\n{rest}");
        self.write(&format!("{folder}/manifest.yaml"), manifest)?;
        self.write(&format!("{folder}/handler.wasm"), wasm)
    }

    /// The small Rust skill, with `more` in its manifest.
    pub fn small(&self, name: &str, more: &str) -> Result<()> {
        self.skill(name, &format!("{PARAMETERS}\n{RETURNS}\n{more}"), &small(name))
    }

    /// A guest that does what its arguments say.
    pub fn probe(&self, name: &str, rest: &str) -> Result<()> {
        let probe = include_bytes!("../../tests/guests/probe.wasm");
        self.skill(name, rest, &renamed(probe, "PROBE_NAME_MARKER", &format!("{name:64}")))
    }

    pub async fn host(&self) -> Result<Host> {
        Ok(Host::builder().config(self.path("skillhost.yaml")).cache(cache()).build().await?)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_skillhost"));
        command.args(args).current_dir(self.0.path()).env("SKILLHOST_CACHE", cache());
        command.stdin(Stdio::null());
        command
    }

    pub fn run(&self, args: &[&str]) -> Result<()> {
        let output = self.command(args).output()?;
        ensure!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }
}

pub fn small(name: &str) -> Vec<u8> {
    let wasm = include_bytes!("../../tests/guests/vowels.wasm");
    renamed(wasm, "VOWELS_NAME_MARKER", &format!("{name:32}"))
}

pub fn arguments() -> Value {
    json!({"text": TEXT})
}

fn renamed(wasm: &[u8], marker: &str, padded: &str) -> Vec<u8> {
    let at = memchr::memmem::find(wasm, marker.as_bytes()).expect("the guest has the marker");
    [&wasm[..at], padded.as_bytes(), &wasm[at + padded.len()..]].concat()
}

fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}
