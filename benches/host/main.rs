//! Measures skillhost beside its floor and its peers, in one run. docs/performance.md has the
//! method, and `benches/run.sh` supplies the peers.

mod bare;
mod calls;
mod catalog;
mod extism;
mod flood;
#[cfg(target_os = "linux")]
#[allow(dead_code, unused_imports, reason = "the model needs only part of it")]
#[path = "../../tests/harness/mod.rs"]
mod harness;
mod mcp;
mod measure;
#[cfg(target_os = "linux")]
mod model;
mod neighbours;
mod project;
mod python;
mod remote;
mod router;
mod scripts;
mod server;
mod soak;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Options {
    /// What to measure [default: all but the scripts, the soak, the model and the endurance]
    parts: Vec<Part>,

    /// An MCP server on stdio that has a tool `count_vowels(text)`
    #[arg(long, value_name = "NAME=COMMAND")]
    peer: Vec<String>,

    /// The same, but held against our Python component
    #[arg(long, value_name = "NAME=COMMAND", requires = "python")]
    python_peer: Vec<String>,

    /// benches/peers/vowels.py, built as a component
    #[arg(long, value_name = "FILE")]
    python: Option<PathBuf>,

    /// The command of release 1, built as this one is
    #[arg(long, value_name = "FILE", env = "SKILLHOST_RELEASE_1")]
    release_1: Option<PathBuf>,

    /// Extism's C library
    #[arg(long, value_name = "FILE", requires = "extism_plugin")]
    extism: Option<PathBuf>,

    /// benches/peers/extism, built
    #[arg(long, value_name = "FILE")]
    extism_plugin: Option<PathBuf>,

    /// Also build and call the skill that `skillhost new --lang LANGUAGE` writes
    #[arg(long)]
    language: Vec<String>,

    /// How many calls the soak makes
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    soak_calls: u64,

    /// How many walks the model takes on each store
    #[arg(long, value_name = "N", default_value_t = 10)]
    model_walks: u64,

    /// The seed of the model's first walk [default: random]
    #[arg(long, value_name = "N")]
    model_seed: Option<u64>,

    /// How many rounds of faults the endurance takes on each store
    #[arg(long, value_name = "N", default_value_t = 30)]
    endurance_rounds: usize,

    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// A whole call in process, beside bare wasmtime and Extism
    Calls,
    /// What a command, a lock, a recorded call and other languages cost
    Features,
    /// A call to a service, beside a direct request
    Remote,
    /// Two threads against one
    Threads,
    /// Round trips over MCP's stdio
    Mcp,
    /// A small call over HTTP beside spinning guests
    Neighbours,
    /// A quiet token's call while another floods the host
    Flood,
    /// Large catalogs, and an idle server
    Catalog,
    /// Learning from past requests, and a query
    Router,
    /// The processor time from an edit of a Python skill to its result
    Edits,
    /// The disk and memory that the tenth Python skill adds
    Tenth,
    /// A small script beside the machine's `python3` and `node`; needs both, and componentize-py
    Scripts,
    /// Calls mixed with faults, cancellations and swaps; fails if anything is lost or leaks
    Soak,
    /// Features mixed at random, on SQLite and Postgres; fails if an invariant breaks
    #[cfg(target_os = "linux")]
    Model,
    /// Floods, deploys, kills and a sick store at once; fails if an invariant breaks or memory grows
    #[cfg(target_os = "linux")]
    Endurance,
}

fn main() -> Result<()> {
    use Part::*;

    // `cargo test --all-targets` runs this too, but without the flag.
    if !std::env::args().any(|arg| arg == "--bench") {
        return Ok(());
    }
    let options = Options::parse();
    let mut all = vec![Calls, Features, Remote, Threads, Mcp, Neighbours, Flood, Catalog, Router];
    if options.language.iter().any(|language| language == "python") {
        all.extend([Edits, Tenth]);
    }
    for part in if options.parts.is_empty() { &all } else { &options.parts } {
        match part {
            Calls => calls::whole(&options),
            Features => calls::features(&options),
            Remote => remote::run(),
            Threads => calls::threads(),
            Mcp => mcp::round_trips(&options),
            Neighbours => neighbours::run(),
            Flood => flood::run(),
            Catalog => catalog::run(),
            Router => router::run(),
            Edits => python::edits(&options),
            Tenth => python::tenth(),
            Scripts => scripts::run(),
            Soak => soak::run(options.soak_calls),
            #[cfg(target_os = "linux")]
            Model => model::run(options.model_seed, options.model_walks),
            #[cfg(target_os = "linux")]
            Endurance => model::endure(options.endurance_rounds),
        }?;
    }
    Ok(())
}
