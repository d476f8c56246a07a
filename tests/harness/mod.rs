//! Temporary projects, driven through the library or the real binary.

mod cli;
mod mock;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use skillhost::{Builder, Call, ErrorKind, Failure, Host, Outcome};

pub use self::cli::Ran;
pub use self::mock::Mock;

/// A folder with `skills/`, `skillhost.yaml` and a store of its own.
pub struct Project {
    folder: tempfile::TempDir,
    environment: Vec<(String, String)>,
}

impl Project {
    pub fn new() -> Self {
        // Every test then also shows that spaces and other scripts in a path do no harm.
        let folder = tempfile::Builder::new().prefix("skill 项目 ").tempdir().unwrap();
        let project = Self { folder, environment: Vec::new() };
        project.config("");
        project
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root().join(relative)
    }

    pub fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Replaces skillhost.yaml.
    pub fn config(&self, yaml: &str) -> &Self {
        self.write("skillhost.yaml", yaml)
    }

    /// Sets a variable for the hosts and commands made from now on.
    pub fn env(&mut self, name: &str, value: &str) -> &mut Self {
        self.environment.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Adds a skill in `skills/NAME`.
    pub fn skill(&self, manifest: &str, wasm: impl AsRef<[u8]>) -> &Self {
        let parsed: serde_yaml::Value = serde_yaml::from_str(manifest).unwrap();
        let folder = format!("skills/{}", parsed["name"].as_str().unwrap());
        self.write(&format!("{folder}/manifest.yaml"), manifest);
        self.write(&format!("{folder}/handler.wasm"), wasm)
    }

    /// Adds a probe in `skills/NAME`. `rest` is its manifest, less the name and description.
    pub fn probe(&self, name: &str, rest: &str) -> &Self {
        self.probe_in(&format!("skills/{name}"), name, rest)
    }

    pub fn probe_in(&self, folder: &str, name: &str, rest: &str) -> &Self {
        let manifest = format!("name: {name}\ndescription: Does what its steps say.\n{rest}");
        self.write(&format!("{folder}/manifest.yaml"), manifest);
        self.write(&format!("{folder}/handler.wasm"), probe_wasm(name))
    }

    /// Adds an instruction skill whose `steps.py` does what its arguments say, as a probe would.
    pub fn scripted_in(&mut self, folder: &str, name: &str) -> &mut Self {
        let skill = format!("---\nname: {name}\ndescription: Has scripts.\n---\nRun steps.py.");
        self.write(&format!("{folder}/SKILL.md"), skill).write(&format!("{folder}/steps.py"), "[]");
        self.write("runners/python.wasm", include_bytes!("../guests/runner.wasm"));
        let runners = self.path("runners");
        self.env("SKILLHOST_RUNNERS", runners.to_str().unwrap())
    }

    /// Copies in the manifest and handler of a skill that the repository ships.
    pub fn shipped(&self, name: &str) -> &Self {
        for file in ["manifest.yaml", "handler.wasm"].map(|file| format!("skills/{name}/{file}")) {
            self.write(&file, fs::read(repository().join(&file)).unwrap());
        }
        self
    }

    pub fn builder(&self) -> Builder {
        let builder = Host::builder().config(self.path("skillhost.yaml")).cache(shared_cache());
        self.environment.iter().fold(builder, |builder, (name, value)| builder.env(name, value))
    }

    pub async fn host(&self) -> Host {
        self.builder().build().await.unwrap()
    }

    /// A host that grants each skill what it declares.
    pub async fn trusting_host(&self) -> Host {
        self.builder().trust(true).build().await.unwrap()
    }

    /// Whether any file of the store holds `text`.
    pub fn store_holds(&self, text: &str) -> bool {
        let entries =
            walkdir::WalkDir::new(self.path(".skillhost")).into_iter().map(Result::unwrap);
        entries.filter(|entry| entry.file_type().is_file()).any(|entry| {
            let bytes = fs::read(entry.path()).unwrap_or_default();
            memchr::memmem::find(&bytes, text.as_bytes()).is_some()
        })
    }
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Tests share compiled handlers, within a run and between runs.
pub fn shared_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

/// The probe, built for `name`. Each new name costs a compilation, so reuse the same few.
pub fn probe_wasm(name: &str) -> Vec<u8> {
    let mut wasm = include_bytes!("../guests/probe.wasm").to_vec();
    let at = memchr::memmem::find(&wasm, b"PROBE_NAME_MARKER").unwrap();
    wasm[at..at + 64].copy_from_slice(format!("{name:64}").as_bytes());
    wasm
}

/// A call that has the probe `name` take these steps.
pub fn steps(name: &str, steps: Value) -> Call {
    Call::new(name, json!({"steps": steps}))
}

/// The arguments that have `steps.py` take these steps.
pub fn script_steps(steps: impl IntoIterator<Item = Value>) -> Value {
    let steps = Vec::from_iter(steps.into_iter().map(|step| step.to_string()));
    json!({"run_script": "steps.py", "script_args": steps})
}

/// Assertions that show the whole outcome when they fail.
pub trait Expect {
    fn succeeds(self) -> Value;
    fn fails_with(self, kind: ErrorKind) -> Failure;
}

impl Expect for Outcome {
    #[track_caller]
    fn succeeds(self) -> Value {
        assert!(self.result.is_ok(), "{self:#?}");
        self.result.unwrap()
    }

    #[track_caller]
    fn fails_with(self, kind: ErrorKind) -> Failure {
        assert_eq!(self.result.as_ref().err().map(|failure| failure.kind), Some(kind), "{self:#?}");
        self.result.unwrap_err()
    }
}

#[track_caller]
pub fn assert_contains(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "expected {part:?} in:\n{}", text.as_ref());
}

/// Waits until `condition` holds. The bound is only there so that a broken test ends.
pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition().await {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
