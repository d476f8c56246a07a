//! Builds with Cargo.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::Job;
use super::tool::Tool;

const TARGET: &str = "wasm32-wasip2";
const GET_RUST: &str =
    "Install Rust from https://rustup.rs/, then run: rustup target add wasm32-wasip2";

pub(super) async fn build(job: &Job<'_>) -> Result<()> {
    let ask = ["--print", "target-libdir", "--target", TARGET];
    let libraries = Tool::new(job, "rustc", GET_RUST).args(ask).probe().await?;
    if !libraries.is_some_and(|folder| Path::new(folder.trim()).exists()) {
        bail!("Rust cannot build for WebAssembly yet. Run: rustup target add {TARGET}");
    }
    // The registry's folder has to exist before its path can be hidden.
    Tool::new(job, "cargo", GET_RUST).args(["fetch", "--target", TARGET]).run().await?;

    let target_folder = match env::var_os("CARGO_TARGET_DIR") {
        Some(shared) => std::path::absolute(shared)?,
        None => job.folder.join("target"),
    };
    let messages = Tool::new(job, "cargo", GET_RUST)
        .args(["rustc", "--release", "--target", TARGET])
        .arg("--message-format=json-render-diagnostics")
        // In a shared target folder, Cargo would go by timestamps alone, and could take one
        // version's handler for another's.
        .args(["--", "--cfg"])
        .arg(format!("skillhost_source=\"{}\"", job.source.digest().hex()))
        .env("CARGO_ENCODED_RUSTFLAGS", flags(&target_folder).join("\x1f"))
        .env("CARGO_TARGET_DIR", &target_folder)
        .env("SKILLHOST_SKILL", job.name)
        .output()
        .await?;

    let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
    let wasm = artifacts
        .flat_map(|artifact| artifact.filenames)
        .rfind(|file| file.ends_with(".wasm"))
        .context("Cargo built no .wasm file; put `crate-type = [\"cdylib\"]` under [lib]")?;
    fs::copy(wasm, &job.output)?;
    Ok(())
}

#[derive(Deserialize)]
struct Artifact {
    filenames: Vec<String>,
}

/// The builder's own flags, and those that keep the builder's paths out of panic messages.
fn flags(target_folder: &Path) -> Vec<String> {
    let home = dirs::home_dir();
    let cargo = env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo = cargo.or_else(|| Some(home.as_ref()?.join(".cargo")));
    let registries = cargo.iter().flat_map(|it| fs::read_dir(it.join("registry/src"))).flatten();

    // The last match wins.
    let mut hidden = vec![(home, "home"), (cargo.clone(), "cargo")];
    hidden.push((Some(target_folder.to_owned()), "target"));
    hidden.extend(registries.flatten().map(|registry| (Some(registry.path()), "crates")));
    let remaps = hidden.into_iter().filter_map(|(path, shown)| {
        Some(format!("--remap-path-prefix={}={shown}", path?.display()))
    });
    let own = env::var("RUSTFLAGS").unwrap_or_default();
    own.split_whitespace().map(str::to_owned).chain(remaps).collect()
}
