use std::time::Duration;

use serde_json::{Value, json};

use super::consent::{approval, claim, file};
use super::state::{get, set};
use super::{ago, awkward_names, behalf};
use crate::bundle::Digest;
use crate::call::{Actor, ErrorKind, Failure, Notes, Stage};
use crate::services::Recording;
use crate::store::{Filter, Forgotten, Record, Store, Wanted, open};

const HOUR: Duration = Duration::from_secs(3600);

pub(crate) fn record(id: &str) -> Record {
    let started_at = ago(Duration::ZERO);
    Record {
        call_id: id.into(),
        trace_id: format!("trace of {id}"),
        parent_call_id: None,
        skill: "cart".into(),
        version: Some("1.0.0".into()),
        digest: Some(Digest::of("cart")),
        actor: Actor::Model,
        user: None,
        conversation: None,
        token: None,
        started_at,
        since: started_at,
        duration: Duration::from_micros(1234),
        stage: Some(Stage::Completed),
        verified: true,
        content: false,
        arguments: json!({"z": 0.1, "a": u64::MAX}),
        result: Some(Ok(Value::Null)),
        notes: Notes::default(),
        recording: None,
    }
}

fn ids(records: Vec<Record>) -> String {
    records.iter().map(|record| record.call_id.as_str()).collect()
}

pub(super) async fn write(store: &dyn Store, records: impl IntoIterator<Item = Record>) {
    let mut rows = records.into_iter().map(|record| record.to_row());
    let mut bulk = rows.next().unwrap();
    rows.for_each(|row| bulk.append(row));
    store.write_bulk(bulk.into()).await.unwrap();
}

pub async fn a_record_comes_back_as_it_went_in(location: &str) {
    let store = open(location).await.unwrap();
    let deep = (0..127).fold(Value::Null, |inner, _| json!([inner]));
    let crash = Failure::new(ErrorKind::Crashed, "It broke.").with_detail("line 1\0");
    for (index, name) in awkward_names().into_iter().enumerate() {
        let begun = Record {
            skill: name.clone(),
            user: Some(name.clone()),
            conversation: Some(name.clone()),
            trace_id: name.clone(),
            arguments: deep.clone(),
            result: None,
            ..record(&index.to_string())
        };
        let filter = Filter { user: Some(Wanted::Exactly(name)), ..Filter::default() };
        for result in [
            None,
            Some(Err(crash.clone())),
            Some(Err(Failure::new(ErrorKind::ApprovalDenied, "No."))),
            Some(Ok(Value::Null)),
        ] {
            let record = Record { result, ..begun.clone() };
            write(&*store, [begun.clone(), record.clone()]).await;
            assert_eq!(store.calls(&filter).await, Ok(vec![record]));
        }
    }
    let recording = Some(Recording { seed: Some([7; 32]), ..Recording::default() });
    let recorded = Record { recording: recording.clone(), ..record("recorded") };
    write(&*store, [recorded]).await;
    assert_eq!(store.recording("recorded").await, Ok(recording));
    assert_eq!(store.recording("0").await, Ok(None));
}

pub async fn in_a_large_write_the_last_record_of_each_call_stands(location: &str) {
    let store = open(location).await.unwrap();
    let finished: Vec<_> = (0..200).map(|number| record(&format!("{number:03}"))).collect();
    let begun = |number: usize| Record { result: None, ..finished[number].clone() };
    write(&*store, [begun(5), begun(199)]).await;
    let mut records = finished.clone();
    records.insert(100, begun(100));
    records.insert(40, begun(150));
    write(&*store, records).await;

    let mut stored = store.calls(&Filter { limit: 300, ..Filter::default() }).await.unwrap();
    stored.sort_by(|a, b| a.call_id.cmp(&b.call_id));
    assert_eq!(stored, finished);
}

pub async fn filters_narrow_the_calls(location: &str) {
    let store = open(location).await.unwrap();
    let some = |text: &str| Some(text.to_owned());
    let busy = Some(Err(Failure::new(ErrorKind::Busy, "")));
    let records = [
        Record { started_at: ago(HOUR * 4), user: some("ada"), result: busy, ..record("a") },
        Record {
            started_at: ago(HOUR * 3),
            user: some("ada"),
            skill: "mail".into(),
            ..record("b")
        },
        Record { started_at: ago(HOUR), conversation: some("chat"), ..record("c") },
        Record { result: None, ..record("d") },
    ];
    write(&*store, records).await;
    let (all, some) = (Filter::default, |text: &str| Some(Wanted::Exactly(text.to_owned())));
    for (filter, expected) in [
        (Filter { limit: usize::MAX, ..all() }, "dcba"),
        (Filter { limit: 2, ..all() }, "dc"),
        (Filter { skill: some("cart"), ..all() }, "dca"),
        (Filter { user: some("ada"), ..all() }, "ba"),
        (Filter { user: some("ada"), skill: some("cart"), ..all() }, "a"),
        (Filter { conversation: some("chat"), ..all() }, "c"),
        (Filter { since: Some(ago(HOUR * 2)), ..all() }, "dc"),
        (Filter { failed: true, ..all() }, "da"),
        (Filter { until: Some(ago(HOUR * 2)), ..all() }, "ba"),
        (Filter { error: Some(ErrorKind::Busy), ..all() }, "a"),
        (Filter { error: Some(ErrorKind::OutcomeUnknown), ..all() }, "d"),
        (Filter { id: some("b"), ..all() }, "b"),
        (Filter { id: some("trace of c"), ..all() }, "c"),
    ] {
        assert_eq!(ids(store.calls(&filter).await.unwrap()), expected, "{filter:?}");
    }
}

pub async fn a_part_of_a_name_is_found_in_any_case(location: &str) {
    let store = open(location).await.unwrap();
    let users = ["Ada@example.com", "ÉLODIE", "Οδυσσεύς", "50%_!\\", "sha256:ada", "艾达", "İpek"];
    let records = ('a'..)
        .zip(users)
        .map(|(id, user)| Record { user: Some(user.into()), ..record(&id.to_string()) });
    write(&*store, Vec::from_iter(records)).await;
    for (typed, expected) in [
        ("ada ", "a"),
        ("EXAMPLE.", "a"),
        ("élo", "b"),
        ("ΟΔΥΣΣΕΎΣ", "c"),
        ("%", "d"),
        ("_", "d"),
        ("!\\", "d"),
        ("sha256:ada", "e"),
        ("256", ""),
        ("达", "f"),
        ("İP", "g"),
        ("a\0", ""),
    ] {
        let filter = Filter { user: Some(Wanted::new(typed.into(), true)), ..Filter::default() };
        assert_eq!(ids(store.calls(&filter).await.unwrap()), expected, "{typed}");
    }
}

pub async fn a_page_is_filled_past_rows_that_only_seem_to_match(location: &str) {
    let store = open(location).await.unwrap();
    let begun = |id, timeout: Duration| {
        let notes = Notes { timeout_ms: Some(timeout.as_millis() as u64), ..Notes::default() };
        let arguments = json!({"version": "2.0.0"});
        Record { started_at: ago(HOUR), result: None, arguments, notes, ..record(id) }
    };
    let wanted = Record { started_at: ago(HOUR * 2), version: Some("2.0.0".into()), ..record("a") };
    write(&*store, [wanted, begun("b", HOUR / 2), begun("c", HOUR * 2), begun("d", HOUR * 2)])
        .await;
    let one = || Filter { limit: 1, ..Filter::default() };
    for (filter, expected) in [
        (Filter { version: "2.0.0".parse().ok(), ..one() }, "a"),
        (Filter { version: "1.0.0".parse().ok(), ..one() }, "d"),
        (Filter { version: "3.0.0".parse().ok(), ..one() }, ""),
        (Filter { failed: true, ..one() }, "d"),
        (Filter { failed: true, ended: true, ..one() }, "b"),
        (Filter { error: Some(ErrorKind::OutcomeUnknown), ..Filter::default() }, "b"),
    ] {
        assert_eq!(ids(store.calls(&filter).await.unwrap()), expected, "{filter:?}");
    }
}

pub async fn a_trace_is_found_by_either_id(location: &str) {
    let store = open(location).await.unwrap();
    let root = Record { started_at: ago(HOUR), ..record("r") };
    let child = Record { trace_id: root.trace_id.clone(), ..record("c") };
    write(&*store, [child, root, record("x")]).await;
    for (id, expected) in [("trace of r", "rc"), ("r", "rc"), ("c", "rc"), ("x", "x"), ("\0", "")] {
        assert_eq!(ids(store.trace(id).await.unwrap()), expected, "{id}");
    }
}

pub async fn old_calls_expire(location: &str) {
    let store = open(location).await.unwrap();
    let old = (0..2500).map(|n| Record { started_at: ago(HOUR * 2), ..record(&n.to_string()) });
    write(&*store, old.chain([record("new")])).await;
    assert_eq!(
        (store.expire(Some(HOUR)).await, store.expire(Some(HOUR)).await),
        (Ok(true), Ok(false))
    );
    assert_eq!(store.expire(Some(Duration::MAX)).await, Ok(false));
    assert_eq!(ids(store.calls(&Filter::default()).await.unwrap()), "new");
}

pub async fn forgetting_erases_one_user(location: &str) {
    let store = open(location).await.unwrap();
    assert_eq!(store.forget("ada").await, Ok(Forgotten::default()));
    for user in [Some("ada"), Some("bob"), None] {
        let id = user.unwrap_or("-");
        let call = Record { user: user.map(Into::into), ..record(id) };
        write(&*store, [call]).await;
        store.state("cart", behalf(user), &set("k", id)).await.unwrap();
        claim(&store, Digest::of(id), user).await.unwrap();
    }
    file(&store, &approval("id")).await;

    assert_eq!(store.forget("").await, Ok(Forgotten::default()));
    assert_eq!(
        store.forget("ada").await,
        Ok(Forgotten { calls: 1, state: 1, keys: 1, approvals: 1 })
    );
    assert_eq!(ids(store.calls(&Filter::default()).await.unwrap()), "-bob");
    assert_eq!(get(&*store, Some("ada"), "k").await, None);
    assert_eq!(get(&*store, Some("bob"), "k").await.as_deref(), Some("bob"));
}

pub async fn a_call_in_flight_writes_nothing_of_a_forgotten_user(location: &str) {
    let store = open(location).await.unwrap();
    let of = |id, user: &str| Record { user: Some(user.into()), ..record(id) };
    let (early, rows) = (behalf(Some("ada")), [of("a", "ada"), of("b", "bob")]);
    tokio::time::sleep(Duration::from_millis(20)).await;
    store.forget("ada").await.unwrap();
    tokio::time::sleep(Duration::from_millis(20)).await;

    write(&*store, rows.into_iter().chain([of("c", "ada")])).await;
    assert_eq!(ids(store.calls(&Filter::default()).await.unwrap()), "cb");
    store.state("cart", early, &set("early", "")).await.unwrap();
    store.state("cart", behalf(Some("ada")), &set("late", "")).await.unwrap();
    assert_eq!(get(&*store, Some("ada"), "early").await, None);
    assert_eq!(get(&*store, Some("ada"), "late").await.as_deref(), Some(""));
}
