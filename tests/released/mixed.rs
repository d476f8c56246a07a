//! A fleet halfway through its upgrade: release 1 and today's binary on one store.

use futures::future::join_all;
use serde_json::{Value, json};

use super::Release::{self, First, Today};
use super::handlers::{COMMAND, manifest};
use crate::harness::{assert_contains, eventually};
use crate::http::Server;
use crate::stored::site::{BOT, Backend, OPS, Site};

macro_rules! on_both_stores {
    ($($test:ident)+) => {
        mod external {
            $(mod $test {
                use super::super::{Backend, Site, $test};

                #[tokio::test]
                #[ignore = "external: needs release 1"]
                async fn sqlite() {
                    $test(Site::new(Backend::Sqlite)).await;
                }

                #[tokio::test]
                #[ignore = "external: needs release 1 and Postgres"]
                async fn postgres() {
                    $test(Site::new(Backend::Postgres)).await;
                }
            })+
        }
    };
}

on_both_stores! {
    release_1_goes_on_serving_restarts_and_lists_the_journal
    each_honours_the_keys_of_the_other
    duplicates_that_reach_both_at_once_pay_once
    each_honours_the_approvals_of_the_other
    a_deployment_keeps_the_keys_that_today_does_not_know
    release_1_never_takes_a_denial_for_consent
}

/// Release 1 starts first, as it does in an upgrade.
async fn servers(site: &Site) -> [Server; 2] {
    let first = serve(site, First);
    // A store that is opened lazily exists from here on.
    assert_eq!(first.call("child", json!({"user": "eve"})).await.ok()["result"], 1);
    [first, serve(site, Today)]
}

fn serve(site: &Site, release: Release) -> Server {
    let mut server = release.serve(&site.project);
    server.token = Some(BOT.to_owned());
    server
}

fn payment(amount: usize, key: Option<&str>) -> Value {
    json!({"arguments": {"amount": amount}, "user": "ada", "idempotency_key": key})
}

fn deploy(site: &Site, release: Release, version: &str, flags: &[&str]) {
    site.project.write("quote/manifest.yaml", manifest("quote", &format!("version: {version}")));
    site.project.write("quote/handler.wasm", COMMAND);
    release.ok(&site.project, &[&["deploy", "quote"], flags].concat());
}

async fn ask_for_approval(server: &Server, body: &Value) -> String {
    let refusal = server.call("other", body.clone()).await;
    refusal.fails(403, "approval_required");
    refusal.has(403)["error"]["approval_id"].as_str().unwrap().to_owned()
}

async fn journal(server: &Server) -> Vec<Value> {
    serde_json::from_value(server.get("/v1/calls?limit=1000").token(OPS).await.ok()).unwrap()
}

async fn release_1_goes_on_serving_restarts_and_lists_the_journal(site: Site) {
    let [mut first, today] = servers(&site).await;
    let approval = ask_for_approval(&today, &payment(1, None)).await;
    site.json(&["approve", &approval]);
    let mut made = Vec::new();
    for (skill, arguments, key) in [
        ("other", json!({"amount": 1}), None),
        ("probe", json!({"amount": "2", "receipt": true, "card": "4242-4242"}), Some("a")),
        ("probe", json!({"amount": "2", "receipt": true, "card": "4242-4242"}), Some("a")),
        ("probe", json!({"amount": 3}), Some("a")),
        ("probe", json!({"amount": 4, "decline": true}), None),
        ("probe", json!({}), None),
        ("absent", json!({}), None),
    ] {
        let body = json!({"arguments": arguments, "user": "ada", "idempotency_key": key});
        let reply = today.call(skill, body).await;
        made.push(reply.has(reply.status));
    }
    // Listing writes out the rows that today's server still holds.
    journal(&today).await;
    deploy(&site, Today, "1.0.0", &[]);
    deploy(&site, Today, "2.0.0", &["--steps", "50,100"]);
    eventually("release 1 serves today's canary", async || {
        let reply = first.call("quote", json!({})).await;
        reply.has(reply.status)["version"] == "2.0.0"
    })
    .await;

    for count in [2, 3] {
        assert_eq!(first.call("probe", payment(5, None)).await.ok()["result"], count);
        let listed = journal(&first).await;
        for call in &made {
            let row = listed.iter().find(|row| row["call_id"] == call["call_id"]);
            let ending = |it: &Value| [it["result"].clone(), it["error"]["kind"].clone()];
            assert_eq!(row.map(ending), Some(ending(call)), "{call}");
        }
        assert_eq!(first.get("/v1/rollouts/quote").token(OPS).await.ok()["percent"], 50);
        first.stop().await;
        first = serve(&site, First);
    }
    assert_contains(First.ok(&site.project, &["calls", "--failed"]).stdout, "unknown_skill");
}

async fn each_honours_the_keys_of_the_other(site: Site) {
    let servers = servers(&site).await;
    for (maker, other) in [(0, 1), (1, 0)] {
        for (name, arguments) in [
            ("plain", json!({"currency": "EUR", "amount": 1})),
            ("defaulted", json!({"amount": 2})),
            ("repaired", json!({"amount": "3"})),
            ("sensitive", json!({"amount": 4, "card": "4242-4242"})),
            ("failed", json!({"amount": 5, "decline": true})),
        ] {
            let (key, before) = (format!("{name} {maker}"), site.payments().len());
            let body = json!({"arguments": arguments, "user": "ada", "idempotency_key": key});
            let outcome = servers[maker].call("probe", body.clone()).await.ok();
            let repeat = servers[other].call("probe", body).await.ok();
            for field in ["result", "error", "version"] {
                assert_eq!(repeat[field], outcome[field], "{key}");
            }
            servers[other].call("probe", payment(100, Some(&key))).await.fails(409, "conflict");
            assert_eq!(site.payments().len(), before + 1, "{key}");
        }

        let function = json!({"name": "probe", "arguments": r#"{"amount": 6}"#});
        let message = json!([{"id": "c0", "type": "function", "function": function}]);
        let path = format!("/v1/dispatch?format=openai&idempotency_key=message-{maker}");
        let results = servers[maker].post(&path, message.clone()).await.ok();
        assert_eq!(servers[other].post(&path, message).await.ok(), results);
    }
    assert_eq!(site.payments().len(), 12);

    for (maker, other) in [(First, 1), (Today, 0)] {
        let (doomed, before) = (serve(&site, maker), site.payments().len());
        let key = format!("unfinished {maker:?}");
        let body = json!({"arguments": {"amount": 7, "hang": true}, "idempotency_key": key});
        tokio::spawn(doomed.call("probe", body.clone()).send());
        eventually("it has paid", async || site.payments().len() > before).await;
        drop(doomed);
        servers[other].call("probe", body).await.fails(409, "outcome_unknown");
    }
    assert_eq!(site.payments().len(), 14);
}

async fn duplicates_that_reach_both_at_once_pay_once(site: Site) {
    let servers = servers(&site).await;
    for round in 0..20 {
        let body = payment(round, Some(&format!("ticket {round}")));
        let racers = servers.iter().cycle().skip(round).take(6);
        let replies = join_all(racers.map(|it| it.call("probe", body.clone()).into_future())).await;
        assert!(replies.iter().all(|reply| reply.ok()["result"] == round + 1), "{replies:#?}");
        assert_eq!(site.payments()[round..], [format!("{round} USD")]);
    }
}

async fn each_honours_the_approvals_of_the_other(site: Site) {
    let servers = servers(&site).await;
    // Each of asking, giving and spending on either release, and then spending on both at once.
    for round in 0..16 {
        let [asker, giver, spender] = [0, 1, 2].map(|bit| &servers[round >> bit & 1]);
        let body = payment(round, None);
        let id = ask_for_approval(asker, &body).await;
        let pending = giver.get("/v1/approvals").token(OPS).await.ok();
        assert!(pending.as_array().unwrap().iter().any(|it| it["id"] == id), "{pending}");
        giver.post(&format!("/v1/approvals/{id}"), json!({})).token(OPS).await.ok();

        let racers = if round < 8 { vec![spender] } else { servers.iter().collect() };
        join_all(racers.iter().map(|it| it.call("other", body.clone()).into_future())).await;
        for server in &servers {
            ask_for_approval(server, &body).await;
        }
        assert_eq!(site.payments()[round..], [format!("{round} USD")]);
    }
}

/// As a later release would add them.
async fn a_deployment_keeps_the_keys_that_today_does_not_know(site: Site) {
    deploy(&site, First, "1.0.0", &[]);
    let schedule = ["--steps", "50,80,100", "--min-calls", "1", "--min-time", "1ms"];
    deploy(&site, First, "2.0.0", &schedule);
    let later = |place: &str| json!({"in": place, "values": [1, null]});
    let places = ["", "/canary", "/canary/schedule"];
    site.edit_deployment(|document| {
        for place in places {
            document.pointer_mut(place).unwrap()["later"] = later(place);
        }
    });
    let survive = |change: &str, places: &[&str]| {
        let document = site.deployment();
        for place in places {
            let found = document.pointer(&format!("{place}/later"));
            assert_eq!(found, Some(&later(place)), "after {change}: {document:#}");
        }
    };

    eventually("today's host takes a step", async || {
        site.json(&["call", "quote"]);
        site.deployment()["canary"]["percent"] == 80
    })
    .await;
    survive("a step", &places);
    for (change, places) in [
        ("rollout set quote --percent 20", &places[..]),
        ("disable quote", &places),
        ("enable quote", &places),
        ("rollout promote quote", &[""]),
        ("rollout rollback quote", &[""]),
    ] {
        site.json(&change.split(' ').collect::<Vec<_>>());
        survive(change, places);
        First.ok(&site.project, &["rollout", "status", "quote"]);
    }
}

async fn release_1_never_takes_a_denial_for_consent(site: Site) {
    let [first, today] = servers(&site).await;
    for (amount, asker) in [&first, &today].into_iter().enumerate() {
        let body = payment(amount, None);
        let id = ask_for_approval(asker, &body).await;
        site.json(&["deny", &id, "--reason", "not this month"]);
        // The request is closed, so release 1 cannot turn it into consent either.
        let given = first.post(&format!("/v1/approvals/{id}"), json!({})).token(OPS).await;
        given.fails(404, "not_found");
        ask_for_approval(&first, &body).await;

        let denied = today.call("other", body.clone()).await;
        assert_contains(denied.fails(403, "approval_denied"), "not this month");
        ask_for_approval(&first, &body).await;
        assert_eq!(site.payments(), [""; 0]);

        journal(&today).await;
        let listed = First.ok(&site.project, &["calls", "--json"]).json();
        let is_denied = |row: &&Value| row["call_id"] == denied.has(403)["call_id"];
        let row = listed.as_array().unwrap().iter().find(is_denied);
        assert_eq!(row.map(|row| &row["ok"]), Some(&json!(false)), "{listed:#}");
    }
}
