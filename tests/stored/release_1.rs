//! Work that release 1 left in its store carries on. `release-1/record.py` shows what that was.

use serde_json::{Value, json};

use super::site::{BOT, Backend, OPS, Site};
use crate::harness::eventually;
use crate::released::Release;

macro_rules! on_both_stores {
    ($($test:ident)+) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $test() {
                super::$test(super::Site::restored(super::Backend::Sqlite)).await;
            })+
        }
        mod external {
            $(#[tokio::test]
            #[ignore = "external: needs Postgres"]
            async fn $test() {
                super::$test(super::Site::restored(super::Backend::Postgres)).await;
            })+
        }
    };
}

on_both_stores! {
    a_repeat_gets_its_first_outcome
    a_key_stays_with_its_token_and_user
    a_message_runs_nothing_again
    approvals_are_listed_given_and_spent
    recordings_replay_as_the_same
    state_and_a_nested_key_carry_on
    the_canary_keeps_its_counts_conversations_and_schedule
}

fn rows(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

async fn a_repeat_gets_its_first_outcome(site: Site) {
    let call = |key: &str, arguments: &Value, flags: &[&str]| {
        let call = ["call", "probe", &arguments.to_string(), "--json", "--idempotency-key", key];
        site.project.cli([&call, flags].concat())
    };
    for (key, arguments, flags, result) in [
        ("succeeded", json!({"amount": 1, "currency": "EUR"}), &[][..], 1),
        ("defaulted", json!({"amount": 2}), &[], 2),
        ("repaired", json!({"amount": "3"}), &[], 3),
        ("sensitive", json!({"amount": 4, "card": "4242-4242"}), &[], 4),
        ("nested", json!({"amount": 5, "receipt": true}), &["--user", "ada"], 5),
    ] {
        let repeat = call(key, &arguments, flags).ok().json();
        assert_eq!([&repeat["result"], &repeat["version"]], [&json!(result), &json!("1.0.0")]);
        let row = site.json(&["trace", repeat["call_id"].as_str().unwrap()]);
        assert_eq!(row[0]["repeat_of"], site.json(&["trace", key])[0]["call_id"], "{key}");
    }
    for (key, arguments, kind) in [
        ("failed", json!({"amount": 6, "decline": true}), "skill_error"),
        ("unfinished", json!({"amount": 7, "hang": true}), "outcome_unknown"),
        ("succeeded", json!({"amount": 100, "currency": "EUR"}), "conflict"),
        ("sensitive", json!({"amount": 4, "card": "5555-5555"}), "conflict"),
    ] {
        let error = &call(key, &arguments, &[]).exits(1).json()["error"];
        assert_eq!(error["kind"], kind, "{key}");
        assert_eq!(error["message"] == "The card was declined.", key == "failed");
    }
    assert_eq!(site.json(&["trace", "unfinished"])[0]["error"]["kind"], "outcome_unknown");
    assert_eq!(site.payments(), [""; 0]);

    call("new", &json!({"amount": 1}), &[]).ok();
    assert_eq!(site.payments(), ["1 USD"]);
}

async fn a_key_stays_with_its_token_and_user(site: Site) {
    let calls = site.json(&["calls", "--skill", "probe"]);
    let first = rows(&calls).iter().find(|call| call["token"] == "bot").unwrap();
    let server = Release::Today.serve(&site.project);
    let call = |skill, amount: u8, user: &str, key: &str| {
        let body = json!({"arguments": {"amount": amount}, "user": user, "idempotency_key": key});
        server.call(skill, body).token(BOT)
    };
    assert_eq!(call("probe", 10, "ada", "token").await.ok()["result"], first["result"]);
    // Its approval is spent, and a repeat needs no other.
    assert_eq!(call("other", 22, "ada", "approved").await.ok()["result"], "paid");
    assert_eq!(site.payments(), [""; 0]);

    call("probe", 10, "bob", "token").await.ok();
    call("probe", 10, "ada", "token").token(OPS).await.ok();
    assert_eq!(site.payments(), ["10 USD"; 2]);
}

async fn a_message_runs_nothing_again(site: Site) {
    let calls = [0, 1].map(|n| {
        let function = json!({"name": "probe", "arguments": json!({"amount": 8 + n}).to_string()});
        json!({"id": format!("c{n}"), "type": "function", "function": function})
    });
    let dispatch = ["dispatch", "--format", "openai", "--idempotency-key", "message"];
    let replies = site.project.cli(dispatch).stdin(json!(calls).to_string()).ok().json();

    let firsts = site.json(&["trace", "message"]);
    for (n, amount) in [8, 9].into_iter().enumerate() {
        let first = rows(&firsts).iter().find(|it| it["arguments"]["amount"] == amount).unwrap();
        assert_eq!(replies[n]["content"], first["result"].to_string());
    }
    assert_eq!(site.payments(), [""; 0]);
}

async fn approvals_are_listed_given_and_spent(site: Site) {
    let pending = site.json(&["approve"]);
    let [request] = rows(&pending) else { panic!("{pending}") };
    assert_eq!(["skill", "version", "user"].map(|key| &request[key]), ["other", "1.0.0", "ada"]);
    assert_eq!(request["arguments"]["amount"], 20);

    let server = Release::Today.serve(&site.project);
    let pay = |amount: u8, user: &str| {
        server.call("other", json!({"arguments": {"amount": amount}, "user": user})).token(BOT)
    };
    assert_eq!(pay(20, "ada").await.has(403)["error"]["approval_id"], request["id"]);
    site.json(&["approve", request["id"].as_str().unwrap()]);
    for amount in [20, 21] {
        pay(amount, "bob").await.fails(403, "approval_required");
        assert_eq!(pay(amount, "ada").await.ok()["result"], "paid");
        pay(amount, "ada").await.fails(403, "approval_required");
    }
    pay(22, "ada").await.fails(403, "approval_required");
    assert_eq!(site.payments(), ["20 USD", "21 USD"]);
}

async fn recordings_replay_as_the_same(site: Site) {
    let quotes = rows(&site.json(&["calls", "--skill", "quote"])).len();
    // Of the probe's ten calls, one handled a masked value and one never finished.
    for (skill, same) in [("probe", 8), ("child", 1), ("other", 1), ("quote", quotes)] {
        let report = site.json(&["replay", skill]);
        assert_eq!([&report["same"], &report["different"]], [same, 0], "{skill}: {report:#}");
    }
    assert_eq!(site.payments(), [""; 0]);
}

async fn state_and_a_nested_key_carry_on(site: Site) {
    let calls = site.json(&["calls", "--skill", "probe"]);
    let count = rows(&calls).iter().filter_map(|call| call["result"].as_u64()).max().unwrap();
    let paid = site.json(&["call", "probe", r#"{"amount": 1, "receipt": true}"#, "--user", "ada"]);
    assert_eq!(paid["result"], count + 1);
    // The child's key was used, so that call did not count a second receipt.
    assert_eq!(site.json(&["call", "child", "--user", "ada"])["result"], 2);
    assert_eq!(site.json(&["call", "child", "--user", "bob"])["result"], 1);

    site.json(&["forget", "--user", "ada"]);
    assert_eq!(site.json(&["calls", "--user", "ada"]), json!([]));
    assert_eq!(site.json(&["approve"]), json!([]));
    assert_eq!(site.json(&["call", "child", "--user", "ada"])["result"], 1);
}

async fn the_canary_keeps_its_counts_conversations_and_schedule(site: Site) {
    let status = || site.json(&["rollout", "status", "quote"]);
    let (before, calls) = (status(), site.json(&["calls", "--skill", "quote"]));
    let on = |version| rows(&calls).iter().filter(move |call| call["version"] == version);
    assert_eq!([&before["percent"], &before["steps"]], [&json!(50), &json!([50, 80, 100])]);
    for (arm, version) in [("stable", "1.0.0"), ("canary", "2.0.0")] {
        let arm = &before["arms"][arm];
        assert_eq!([&arm["calls"], &arm["failures"]], [on(version).count(), 1], "{before:#}");
        assert!(arm["version"] == version && arm["p50_ms"].is_number(), "{before:#}");
    }

    let again = |call: &Value| {
        let chat = call["conversation"].as_str().unwrap();
        assert_eq!(
            site.json(&["call", "quote", "--conversation", chat])["version"],
            call["version"]
        );
    };
    // The step needs twelve calls on the canary, and release 1 counted six.
    on("1.0.0").chain(on("2.0.0").skip(1)).for_each(again);
    assert_eq!(status()["percent"], 50);
    on("2.0.0").take(1).for_each(again);
    let _server = Release::Today.serve(&site.project);
    eventually("the canary takes its step", async || status()["percent"] == 80).await;

    site.json(&["rollout", "rollback", "quote"]);
    assert_eq!(site.json(&["call", "quote"])["version"], "1.0.0");
}
