use std::collections::BTreeMap;
use std::time::SystemTime;

use futures::future::try_join_all;
use semver::Version;

use super::several;
use crate::bundle::{Bundle, Digest};
use crate::store::{Change, Commit, Event, Row, Tally, open};

fn bundle(handler: &'static str) -> Bundle {
    Bundle { files: [("empty".into(), "".into()), ("handler.wasm".into(), handler.into())].into() }
}

/// Each version is a major number and its handler.
pub fn change(expected: Option<u64>, versions: &[(u64, &'static str)]) -> Change {
    Change {
        rolled_back: None,
        skill: "cart".into(),
        expected,
        document: format!("after {expected:?}"),
        versions: versions.iter().map(|&(n, it)| (Version::new(n, 0, 0), bundle(it))).collect(),
        event: Event {
            at: SystemTime::UNIX_EPOCH,
            who: "ops".into(),
            action: "deploy".into(),
            reason: Some(format!("\0{expected:?}")),
        },
    }
}

pub async fn a_commit_is_whole_or_absent(location: &str) {
    let store = open(location).await.unwrap();
    assert_eq!((store.generation().await, store.deployments().await), (Ok(0), Ok(vec![])));
    for (change, expected) in [
        (change(Some(1), &[(1, "never")]), Commit::Stale),
        (change(None, &[(10, "\0ten")]), Commit::Done),
        (change(None, &[(1, "never")]), Commit::Stale),
        (change(Some(2), &[(1, "never")]), Commit::Stale),
        (
            change(Some(1), &[(1, "never"), (10, "other")]),
            Commit::VersionConflict(Version::new(10, 0, 0)),
        ),
        (change(Some(1), &[(10, "\0ten"), (9, "nine")]), Commit::Done),
    ] {
        assert_eq!(store.commit(change.clone()).await, Ok(expected), "{change:?}");
    }
    assert_eq!(store.generation().await, Ok(2));
    let row = Row { skill: "cart".into(), revision: 2, document: "after Some(1)".into() };
    assert_eq!(store.deployments().await, Ok(vec![row]));
    assert_eq!(
        store.events("cart").await,
        Ok(vec![change(None, &[]).event, change(Some(1), &[]).event])
    );

    let versions = store.versions("cart").await.unwrap();
    assert_eq!(versions.iter().map(|it| it.version.major).collect::<Vec<_>>(), [9, 10]);
    assert_eq!(
        (versions[0].digest, &versions[0].files),
        (bundle("nine").digest(), &bundle("nine").digests())
    );
    for (content, is_stored) in [("\0ten", true), ("", true), ("never", false)] {
        assert_eq!(store.blob(&Digest::of(content)).await, Ok(is_stored.then(|| content.into())));
    }
}

pub async fn of_rival_commits_one_wins(location: &str) {
    let stores = several(location, 6).await;
    for expected in [None, Some(1), Some(2)] {
        let commits = stores.iter().map(|store| store.commit(change(expected, &[(1, "one")])));
        let commits = try_join_all(commits).await.unwrap();
        assert_eq!(commits.iter().filter(|it| **it == Commit::Done).count(), 1, "{commits:?}");
    }
    assert_eq!(stores[0].generation().await, Ok(3));
}

pub async fn tallies_add_up_and_count_a_key_once(location: &str) {
    let stores = several(location, 6).await;
    let counter = |name: &str, n| vec![(name.to_owned(), n)];
    let tallies = stores.iter().enumerate().map(|(index, store)| {
        let mut add = [counter("calls", 10), counter("debt", -1)].concat();
        // In either order, which would deadlock if tallies did not take turns.
        add.rotate_left(index % 2);
        let once = ["ada\0".to_owned(), format!("user {index}"), "ada\0".to_owned()];
        let once = once.map(|key| (key, counter("failures", 1))).into();
        store.tally("r1", Tally { add, set: counter("streak", 4), once })
    });
    try_join_all(tallies).await.unwrap();

    let expected = [("calls", 60), ("debt", -6), ("failures", 7), ("streak", 4)];
    let expected: BTreeMap<_, _> = expected.map(|(name, n)| (name.to_owned(), n)).into();
    assert_eq!(stores[0].tally("r1", Tally::default()).await, Ok(expected));
    assert_eq!(stores[0].tally("r2", Tally::default()).await, Ok(BTreeMap::new()));
}
