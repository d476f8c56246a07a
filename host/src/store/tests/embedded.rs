//! What is particular to SQLite.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use tempfile::TempDir;

use super::behalf;
use super::calls::write;
use super::deployments::change;
use super::record;
use super::state::{get, set};
use crate::bundle::Digest;
use crate::call::{Effect, Notes};
use crate::error::Error;
use crate::store::sql::sql;
use crate::store::{Filter, Record, Store, Trimmed, open};

async fn fresh() -> (TempDir, Arc<dyn Store>) {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path().to_str().unwrap()).await.unwrap();
    (folder, store)
}

#[tokio::test]
async fn reading_creates_nothing() {
    let (folder, store) = fresh().await;
    assert_eq!(store.calls(&Filter::default()).await, Ok(vec![]));
    assert_eq!(store.approve("id", "ops").await, Ok(None));
    assert_eq!(store.expire(Some(Duration::ZERO)).await, Ok(false));
    assert_eq!(store.trim_calls(0, &mut { UNIX_EPOCH }).await, Ok(Trimmed::Fits));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_idle_host_sleeps_until_another_commits() {
    use tokio::time::timeout;

    let folder = tempfile::tempdir().unwrap();
    let location = folder.path().join("not/made/yet");
    let [idle, other] = &super::several(location.to_str().unwrap(), 2).await[..] else { panic!() };
    for (revision, generation) in [(None, 1), (Some(1), 2)] {
        let falls_asleep =
            async { while timeout(Duration::from_millis(600), idle.changed()).await.is_ok() {} };
        timeout(Duration::from_secs(60), falls_asleep).await.unwrap();
        other.commit(change(revision, &[])).await.unwrap();
        timeout(Duration::from_secs(60), idle.changed()).await.unwrap();
        assert_eq!(idle.generation().await, Ok(generation));
    }
}

#[tokio::test]
async fn a_host_that_records_calls_looks_for_changes_unasked() {
    let (_folder, store) = fresh().await;
    for round in 0..4 {
        write(&*store, [record(&round.to_string())]).await;
        tokio::time::timeout(Duration::from_secs(60), store.changed()).await.unwrap();
    }
}

#[tokio::test]
async fn a_newer_schema_is_refused() {
    let (folder, store) = fresh().await;
    store.write(sql!("PRAGMA user_version = 99")).await.unwrap();
    let Err(Error::Invalid(message)) = open(folder.path().to_str().unwrap()).await else {
        panic!()
    };
    assert!(message.contains("version 99") && message.contains("upgrade skillhost"), "{message}");
}

#[tokio::test]
async fn a_file_left_by_a_killed_maker_is_finished() {
    let (folder, store) = fresh().await;
    fs::write(folder.path().join("store.db"), "").unwrap();
    assert_eq!(get(&*store, None, "k").await, None);
    store.state("cart", behalf(None), &set("k", "v")).await.unwrap();
    assert_eq!(get(&*store, None, "k").await.as_deref(), Some("v"));
}

#[tokio::test]
async fn a_mistyped_url_is_not_taken_for_a_folder() {
    for location in
        ["postgres:/ada:hunter@db/shop", "host=db password=hunter", "mysql://ada:hunter@db"]
    {
        let Err(Error::Invalid(message)) = open(location).await else { panic!("{location}") };
        assert!(message.contains("postgres://") && !message.contains("hunter"), "{message}");
    }
}

#[tokio::test]
async fn a_forgotten_user_is_nowhere_in_the_files() {
    let (folder, store) = fresh().await;
    for round in 0..20 {
        let calls = (0..100).map(|n| Record {
            user: Some(["lovelace", "babbage"][n % 2].into()),
            ..record(&Digest::of([round, n as u8]).hex())
        });
        write(&*store, calls).await;
    }
    let holds = |text: &str| {
        let mut files = fs::read_dir(&folder).unwrap().map(|file| fs::read(file.unwrap().path()));
        files.any(|bytes| memchr::memmem::find(&bytes.unwrap(), text.as_bytes()).is_some())
    };
    assert_eq!(store.forget("lovelace").await.unwrap().calls, 1000);
    assert!(holds("babbage") && !holds("lovelace"));
}

#[tokio::test]
async fn an_overgrown_store_loses_its_oldest_calls_but_no_fresh_effect() {
    const MAX: u64 = 1 << 20;
    let (_folder, store) = fresh().await;
    let call = |id: &str, effect, minutes: u64| Record {
        arguments: "x".repeat(10_000).into(),
        started_at: super::ago(Duration::from_secs(minutes * 60)),
        notes: Notes { effect, ..Notes::default() },
        ..record(id)
    };
    let lookups = (0..300).map(|n| call(&format!("{n:03}"), Some(Effect::None), 300 - n));
    write(&*store, lookups).await;
    let others = [
        call("old refund", Some(Effect::Happened), 3000),
        call("refund", Some(Effect::Happened), 400),
        call("cut off", Some(Effect::Unknown), 401),
        call("unfinished", None, 402),
    ];
    write(&*store, others).await;
    let capture = "INSERT INTO captures SELECT call_id, owner, started_at, 'null' FROM calls";
    store.write(sql!(capture)).await.unwrap();

    let mut spared = UNIX_EPOCH;
    // At first there is room for fifty or more. Then state leaves them only their own share.
    for (ending, kept) in [(Trimmed::Fits, 45..105), (Trimmed::Stuck, 25..35)] {
        let mut trimmed = Trimmed::Partly;
        while trimmed == Trimmed::Partly {
            trimmed = store.trim_calls(MAX, &mut spared).await.unwrap();
        }
        let left = store.calls(&Filter { limit: 400, ..Filter::default() }).await.unwrap();
        let left = Vec::from_iter(left.iter().map(|call| call.call_id.as_str()));
        assert_eq!((trimmed, left[0]), (ending, "299"));
        assert!(kept.contains(&left.len()), "{left:?}");
        let captures = store.read(sql!("SELECT call_id FROM captures")).await.unwrap();
        assert_eq!(captures.rows.len(), left.len());
        assert!(left.ends_with(&["refund", "cut off", "unfinished"]), "{left:?}");
        store.state("cart", behalf(None), &set("k", &"x".repeat(3 << 20))).await.unwrap();
    }
}

#[tokio::test]
async fn lock_files_go_when_they_are_not_in_use() {
    let (folder, store) = fresh().await;
    let locks = folder.path().join("locks");
    fs::create_dir(&locks).unwrap();
    fs::write(locks.join(Digest::of("left by a killed host").hex()), "").unwrap();
    let count = || fs::read_dir(&locks).unwrap().count();

    let read = async || store.try_lock(&Digest::of("order"), false, None).await.unwrap().unwrap();
    let (first, second) = (read().await, read().await);
    drop(first);
    assert_eq!(count(), 1);
    drop(second);
    assert_eq!(count(), 0);
}
