use futures::future::join_all;

use super::behalf;
use super::{awkward_names, several};
use crate::services::{KEYS_PER_PAGE, StateOp, StateReply};
use crate::store::{Store, open};

pub fn set(key: &str, value: &str) -> StateOp {
    StateOp::Set { key: key.into(), value: value.into() }
}

pub async fn get(store: &(dyn Store + 'static), user: Option<&str>, key: &str) -> Option<String> {
    match store.state("cart", behalf(user), &StateOp::Get { key: key.into() }).await.unwrap() {
        StateReply::Value(value) => value,
        other => panic!("{other:?}"),
    }
}

pub async fn values_are_kept_apart_by_skill_and_user(location: &str) {
    let store = open(location).await.unwrap();
    let names = awkward_names();
    let users = || names.iter().map(|name| Some(name.as_str())).chain([None]);
    for user in users() {
        assert_eq!(get(&*store, user, "k\0").await, None);
        store.state("cart", behalf(user), &set("k\0", "first")).await.unwrap();
        store.state("cart", behalf(user), &set("k\0", &format!("\0{user:?}"))).await.unwrap();
        store.state("other", behalf(user), &set("k\0", "other")).await.unwrap();
    }
    for user in users() {
        assert_eq!(get(&*store, user, "k\0").await, Some(format!("\0{user:?}")));
        store.state("cart", behalf(user), &StateOp::Delete { key: "k\0".into() }).await.unwrap();
        assert_eq!(get(&*store, user, "k\0").await, None);
    }
    store.state("cart", behalf(None), &set("", "")).await.unwrap();
    assert_eq!(get(&*store, None, "").await.as_deref(), Some(""));
}

pub async fn a_swap_needs_the_old_value(location: &str) {
    let store = open(location).await.unwrap();
    for (old, new, swapped, after) in [
        (Some("a"), Some("b"), false, None),
        (None, None, true, None),
        (None, Some(""), true, Some("")),
        (None, Some("b"), false, Some("")),
        (None, None, false, Some("")),
        (Some(""), Some("b"), true, Some("b")),
        (Some("b"), Some("b"), true, Some("b")),
        (Some("B"), None, false, Some("b")),
        (Some("b"), None, true, None),
    ] {
        let op =
            StateOp::Swap { key: "k".into(), old: old.map(Into::into), new: new.map(Into::into) };
        assert_eq!(
            store.state("cart", behalf(None), &op).await,
            Ok(StateReply::Swapped(swapped)),
            "{op:?}"
        );
        assert_eq!(get(&*store, None, "k").await.as_deref(), after, "{op:?}");
    }
}

pub async fn keys_come_in_pages_in_byte_order(location: &str) {
    let store = open(location).await.unwrap();
    let many: Vec<_> = (0..=KEYS_PER_PAGE).map(|n| format!("n{n:04}")).collect();
    let few = ["B", "a", "a\0", "a%", "ab", "a\u{10ffff}", "b"];
    for key in few.into_iter().chain(many.iter().map(String::as_str)) {
        store.state("cart", behalf(None), &set(key, "")).await.unwrap();
    }
    let keys = async |prefix: &str, after: Option<&str>| {
        let op = StateOp::Keys { prefix: prefix.into(), after: after.map(Into::into) };
        let Ok(StateReply::Keys(keys)) = store.state("cart", behalf(None), &op).await else {
            panic!()
        };
        keys
    };
    assert_eq!(keys("", None).await[..few.len()], few);
    assert_eq!(keys("a", Some("B")).await, few[1..6]);
    assert_eq!(keys("a", Some("a")).await, few[2..6]);
    assert_eq!(keys("a%", None).await, ["a%"]);
    assert_eq!(keys("n", None).await, many[..KEYS_PER_PAGE]);
    assert_eq!(keys("n", Some("n0999")).await, ["n1000"]);
}

pub async fn hosts_that_start_together_lose_no_swap(location: &str) {
    let stores = several(location, 8).await;
    join_all(stores.iter().map(async |store| {
        let mut done = 0;
        while done < 5 {
            let old = get(&**store, None, "n").await;
            let new = old.as_ref().map_or(1, |old| old.parse::<u32>().unwrap() + 1).to_string();
            let swap = StateOp::Swap { key: "n".into(), old, new: Some(new) };
            done += u32::from(
                store.state("cart", behalf(None), &swap).await.unwrap()
                    == StateReply::Swapped(true),
            );
        }
    }))
    .await;
    assert_eq!(get(&*stores[0], None, "n").await.as_deref(), Some("40"));
}
