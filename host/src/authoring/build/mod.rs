//! `build`: from a skill's source to its handler, with the language's own toolchain.

mod go;
mod install;
mod python;
mod rust;
mod scripts;
mod tool;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub(crate) use self::python::snapshot;
pub(crate) use self::scripts::{fetch_packages, make_runner};
use self::tool::Tool;
use super::language::{Language, SDK_FOLDER};
use super::source::{Source, Stamp, ToolsStamp, handler_in};
use super::tools::{self, Tools};
use crate::catalog::Skill;
use crate::error::Error;

const GET_NODE: &str = "Install Node.js 20 or later, with npm, from https://nodejs.org/";

/// Builds the handler, and returns its path and size. `show` gets each line that the tools print.
///
/// The old handler stays in place until the new one is whole.
pub(crate) async fn build(skill: &Skill, show: &dyn Fn(&str)) -> Result<(PathBuf, usize)> {
    let folder = skill.folder.as_deref().context("a stored version has no source")?;
    let language = Language::of(folder).ok_or_else(|| {
        Error::Invalid(format!(
            "{} has no source to build: no Cargo.toml, go.mod, handler.py, handler.ts, handler.js \
             or handler.c",
            folder.display()
        ))
    })?;
    let handler = handler_in(folder, skill);
    let read_source = || Source::read(folder, &handler).context("cannot read the source");
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let job = Job {
        name: skill.name(),
        folder: std::path::absolute(folder)?,
        source: read_source()?,
        output: scratch.path().join("handler.wasm"),
        show,
    };

    language.install_sdk(folder).with_context(|| format!("cannot write {SDK_FOLDER}"))?;
    let mut report = python::Report::default();
    match language {
        Language::Rust => rust::build(&job).await?,
        Language::Python => report = python::build(&job).await?,
        Language::Js | Language::Ts => report.tools = javascript(&job).await?,
        Language::Go => go::build(&job).await?,
        Language::C => c(&job).await?,
    }

    let mut wasm = fs::read(&job.output).context("the toolchain left no handler")?;
    let tools = report.tools.as_deref().map(Tools::from_json).transpose()?;
    wasm.extend(tools.iter().flat_map(ToolsStamp::bytes_for));
    wasm.extend(Stamp::new(&job.source.with_locks_of(read_source()?), language).to_bytes());
    install::install(&handler, &wasm, &report.parts)
        .with_context(|| format!("cannot write {}", handler.display()))?;
    if matches!(language, Language::Python | Language::Js | Language::Ts) {
        tools::record(folder, tools.as_ref())?;
    }
    Ok((handler, wasm.len()))
}

/// One build. Tools run in `folder`, and leave the handler at `output`.
struct Job<'a> {
    name: &'a str,
    folder: PathBuf,
    source: Source,
    output: PathBuf,
    show: &'a dyn Fn(&str),
}

/// Returns the tools that the source describes, as JSON.
async fn javascript(job: &Job<'_>) -> Result<Option<String>> {
    if !job.folder.join("package.json").exists() {
        bail!(
            r#"there is no package.json; write {{"dependencies": {{"skillhost": "file:{SDK_FOLDER}"}}}}"#
        );
    }
    (job.show)("Installing the packages in package.json");
    // No package's native build could go into a handler, so none gets to run a script.
    let flags = ["--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
    Tool::new(job, "npm", GET_NODE).arg("install").args(flags).run().await?;
    let script = Tool::new(job, "node", GET_NODE).arg(format!("{SDK_FOLDER}/build.js"));
    script.arg(job.name).arg(&job.output).run().await?;
    let tools = job.output.with_file_name("tools.json");
    Ok(tools.exists().then(|| fs::read_to_string(tools)).transpose()?)
}

async fn c(job: &Job<'_>) -> Result<()> {
    const GET_C: &str = "Install a C compiler for WASI: Zig from https://ziglang.org/download/, \
        or the WASI SDK with WASI_SDK_PATH set, or on Debian: apt install clang lld wasi-libc \
        libclang-rt-dev-wasm32";
    // With the stack first, an overflow traps rather than overwrite the data. Zig always has it so.
    const STACK_FIRST: &str = "-Wl,--stack-first";

    let compiler = if let Some(sdk) = std::env::var_os("WASI_SDK_PATH") {
        Tool::new(job, Path::new(&sdk).join("bin/clang"), GET_C).arg(STACK_FIRST)
    } else if Tool::new(job, "zig", GET_C).arg("version").probe().await.is_ok() {
        Tool::new(job, "zig", GET_C).args(["cc", "--target=wasm32-wasi"])
    } else {
        let clang = || Tool::new(job, "clang", GET_C).arg("--target=wasm32-wasi");
        // Most installations of clang know the target, but lack its libraries or its linker.
        let empty_program = ["-xc", "/dev/null", "-Wl,--allow-undefined", "-o"];
        if clang().args(empty_program).arg(&job.output).probe().await?.is_none() {
            bail!("`clang` cannot link for WASI. {GET_C}");
        }
        clang().arg(STACK_FIRST)
    };
    let sources = job.source.files.keys().filter(|file| file.ends_with(".c"));
    compiler
        .args(["-O2", "-Wall", "-s", "-Wl,-z,stack-size=1048576", "-I", SDK_FOLDER])
        .args(["skillhost.c", "services.c"].map(|file| format!("{SDK_FOLDER}/{file}")))
        .args(sources.map(|file| format!("./{file}")))
        .arg("-o")
        .arg(&job.output)
        .run()
        .await
}
