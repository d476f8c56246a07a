//! `router.capture` keeps users' words, so it obeys all that the journal does.

use std::time::Duration;

use super::*;
use crate::mcp::client::{Client, SESSIONS};

const CAPTURE: &str = "router: {capture: true}";

fn capturing(store: Store, skills: &[(&str, &str)]) -> Rig {
    let rig = Rig::idle(store, skills);
    rig.configure(CAPTURE);
    rig.serve()
}

async fn search(rig: &Rig, user: &str, conversation: &str, text: &str) {
    let body = json!({"text": text, "user": user, "conversation": conversation});
    rig.post("/v1/route", body).token(BOT).await.ok();
}

fn by(user: &str, conversation: &str, call: Ask) -> Ask {
    call.user(user).with("conversation", conversation)
}

/// As `PROMPT: SKILL`.
async fn captured(rig: &Rig) -> Vec<String> {
    // A server writes what is queued before it lists calls.
    rig.rows().await;
    rig.captured().iter().map(|(prompt, skill)| format!("{prompt}: {skill}")).collect()
}

#[tokio::test]
async fn takes_the_first_success_of_the_callers_own() {
    let rig = capturing(Store::Sqlite, &[("probe", GATED), ("child", "")]);
    let earlier = by("ada", "c", ask("child", [])).key("k");
    rig.call(&earlier).await.is("ok");
    search(&rig, "ada", "c", "restock it").await;
    rig.call(&earlier).await.is("ok");
    rig.call(&by("ada", "c", ask("child", [fail()]))).await.is("skill_error");
    rig.call(&by("bob", "c", ask("child", []))).await.is("ok");
    rig.call(&by("ada", "d", ask("child", []))).await.is("ok");
    rig.call(&by("ada", "c", ask("child", [])).token(RIVAL)).await.is("ok");
    let call = by("ada", "c", restock_and_pay());
    let told = rig.call(&call).await.is("approval_required");
    assert!(captured(&rig).await.is_empty() && !rig.leaks("restock it"));

    rig.approve(&told).await;
    rig.call(&call).await.is("ok");
    assert_eq!(captured(&rig).await, ["restock it: probe"]);
}

async fn masks(store: Store) {
    let rig = capturing(store, &[("probe", ""), ("child", CARD), ("lookup", "")]);
    let charge = |card| ask("child", []).arg("card", card);
    for (conversation, text, calls) in [
        ("direct", format!("charge {NUMBER} now"), vec![charge(NUMBER)]),
        ("nested", format!("bill {NUMBER}"), vec![ask("probe", [charge(NUMBER).nested()])]),
        ("respelt", "charge 4111 2222 3333 4444".into(), vec![charge(NUMBER)]),
        ("detour", format!("child {NUMBER}"), vec![ask("lookup", []), charge(NUMBER)]),
        ("secret", format!("use {RIVAL}"), vec![ask("lookup", [])]),
        ("late", "wombat 5555-6666".into(), vec![ask("lookup", []), charge("5555-6666")]),
    ] {
        search(&rig, "ada", conversation, &text).await;
        for call in calls {
            rig.call(&by("ada", conversation, call)).await.is("ok");
        }
    }
    let expected = [
        "charge [redacted] now: child",
        "bill [redacted]: probe",
        "child [redacted]: child",
        "use [redacted]: lookup",
    ];
    assert_eq!(captured(&rig).await, expected);
    assert!(!rig.leaks(NUMBER) && !rig.leaks("4111 2222") && !rig.leaks(RIVAL));
}

#[tokio::test]
async fn is_masked() {
    masks(Store::Sqlite).await;
}

async fn forgets_and_expires(store: Store) {
    let is_embedded = matches!(store, Store::Sqlite);
    let rig = capturing(store, &[("probe", "")]);
    for (user, text) in [("ada", "a wombat"), ("bob", "a numbat")] {
        search(&rig, user, user, text).await;
        rig.call(&by(user, user, ask("probe", []))).await.is("ok");
    }
    search(&rig, "ada", "open", "a quokka").await;
    assert_eq!(captured(&rig).await, ["a wombat: probe", "a numbat: probe"]);
    rig.project.cli(["forget", "--user", "ada"]).ok();
    rig.call(&by("ada", "open", ask("probe", []))).await.is("ok");
    assert_eq!(captured(&rig).await, ["a numbat: probe"]);
    assert!(!rig.leaks("quokka") && (!is_embedded || !rig.leaks("wombat")));

    tokio::time::sleep(Duration::from_millis(1200)).await;
    rig.project.cli(["retention", "1s"]).ok();
    rig.project.cli(["call", "probe", "--trust"]).ok();
    assert!(captured(&rig).await.is_empty());
    // It rewrites the file, which then holds only what has a row.
    rig.project.cli(["forget", "--user", "nobody"]).ok();
    assert!(!is_embedded || !rig.leaks("numbat"));
}

#[tokio::test]
async fn goes_with_its_user_and_its_row() {
    forgets_and_expires(Store::Sqlite).await;
}

#[tokio::test]
async fn waits_for_the_store() {
    let mut rig = capturing(Store::Sqlite, &[("probe", ""), ("pure", "permissions: {}")]);
    rig.call(&ask("pure", [])).await.is("ok");
    rig.break_store();
    search(&rig, "ada", "c", "a wombat").await;
    rig.call(&by("ada", "c", ask("pure", []))).await.is("ok");
    rig.mend_store().await;
    assert_eq!(captured(&rig).await, ["a wombat: pure"]);
}

#[tokio::test]
async fn follows_a_client_on_stdio() {
    let rig = Rig::idle(Store::Sqlite, &[("probe", "")]);
    rig.configure(CAPTURE);
    let mut client = Client::start(&rig.project, SESSIONS, &["--tools", "search", "--trust"]);
    let meta = json!({"skillhost/conversation": "c"});
    let find = json!({"name": "find_skill", "arguments": {"query": "a numbat"}, "_meta": meta});
    let call = json!({"name": "call_skill", "arguments": {"name": "probe"}, "_meta": meta});
    client.result("tools/call", find);
    client.call("find_skill", json!({"query": "a wombat"}));
    client.call("call_skill", json!({"name": "probe"}));
    client.result("tools/call", call);
    let expected = ["a wombat", "a numbat"].map(|it| (it.to_owned(), "probe".to_owned()));
    eventually("both are captured", async || rig.captured() == expected).await;
}

#[tokio::test]
async fn needs_a_conversation_over_http() {
    let rig = capturing(Store::Sqlite, &[("probe", "")]);
    rig.post("/v1/route", json!({"text": "a wombat"})).token(BOT).await.ok();
    rig.call(&ask("probe", [])).await.is("ok");
    let search = rig.post("/v1/route", json!({"text": "a numbat"})).token(BOT);
    search.header("Skillhost-Conversation", "c").await.ok();
    rig.call(&by("ada", "c", ask("probe", []))).await.is("ok");
    assert_eq!(captured(&rig).await, ["a numbat: probe"]);
}

mod external {
    use super::*;

    #[tokio::test]
    #[ignore = "external: needs Postgres"]
    async fn on_postgres() {
        masks(Store::Postgres).await;
        forgets_and_expires(Store::Postgres).await;
    }
}
