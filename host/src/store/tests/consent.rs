//! Idempotency keys and approvals.

use std::time::{Duration, SystemTime};

use futures::future::try_join_all;
use serde_json::json;

use super::several;
use crate::bundle::Digest;
use crate::store::claims::Claim;
use crate::store::sql::sql;
use crate::store::{Approval, open};

const A_DAY_AND_MORE: Duration = Duration::from_secs(25 * 3600);

pub fn approval(id: &str) -> Approval {
    Approval {
        id: id.into(),
        fingerprint: Digest::of("refund A1"),
        skill: "refund".into(),
        version: "1.0.0".into(),
        user: Some("ada".into()),
        arguments: json!({"order": "A1\0"}),
        requested_at: super::calls::ago(Duration::ZERO),
    }
}

pub async fn a_key_is_claimed_once_a_day(location: &str) {
    let stores = several(location, 6).await;
    let (store, key, request) = (&stores[0], Digest::of("key"), Digest::of("request"));
    assert_eq!(store.key(&key).await, Ok(None));

    let claims = try_join_all(stores.iter().map(|store| store.claim(&key, &request, None))).await;
    assert_eq!(claims.unwrap().iter().filter(|won| **won).count(), 1);
    assert_eq!(store.key(&key).await, Ok(Some(Claim { request, outcome: None })));
    store.settle(&key, "{}".into()).await.unwrap();
    assert_eq!(store.key(&key).await, Ok(Some(Claim { request, outcome: Some("{}".into()) })));

    let age = sql!("UPDATE claims SET claimed_at = ?1", SystemTime::now() - A_DAY_AND_MORE);
    store.write(age).await.unwrap();
    assert_eq!(store.key(&key).await, Ok(None));
    let request = Digest::of("another");
    assert_eq!(store.claim(&key, &request, Some("ada")).await, Ok(true));
    assert_eq!(store.key(&key).await, Ok(Some(Claim { request, outcome: None })));
}

pub async fn an_approval_is_given_once_and_spent_once(location: &str) {
    let stores = several(location, 6).await;
    let (store, first) = (&stores[0], approval("first"));
    let fingerprint = &first.fingerprint;
    assert_eq!(store.request_approval(first.clone()).await.unwrap(), "first");
    assert_eq!(store.request_approval(approval("again")).await.unwrap(), "first");
    assert_eq!(store.approvals().await, Ok(vec![first.clone()]));
    assert_eq!(store.is_approved(fingerprint).await, Ok(false));
    assert_eq!(store.spend_approval(fingerprint).await, Ok(false));

    assert_eq!(store.approve("again\0", "ops").await, Ok(None));
    assert_eq!(store.approve("first", "ops").await, Ok(Some(first.clone())));
    assert_eq!(store.approve("first", "ops").await, Ok(None));
    assert_eq!(store.approvals().await, Ok(vec![]));
    assert_eq!(store.is_approved(fingerprint).await, Ok(true));
    assert_eq!(store.is_approved(&Digest::of("refund A2")).await, Ok(false));

    let spent = try_join_all(stores.iter().map(|store| store.spend_approval(fingerprint))).await;
    assert_eq!(spent.unwrap().iter().filter(|won| **won).count(), 1);
}

pub async fn a_day_old_approval_is_void(location: &str) {
    let store = open(location).await.unwrap();
    let age = || sql!("UPDATE approvals SET requested_at = ?1", SystemTime::now() - A_DAY_AND_MORE);
    store.request_approval(approval("old")).await.unwrap();
    store.write(age()).await.unwrap();
    assert_eq!(store.approvals().await, Ok(vec![]));
    assert_eq!(store.approve("old", "ops").await, Ok(None));

    assert_eq!(store.request_approval(approval("new")).await.unwrap(), "new");
    let given = store.approve("new", "ops").await.unwrap().unwrap();
    store.write(age()).await.unwrap();
    assert_eq!(store.spend_approval(&given.fingerprint).await, Ok(false));
    store.expire(A_DAY_AND_MORE).await.unwrap();
    assert!(store.read(sql!("SELECT id FROM approvals")).await.unwrap().rows.is_empty());
}
