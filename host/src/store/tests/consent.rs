//! Idempotency keys, approvals and pauses.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::join_all;
use serde_json::json;

use super::deployments::change;
use super::{ago, behalf, several};
use crate::bundle::Digest;
use crate::store::sql::sql;
use crate::store::{
    Approval, Change, Claim, Filed, Filing, Pause, Standing, Store, Tie, Writes, open,
};

const A_DAY_AND_MORE: Duration = Duration::from_secs(25 * 3600);

pub fn approval(id: &str) -> Approval {
    Approval {
        set: None,
        id: id.into(),
        fingerprint: Digest::of("refund A1"),
        skill: "cart".into(),
        version: "1.0.0".into(),
        user: Some("ada".into()),
        arguments: json!({"order": "A1\0"}),
        requested_at: ago(Duration::ZERO),
        origin: None,
    }
}

/// As a filer who may have two pending.
pub async fn file(store: &Arc<dyn Store>, approval: &Approval) -> Filed {
    let (subject, filer) = (approval.fingerprint, Digest::of(&approval.skill));
    let filing = Filing { subject, filer, key: None, behalf: behalf(approval.user.as_deref()) };
    store.file_approval(approval, &filing, 2).await.unwrap()
}

async fn apply(store: &Arc<dyn Store>, add: impl FnOnce(&mut Writes)) -> bool {
    let mut writes = Writes::default();
    add(&mut writes);
    store.apply(writes).await.unwrap()
}

pub async fn claim(store: &Arc<dyn Store>, key: Digest, user: Option<&str>) -> Option<Claim> {
    let claim = Claim { key, request: Digest::of("request"), at: ago(Duration::ZERO) };
    apply(store, |it| it.claim(&claim, behalf(user), store.clock())).await.then_some(claim)
}

async fn standing(store: &Arc<dyn Store>, key: Option<&str>) -> Vec<Standing> {
    let (subject, key) = (approval("").fingerprint, key.map(Digest::of));
    let requests = store.requests(&subject, [None; 2], key.as_ref()).await.unwrap();
    requests.into_iter().map(|(_, standing)| standing).collect()
}

pub async fn a_key_is_claimed_once_a_day(location: &str) {
    let stores = several(location, 6).await;
    let (store, key) = (&stores[0], Digest::of("key"));
    assert_eq!(store.key(&key).await, Ok(None));

    let claims = join_all(stores.iter().map(|store| claim(store, key, None))).await;
    let [first] = Vec::from_iter(claims.into_iter().flatten())[..] else { panic!("not one won") };
    assert_eq!(store.key(&key).await, Ok(Some((first, None))));
    apply(store, |it| it.settle(&first, "{}".into(), first.at)).await;
    assert_eq!(store.key(&key).await, Ok(Some((first, Some("{}".into())))));

    let age = sql!("UPDATE claims SET claimed_at = ?1", SystemTime::now() - A_DAY_AND_MORE);
    store.write(age).await.unwrap();
    assert_eq!(store.key(&key).await, Ok(None));
    let second = claim(store, key, Some("ada")).await.unwrap();
    apply(store, |it| it.free(&first)).await;
    assert_eq!(store.key(&key).await, Ok(Some((second, None))), "a late write changes nothing");
    apply(store, |it| it.free(&second)).await;
    assert_eq!(store.key(&key).await, Ok(None));
}

pub async fn an_approval_is_given_once_and_spent_once(location: &str) {
    let stores = several(location, 6).await;
    let (store, first) = (&stores[0], approval("first"));
    assert_eq!(file(store, &first).await, Filed::Done);
    assert_eq!(file(store, &approval("again")).await, Filed::Overtaken);
    assert_eq!(store.approvals(None, 9).await, Ok(vec![first.clone()]));
    assert_eq!(standing(store, None).await, [Standing::Pending]);

    assert_eq!(store.approve("again\0", "ops").await, Ok(None));
    assert_eq!(store.approve("first", "ops").await, Ok(Some(first.clone())));
    assert_eq!(store.approve("first", "ops").await, Ok(None));
    assert_eq!(store.deny("first", "ops", "").await, Ok(None));
    assert_eq!(store.approvals(None, 9).await, Ok(vec![]));
    let given = standing(store, None).await;
    assert!(matches!(&given[..], [Standing::Given { by, at: Some(_) }] if by == "ops"));

    let spent = join_all(stores.iter().map(|store| apply(store, |it| it.spend_approval("first"))));
    assert_eq!(spent.await.iter().filter(|won| **won).count(), 1);
    apply(store, |it| it.restore_approval(&first, "ops")).await;
    assert_eq!(standing(store, None).await, given);
}

pub async fn a_denial_is_heard_once_and_by_its_key(location: &str) {
    let (store, first) = (&open(location).await.unwrap(), approval("first"));
    file(store, &first).await;
    assert_eq!(store.deny("first", "ops", "no").await, Ok(Some(first)));
    assert_eq!(store.approve("first", "ops").await, Ok(None));
    let denied = [Standing::Denied { reason: "no".into() }];
    assert_eq!(standing(store, None).await, denied);

    store.hear_denial("first", Some(&Digest::of("k"))).await.unwrap();
    assert_eq!(standing(store, Some("k")).await, denied);
    assert_eq!((standing(store, Some("j")).await, standing(store, None).await), (vec![], vec![]));
}

pub async fn filing_is_bounded_and_the_list_pages(location: &str) {
    let store = &open(location).await.unwrap();
    let of = |id, skill: &str| Approval {
        fingerprint: Digest::of(id),
        skill: skill.into(),
        ..approval(id)
    };
    for (id, skill, filed) in [
        ("a", "x", Filed::Done),
        ("b", "x", Filed::Done),
        ("c", "x", Filed::TooMany),
        ("d", "y", Filed::Done),
    ] {
        assert_eq!(file(store, &of(id, skill)).await, filed, "{id}");
    }
    for (before, expected) in [(None, "db"), (Some("b"), "a"), (Some("a"), "")] {
        let page = store.approvals(before, 2).await.unwrap();
        assert_eq!(page.into_iter().map(|it| it.id).collect::<String>(), expected);
    }
}

pub async fn a_pause_hears_of_rivals_and_rollbacks(location: &str) {
    let (store, key, lock) =
        (&open(location).await.unwrap(), Digest::of("key"), Digest::of("lock"));
    file(store, &approval("first")).await;
    let claim = claim(store, key, Some("ada")).await.unwrap();
    let version = Tie::Version { skill: "cart".into(), version: "1.0.0".into() };
    let ties = vec![Tie::Lock { key: lock, exclusive: false }, version];
    let pause = Pause { request: Some(lock), body: Ok("[]".into()), ties };
    apply(store, |it| it.pause(&claim, pause, behalf(Some("ada")))).await;
    assert_eq!(store.paused_key(&lock).await, Ok(Some((key, claim.request))));

    apply(store, |it| it.take_lock("reader", lock, false, None)).await;
    apply(store, |it| it.take_lock("itself", lock, true, Some(&key))).await;
    assert_eq!(store.intruder(&key).await, Ok(None));
    apply(store, |it| it.take_lock("writer", lock, true, None)).await;
    assert_eq!(store.intruder(&key).await, Ok(Some("writer".into())));
    apply(store, |it| it.withdraw("writer")).await;
    assert_eq!(store.intruder(&key).await, Ok(None));

    for (revision, version, stands) in [(None, "1.0.0-rc", true), (Some(1), "1.0.0", false)] {
        store
            .commit(Change { rolled_back: version.parse().ok(), ..change(revision, &[]) })
            .await
            .unwrap();
        assert_eq!(store.pause(&key).await.unwrap().unwrap().is_ok(), stands);
        assert_eq!(store.approval("first").await.unwrap().is_some(), stands);
    }
}

pub async fn a_day_old_approval_is_void(location: &str) {
    let store = &open(location).await.unwrap();
    let age = || sql!("UPDATE approvals SET requested_at = ?1", SystemTime::now() - A_DAY_AND_MORE);
    file(store, &approval("old")).await;
    store.write(age()).await.unwrap();
    assert_eq!(store.approvals(None, 9).await, Ok(vec![]));
    assert_eq!(store.approve("old", "ops").await, Ok(None));

    assert_eq!(file(store, &approval("new")).await, Filed::Done);
    store.approve("new", "ops").await.unwrap().unwrap();
    store.write(age()).await.unwrap();
    assert_eq!(standing(store, None).await, []);
    store.expire(None).await.unwrap();
    assert!(store.read(sql!("SELECT id FROM approvals")).await.unwrap().rows.is_empty());
}
