//! Finds the handlers that run scripts, and has each made at its first need.
//!
//! A process of its own makes one, as `skillhost build` does, so a toolchain's faults stay out of
//! the host. It goes on to the end even if every caller leaves.

use std::collections::{BTreeMap, HashMap};
use std::env::split_paths;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{fs, io};

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;

use crate::bundle::{Digest, MAX_FILE_BYTES};
use crate::call::{ErrorKind, Failure};
use crate::catalog::read_file;
use crate::installation::{self, Installation};
use crate::scripts::Runner;
use crate::{parts, sdk, text};

/// Names a folder of runners that were made elsewhere, for a machine with no toolchain.
const GIVEN: &str = "SKILLHOST_RUNNERS";

/// What scripts need of the machine.
pub(crate) struct Premises {
    pub cache: PathBuf,
    /// The `skillhost` command.
    pub command: PathBuf,
    /// For the toolchains, without the host's secrets.
    pub environment: HashMap<String, String>,
}

type Finding = Shared<BoxFuture<'static, Result<Digest, Failure>>>;

pub(crate) struct Runners {
    pub(super) premises: Arc<Premises>,
    found: Mutex<BTreeMap<Runner, Finding>>,
}

/// Where this version of the program keeps a runner.
pub(crate) fn runner_file(cache: &Path, runner: Runner) -> PathBuf {
    cache.join("runners").join(&sdk::RUNNERS.hex()[..16]).join(file_name(runner))
}

fn file_name(runner: Runner) -> String {
    format!("{}.wasm", runner.as_str())
}

impl Runners {
    pub(super) fn new(premises: Premises) -> Self {
        Self { premises: Arc::new(premises), found: Mutex::default() }
    }

    /// Why a runner is not here and cannot be made, if that shows without trying.
    pub fn obstacle(&self, runner: Runner) -> Option<String> {
        let Premises { environment, .. } = &*self.premises;
        let file = self.premises.file(runner);
        if file.exists() {
            return None;
        }
        if environment.contains_key(GIVEN) {
            return Some(format!("{GIVEN} has no {}", file_name(runner)));
        }
        let toolchain = self.premises.toolchain(runner);
        let missing = toolchain.iter().find(|it| self.premises.locate(it).is_none())?;
        Some(format!("its runner is not made yet, and `{}` is not on the PATH", missing.display()))
    }

    /// The digest of its handler. All who wait share one attempt, and its failure.
    pub(super) async fn find(&self, runner: Runner) -> Result<Digest, Failure> {
        let finding = {
            let mut found = self.found.lock();
            found.retain(|_, it| it.clone().now_or_never().is_none_or(|ended| ended.is_ok()));
            let start = || {
                let premises = self.premises.clone();
                let task = tokio::task::spawn_blocking(move || premises.find(runner));
                task.map(move |it| it.unwrap_or_else(|error| Err(absent(runner, error)))).boxed()
            };
            found.entry(runner).or_insert_with(|| start().shared()).clone()
        };
        finding.await
    }

    /// Its handler, or one of that handler's parts.
    pub(super) async fn read(&self, runner: Runner, digest: Digest) -> Result<Bytes, Failure> {
        let handler = self.premises.file(runner);
        let read = tokio::task::spawn_blocking(move || {
            let files = [parts::folder(&handler).join(digest.hex()), handler];
            let mut read = files.iter().filter_map(|file| read_file(file, MAX_FILE_BYTES).ok());
            read.find(|bytes| Digest::of(bytes) == digest)
        });
        read.await.ok().flatten().ok_or_else(|| {
            self.found.lock().remove(&runner);
            if !self.premises.environment.contains_key(GIVEN) {
                _ = fs::remove_file(self.premises.file(runner));
            }
            absent(runner, "its files are damaged or have changed. Try again")
        })
    }
}

impl Premises {
    fn file(&self, runner: Runner) -> PathBuf {
        match self.environment.get(GIVEN) {
            Some(folder) => Path::new(folder).join(file_name(runner)),
            None => runner_file(&self.cache, runner),
        }
    }

    /// The programs that making it takes.
    fn toolchain(&self, runner: Runner) -> Vec<PathBuf> {
        let installation = self.locate(&self.command).and_then(|it| Installation::around(&it));
        let python = installation::python(installation.as_ref());
        match runner {
            Runner::JavaScript => vec!["node".into(), "npm".into()],
            _ if installation.is_some() => vec![python],
            Runner::Python => vec!["componentize-py".into(), python],
            Runner::PythonWithPydantic => vec!["componentize-py".into(), python, "cargo".into()],
        }
    }

    /// `program` is a name on the PATH, or an absolute path.
    fn locate(&self, program: &Path) -> Option<PathBuf> {
        let path = self.environment.get("PATH").map_or("", String::as_str);
        split_paths(path).map(|folder| folder.join(program)).find(|it| it.is_file())
    }

    fn find(&self, runner: Runner) -> Result<Digest, Failure> {
        let file = self.file(runner);
        let why = match self.environment.contains_key(GIVEN) {
            true => format!("{GIVEN} has no {}", file_name(runner)),
            false => {
                if !file.exists() {
                    self.make(runner)?;
                }
                "the `skillhost` command is not of this program's version".to_owned()
            }
        };
        read_file(&file, MAX_FILE_BYTES).map(Digest::of).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => absent(runner, why),
            _ => absent(runner, error),
        })
    }

    fn make(&self, runner: Runner) -> Result<(), Failure> {
        tracing::info!("making the {} runner for scripts, once for this machine", runner.as_str());
        let mut command = Command::new(&self.command);
        command.args(["make-runner", runner.as_str()]).stdin(Stdio::null());
        command.env_clear().envs(&self.environment).env("SKILLHOST_CACHE", &self.cache);
        let output = command.output().map_err(|error| {
            absent(runner, format!("the `skillhost` command makes it, and did not start: {error}"))
        })?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let last = said.rsplit_once("error: ").map_or(&*said, |(_, last)| last);
        let detail = &said[said.ceil_char_boundary(said.len().saturating_sub(8 << 10))..];
        Err(absent(runner, text::one_line(last, 600)).with_detail(detail))
    }
}

fn absent(runner: Runner, why: impl std::fmt::Display) -> Failure {
    let message = format!("This host has no {} runner for scripts: {why}", runner.as_str());
    Failure::new(ErrorKind::Unavailable, message)
}
