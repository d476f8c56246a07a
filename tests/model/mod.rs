//! The seeded model test. `cargo bench --bench host -- model` runs the same code at length.

pub mod rig;
mod walk;

use self::rig::Store;
use crate::fleet::postgres::Postgres;
use crate::http::Server;

/// Enough for each kind of step to come up, in a few seconds.
const STEPS: usize = 150;

async fn briefly(store: Store) {
    for seed in [1, 2] {
        let tally = walk::run(store, seed, STEPS).await.unwrap_or_else(|story| panic!("{story}"));
        assert!(tally.effects > 0 && tally.approvals > 0, "the walk did nothing: {tally}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_invariants_hold_on_sqlite() {
    briefly(Store::Sqlite).await;
}

mod external {
    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    #[ignore = "external: needs Postgres"]
    async fn the_invariants_hold_on_postgres() {
        super::briefly(super::Store::Postgres).await;
    }
}
