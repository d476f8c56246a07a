use std::fs;
use std::time::{Duration, SystemTime};

use super::*;
use crate::store::tests::record;
use crate::store::{Filter, Retention, open};

const DAY: Duration = Duration::from_secs(86_400);

struct Fixture {
    folder: tempfile::TempDir,
    store: Arc<dyn Store>,
    journal: Journal,
}

impl Fixture {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = open(folder.path().join("store").to_str().unwrap()).await.unwrap();
        let wanted = Retention { keep: DAY, by: "test".into(), configured: DAY };
        let keeping = Keeping { wanted, is_written: true, is_meant: true };
        Self { journal: Journal::new(store.clone(), keeping), store, folder }
    }

    async fn stored(&self) -> Vec<Record> {
        self.store.calls(&Filter { limit: usize::MAX, ..Filter::default() }).await.unwrap()
    }

    /// Without a flush.
    async fn until_stored(&self, count: usize) {
        let arrival = async {
            while self.stored().await.len() != count {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(120), arrival).await.unwrap();
    }
}

fn heavy(id: usize, bytes: usize) -> Record {
    Record { arguments: "x".repeat(bytes).into(), ..record(&id.to_string()) }
}

#[tokio::test]
async fn a_begun_call_is_stored_at_once_and_replaced_when_it_ends() {
    let it = Fixture::new().await;
    let finished = record("a");
    it.journal
        .commit(Some(&Record { result: None, ..finished.clone() }), Writes::default(), None)
        .await
        .unwrap();
    assert_eq!(it.stored().await[0].to_json()["error"]["kind"], "outcome_unknown");
    it.journal.record(&finished, Writes::default());
    it.journal.flush().await.unwrap();
    assert_eq!(it.stored().await, [finished]);
}

#[tokio::test]
async fn a_flood_is_slowed_down_and_loses_nothing() {
    let it = Fixture::new().await;
    for id in 0..3000 {
        it.journal.admit().await.unwrap();
        assert!(it.journal.0.unwritten.load(SeqCst) <= SLOW_DOWN_BYTES);
        it.journal.record(&heavy(id, 8000), Writes::default());
    }
    it.until_stored(3000).await;
    assert_eq!(it.journal.lost(), 0);
}

#[tokio::test]
async fn in_an_outage_each_record_arrives_later_or_is_counted() {
    let it = Fixture::new().await;
    let obstacle = it.folder.path().join("store");
    fs::write(&obstacle, "not a folder").unwrap();
    it.journal.record(&record("first"), Writes::default());
    assert!(matches!(it.journal.flush().await, Err(Error::Unavailable(_))));
    let begun = || Record { result: None, ..record("first") };
    assert!(it.journal.commit(Some(&begun()), Writes::default(), None).await.is_err());

    // Stands in for a long outage.
    it.journal.0.unwritten.fetch_add(GIVE_UP_BYTES - (1 << 20), SeqCst);
    for id in 0..20 {
        it.journal.admit().await.unwrap();
        it.journal.record(&heavy(id, 100_000), Writes::default());
    }
    assert!(it.journal.commit(Some(&begun()), Writes::default(), None).await.is_err());
    assert_eq!(it.journal.lost(), 9);

    fs::remove_file(&obstacle).unwrap();
    it.until_stored(1 + 20 - 9).await;
}

#[tokio::test]
async fn old_calls_go_without_being_asked() {
    let it = Fixture::new().await;
    for id in 0..2500 {
        it.journal.record(
            &Record { started_at: SystemTime::now() - DAY * 2, ..heavy(id, 0) },
            Writes::default(),
        );
    }
    it.journal.record(&record("new"), Writes::default());
    it.journal.flush().await.unwrap();
    it.until_stored(1).await;
}

#[test]
fn records_outlive_a_runtime_that_ends_without_a_flush() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let it = runtime().block_on(async {
        let it = Fixture::new().await;
        it.journal.record(&record("last words"), Writes::default());
        it
    });
    runtime().block_on(async {
        assert_eq!(it.stored().await.len(), 1);
        assert!(it.journal.admit().await.is_err() && it.journal.flush().await.is_err());
    });
}
