//! The tests' model, at length, and its rig under load, on both stores.

#![allow(dead_code, unused_imports, reason = "the tests use more of their fixtures")]

#[path = "endurance.rs"]
mod endurance;
#[path = "../../tests/fleet/postgres.rs"]
mod postgres;
#[path = "../../tests/model/rig/mod.rs"]
mod rig;
#[path = "../../tests/http/server.rs"]
mod server;
#[path = "../../tests/model/walk/mod.rs"]
mod walk;

use anyhow::{Error, Result};

use self::postgres::Postgres;
use self::rig::Store;
use self::server::Server;

/// A longer walk would fill more than one page of the journal, and be hard to read.
const STEPS: usize = 1_000;

pub fn run(seed: Option<u64>, walks: u64) -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let first = seed.unwrap_or_else(|| rand::random::<u32>().into());
    for seed in (0..walks).map(|n| first.wrapping_add(n)) {
        for store in [Store::Sqlite, Store::Postgres] {
            let tally = runtime.block_on(walk::run(store, seed, STEPS)).map_err(Error::msg)?;
            println!("seed {seed} on {store:?}: {tally}");
        }
    }
    Ok(())
}

pub fn endure(rounds: usize) -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    [Store::Sqlite, Store::Postgres]
        .into_iter()
        .try_for_each(|store| runtime.block_on(endurance::run(store, rounds)))
}
