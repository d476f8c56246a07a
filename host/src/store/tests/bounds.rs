use futures::TryStreamExt;
use futures::future::join_all;
use semver::Version;

use super::calls::write;
use super::deployments::change;
use super::state::{get, set};
use super::{behalf, record, several};
use crate::bundle::Digest;
use crate::call::Notes;
use crate::error::Error;
use crate::services::StateOp;
use crate::store::sql::sql;
use crate::store::{Commit, Filter, Listing, Record, Store, open};
use crate::units::Size;

pub async fn pages_are_small_and_miss_no_call(location: &str) {
    let store = open(location).await.unwrap();
    // They all start at once, and the later ones repeat the first.
    let first = Record { arguments: "x".repeat(400_000).into(), ..record("c") };
    let ids = Vec::from_iter((10..30).map(|n| format!("c{n}")));
    let calls = ids.iter().enumerate().map(|(n, id)| {
        let call = Record { call_id: id.clone(), ..first.clone() };
        let notes = Notes { repeat_of: Some("c10".into()), ..Notes::default() };
        if n < 10 { call } else { Record { arguments: ().into(), notes, ..call } }
    });
    write(&*store, Vec::from_iter(calls)).await;

    let before = store.cursor("c28").await.unwrap();
    let older = Listing::calls(Filter { before, limit: 17, ..Filter::default() });
    let expected = Vec::from_iter(ids[1..18].iter().rev().cloned());
    for (listing, expected) in [(older, expected), (Listing::trace("c15"), ids)] {
        let pages: Vec<_> = listing.pages(store.clone()).try_collect().await.unwrap();
        assert!(pages.iter().all(|page| page.len() <= 6));
        assert!(pages.iter().flatten().all(|call| call.arguments == first.arguments));
        assert_eq!(Vec::from_iter(pages.into_iter().flatten().map(|it| it.call_id)), expected);
    }
    assert!(store.footprint().await.unwrap() > 0);
}

/// Whether `op` is taken, with room for three entries of a one-letter key and [`FULL`].
async fn takes(store: &(dyn Store + 'static), user: Option<&str>, op: StateOp) -> bool {
    match store.state_within(Size(3 * (64 + 1 + 5)), "cart", behalf(user), &op).await {
        Ok(_) => true,
        Err(Error::Refused(_)) => false,
        Err(error) => panic!("{error}"),
    }
}

const FULL: &str = "12345";

fn swap(key: &str, old: Option<&str>, new: Option<&str>) -> StateOp {
    StateOp::Swap { key: key.into(), old: old.map(Into::into), new: new.map(Into::into) }
}

pub async fn state_stays_within_its_quota(location: &str) {
    let store = &*open(location).await.unwrap();
    store.state("other", behalf(None), &set("a", &FULL.repeat(100))).await.unwrap();
    for (user, op, is_taken) in [
        (None, set("a", FULL), true),
        (None, set("b", FULL), true),
        (Some("ada"), set("a", FULL), true),
        (None, set("a", "54321"), true),
        (None, set("a", "123456"), false),
        (Some("bob"), set("", ""), false),
        (None, swap("c", None, Some("")), false),
        (None, swap("b", Some(FULL), Some("123456")), false),
        (None, swap("b", Some("other"), Some("123456")), true),
        (None, swap("b", Some(FULL), None), true),
        (None, set("c", FULL), true),
        (None, set("d", FULL), false),
    ] {
        assert_eq!(takes(store, user, op.clone()).await, is_taken, "{op:?}");
    }
    assert_eq!(get(store, None, "a").await.as_deref(), Some("54321"));
    let used = store.state_use().await.unwrap();
    assert_eq!((&*used[1].skill, used[1].entries, used[1].bytes), ("cart", 3, 210));

    store.forget("ada").await.unwrap();
    assert!(takes(store, Some("bob"), set("d", FULL)).await);
    assert_eq!(store.clear_state("cart", Some("bob")).await, Ok(1));
    assert!(takes(store, None, set("d", FULL)).await);
    assert_eq!(store.clear_state("cart", None).await, Ok(3));
    assert_eq!(store.state_use().await.unwrap().len(), 1);
}

pub async fn state_past_its_quota_can_be_read_and_shrunk(location: &str) {
    let store = &*open(location).await.unwrap();
    for key in ["a", "b", "c", "d", "e"] {
        store.state("cart", behalf(None), &set(key, FULL)).await.unwrap();
    }
    // As release 1 leaves it.
    store.amend(sql!("DELETE FROM state_sizes")).await.unwrap();
    assert!(!takes(store, None, set("f", FULL)).await);
    assert!(takes(store, None, set("a", "1")).await);
    assert_eq!(get(store, None, "b").await.as_deref(), Some(FULL));
    for key in ["a", "b", "c"] {
        assert!(takes(store, None, StateOp::Delete { key: key.into() }).await);
    }
    assert!(takes(store, None, set("f", FULL)).await);
}

pub async fn rival_writers_share_one_quota(location: &str) {
    let stores = several(location, 8).await;
    let writes =
        stores.iter().zip(0..).map(|(it, n)| takes(&**it, None, set(&format!("{n}"), FULL)));
    assert_eq!(join_all(writes).await.into_iter().filter(|is_taken| *is_taken).count(), 3);
}

pub async fn removing_a_version_spares_shared_files_and_stales_a_deploy(location: &str) {
    let store = open(location).await.unwrap();
    store.commit(change(None, &[(1, "one"), (2, "two")])).await.unwrap();
    let (versions, event) = (store.versions("cart").await.unwrap(), || change(None, &[]).event);
    assert_eq!(store.is_awaited("cart", &versions[0].version).await, Ok(false));
    assert_eq!(store.remove_versions("cart", 7, &versions[..1], event()).await, Ok(false));
    assert_eq!(store.remove_versions("cart", 1, &versions[..1], event()).await, Ok(true));
    assert_eq!(store.versions("cart").await.unwrap(), versions[1..]);
    for (file, is_kept) in [("one", false), ("two", true), ("", true)] {
        assert_eq!(store.blob(&Digest::of(file)).await.unwrap().is_some(), is_kept, "{file}");
    }
    assert_eq!(store.commit(change(Some(1), &[])).await, Ok(Commit::Stale));
    let conflict = Commit::VersionConflict(Version::new(1, 0, 0));
    assert_eq!(store.commit(change(Some(2), &[(1, "other")])).await, Ok(conflict));
    assert_eq!(store.commit(change(Some(2), &[(1, "one")])).await, Ok(Commit::Done));
}
