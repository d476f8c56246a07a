//! A Python handler: the SDK's `build.py` makes it, and calls back for each snapshot.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;

use super::tool::Tool;
use super::{Job, SDK_FOLDER};
use crate::bundle::MAX_FILE_BYTES;
use crate::call::Failure;
use crate::catalog::read_file;
use crate::installation::{self, Installation};
use crate::sandbox::{Keep, Sandbox, Script};

/// What `build.py` says of the handler that it made.
#[derive(Default, Deserialize)]
pub(super) struct Report {
    /// Each is named by its digest.
    pub parts: Vec<PathBuf>,
    /// The tools that the source defines, as JSON.
    pub tools: Option<String>,
}

/// Python, set up to run the SDK's builder, and the version of componentize-py.
pub(super) async fn toolchain<'j>(job: &Job<'j>) -> Result<(Tool<'j>, String)> {
    const GET_PYTHON: &str = "Install Python 3.11 or later from https://www.python.org/downloads/";

    let installation = Installation::current();
    let builder = match &installation {
        Some(installation) => installation.componentize_py.clone(),
        None => componentize_py(job).await?,
    };
    let program = installation::python(installation.as_ref());
    let python = || Tool::new(job, &program, GET_PYTHON);
    if python().args(["-I", "-c", "import tomllib"]).probe().await?.is_none() {
        bail!("`{}` is too old. {GET_PYTHON}", program.display());
    }
    let prebuilt = installation.map(|it| it.prebuilt).unwrap_or_default();
    Ok((
        python().env("SKILLHOST", env::current_exe()?).env("SKILLHOST_PREBUILT", prebuilt),
        builder,
    ))
}

async fn componentize_py(job: &Job<'_>) -> Result<String> {
    const GET_BUILDER: &str = "Install it with: pip install 'componentize-py==0.25.*'";

    let version = Tool::new(job, "componentize-py", GET_BUILDER).arg("--version").probe().await?;
    let version = version.with_context(|| format!("`componentize-py` fails. {GET_BUILDER}"))?;
    Ok(version.trim().to_owned())
}

pub(super) async fn build(job: &Job<'_>) -> Result<Report> {
    let (python, builder) = toolchain(job).await?;
    // For work on the SDK itself, which would otherwise need a new binary for each edit.
    let sdk = env::var_os("SKILLHOST_PYTHON_SDK").unwrap_or_else(|| SDK_FOLDER.into());
    let script = python.arg(Path::new(&sdk).join("build.py"));
    let script = script.arg(job.name).arg(&job.output).arg(builder);
    script.args(job.source.files.keys()).run().await?;
    let report = fs::read(job.output.with_extension("json")).context("build.py left no report")?;
    Ok(serde_json::from_slice(&report)?)
}

#[derive(Deserialize)]
struct Request {
    runtime: PathBuf,
    archives: Vec<(String, PathBuf)>,
    code: String,
    /// Nanoseconds since the Unix epoch.
    moment: u64,
    keep: Option<Output>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Output {
    Runtime(PathBuf),
    Handler(PathBuf),
}

/// Does what `builder/sandbox.py` asks for on stdin, and prints what the guest printed.
pub(crate) async fn snapshot(sandbox: &Sandbox) -> Result<()> {
    let Request { runtime, archives, code, moment, keep } =
        serde_json::from_reader(io::stdin().lock())?;
    let read = |file: &Path| {
        read_file(file, MAX_FILE_BYTES).with_context(|| format!("cannot read {}", file.display()))
    };
    let archives = archives.into_iter().map(|(path, file)| Ok((path, read(&file)?)));
    let (keep, output) = keep
        .map(|output| match output {
            Output::Runtime(file) => (Keep::Runtime, file),
            Output::Handler(file) => (Keep::Handler, file),
        })
        .unzip();
    let script = Script {
        runtime: read(&runtime)?,
        archives: archives.collect::<Result<_>>()?,
        code,
        moment: Duration::from_nanos(moment),
        keep,
    };
    let snapshot =
        sandbox.snapshot(script).await.map_err(|Failure { message, detail, .. }| {
            anyhow!("{message}\n{}", detail.unwrap_or_default())
        })?;
    if let Some((output, kept)) = output.zip(snapshot.kept) {
        fs::write(&output, kept).with_context(|| format!("cannot write {}", output.display()))?;
    }
    let mut stdout = io::stdout();
    Ok(stdout.write_all(&snapshot.stdout).and_then(|()| stdout.flush())?)
}
