use std::time::Duration;

use super::several;
use crate::bundle::Digest;
use crate::store::{Lease, Store};

/// Postgres hears of a dropped lock a moment later.
async fn soon(store: &dyn Store, key: &Digest, unless: Option<&Digest>) -> Lease {
    for _ in 0..6000 {
        if let Some(lease) = store.try_lock(key, true, unless).await.unwrap() {
            return lease;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("the lock did not come free");
}

pub async fn readers_share_and_writers_exclude(location: &str) {
    let (stores, key) = (several(location, 3).await, Digest::of("order"));
    let take =
        async |who: usize, exclusive| stores[who].try_lock(&key, exclusive, None).await.unwrap();

    let mut readers = vec![take(0, false).await, take(1, false).await, take(0, false).await];
    while let Some(reader) = readers.pop() {
        assert!(reader.is_some() && take(2, true).await.is_none());
    }
    let _writer = soon(&*stores[2], &key, None).await;
    assert!(take(0, false).await.is_none() && take(0, true).await.is_none());
    assert!(stores[0].try_lock(&Digest::of("another"), true, None).await.unwrap().is_some());
}

pub async fn nobody_passes_a_held_turnstile(location: &str) {
    let (stores, key, turnstile) = (several(location, 2).await, Digest::of("a"), Digest::of("b"));
    let turn = soon(&*stores[0], &turnstile, None).await;
    assert!(stores[1].try_lock(&key, false, Some(&turnstile)).await.unwrap().is_none());
    drop(turn);
    let _passed = soon(&*stores[1], &key, Some(&turnstile)).await;
    soon(&*stores[0], &turnstile, None).await;
}
