//! What is particular to SQLite.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::behalf;
use super::calls::write;
use super::deployments::change;
use super::record;
use super::state::{get, set};
use crate::bundle::Digest;
use crate::error::Error;
use crate::store::sql::sql;
use crate::store::{Filter, Record, Store, open};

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
    assert_eq!(store.trim_calls(0).await, Ok(0));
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
async fn an_overgrown_journal_loses_its_oldest_calls_but_not_to_state() {
    const MAX: u64 = 1 << 20;
    let (_folder, store) = fresh().await;
    let call =
        |n: u32| Record { arguments: "x".repeat(10_000).into(), ..record(&format!("{n:03}")) };
    store.state("cart", behalf(None), &set("k", &"x".repeat(3 << 20))).await.unwrap();
    write(&*store, (0..50).map(call)).await;
    assert_eq!(store.trim_calls(MAX).await, Ok(0));

    write(&*store, (50..300).map(call)).await;
    while store.trim_calls(MAX).await.unwrap() > 0 {}
    let left = store.calls(&Filter { limit: 300, ..Filter::default() }).await.unwrap();
    assert!((50..105).contains(&left.len()), "{}", left.len());
    assert_eq!(left[0].call_id, "299");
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
