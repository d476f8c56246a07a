//! One consent, one run, of what was shown.

use super::*;

/// How many requests a token may have pending for a skill.
const MAX_PENDING: usize = 250;

#[tokio::test]
async fn the_row_names_the_approver() {
    let mut rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    for call in [pay("child"), ask("probe", [pay("child").nested()])] {
        let refusal = rig.call(&call).await;
        rig.approve(&refusal).await;
        rig.call(&call).await.is("ok");
        rig.crash(0).await;
        let row = rig.rows().await.into_iter().find(|row| row["skill"] == "child").unwrap();
        assert_eq!(row["approval"]["id"], refusal.approval());
        assert_contains(row["approval"]["by"].as_str().unwrap(), "ops");
        humantime::parse_rfc3339(row["approval"]["at"].as_str().unwrap()).unwrap();
    }
}

#[tokio::test]
async fn a_denial_stays_with_its_key() {
    let mut rig = Rig::new(&[("child", GATED)]);
    let call = pay("child").key("k");
    let refusal = rig.call(&call).await;
    rig.deny(&refusal, "over the limit").await;
    assert!(rig.pending().await.is_empty());
    let late = rig.post(&format!("/v1/approvals/{}", refusal.approval()), json!({})).await;
    assert!((400..500).contains(&late.status), "{late:?}");
    rig.crash(0).await;
    for _ in 0..2 {
        let reply = Server::call(&rig, "child", call.body.clone()).token(BOT).await;
        assert_contains(reply.fails(403, "approval_denied"), "over the limit");
    }
    let anew = rig.call(&pay("child")).await.is("approval_required");
    assert_ne!(anew.approval(), refusal.approval());
    rig.approve(&anew).await;
    rig.call(&call).await.is("approval_denied");
    rig.shop.saw(&[]);
    rig.call(&pay("child")).await.is("ok");
}

#[tokio::test]
async fn approvers_only_approve() {
    const GRACE: &str = "the-token-of-the-approver";
    let mut rig = Rig::idle(Store::Sqlite, &[("child", GATED)]);
    rig.project.env("GRACE", GRACE);
    rig.configure("  - {name: grace, env: GRACE, approver: true}");
    let rig = rig.serve();
    for (order, action, kind) in [(1, "", "ok"), (2, "/deny", "approval_denied")] {
        let call = pay("child").arg("order", order);
        let path = format!("/v1/approvals/{}{action}", rig.call(&call).await.approval());
        let body = if action.is_empty() { json!({}) } else { json!({"reason": "no"}) };
        for (token, status) in [(BOT, 403), (GRACE, 200)] {
            rig.get("/v1/approvals").token(token).await.has(status);
            rig.post(&path, body.clone()).token(token).await.has(status);
        }
        rig.call(&call).await.is(kind);
    }
    for path in ["/v1/calls", "/v1/catalog", "/v1/rollouts"] {
        rig.get(path).token(GRACE).await.fails(403, "forbidden");
    }
    for (path, body) in
        [("/v1/skills/child/disable", json!({})), ("/v1/forget", json!({"user": "ada"}))]
    {
        rig.post(path, body).token(GRACE).await.fails(403, "forbidden");
    }
}

#[tokio::test]
async fn nobody_is_buried() {
    let rig = Rig::new(&[("child", GATED), ("other", GATED)]);
    let oldest = rig.call(&pay("child").token(RIVAL)).await;
    for order in 0..MAX_PENDING {
        rig.call(&pay("child").arg("order", order)).await.is("approval_required");
    }
    let extra = pay("child").arg("order", "extra");
    rig.call(&extra).await.is("rate_limited");
    let known = rig.call(&pay("child").arg("order", 0)).await.is("approval_required");
    rig.call(&pay("other")).await.is("approval_required");
    rig.call(&pay("child").arg("order", "theirs").token(RIVAL)).await.is("approval_required");

    let mut ids: Vec<String> = Vec::new();
    for expected in [100, 100, MAX_PENDING + 3 - 200, 0] {
        let before = ids.last().map(|id| format!("&before={id}")).unwrap_or_default();
        let page = rig.get(&format!("/v1/approvals?limit=100{before}")).await.ok();
        assert_eq!(page.as_array().unwrap().len(), expected);
        ids.extend(page.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().into()));
    }
    assert_eq!(ids.last().unwrap(), oldest.approval());
    assert_eq!(ids.iter().collect::<std::collections::HashSet<_>>().len(), ids.len());
    rig.deny(&known, "make room").await;
    rig.call(&extra).await.is("approval_required");
}

#[tokio::test]
async fn one_request_one_arm() {
    let rig = Rig::new(&[("probe", ""), ("child", GATED), ("child@2", GATED)]);
    rig.roll_out("child", 2, 50).await;
    for order in 0..8 {
        let direct = pay("child").arg("order", order);
        let call = if order % 2 == 0 { direct } else { ask("probe", [direct.nested()]) };
        let first = rig.call(&call).await;
        for _ in 0..3 {
            assert_eq!(rig.call(&call).await.approval(), first.approval());
        }
        let shown = rig.approve(&first).await;
        rig.call(&call).await.is("ok");
        let row = rig.rows().await.into_iter().find(|row| row["skill"] == "child").unwrap();
        assert_eq!(row["version"], shown["version"]);
        assert!(rig.pending().await.is_empty());
        assert_ne!(rig.call(&call).await.approval(), first.approval());
        rig.deny(&rig.call(&call).await, "once is enough").await;
    }
    rig.shop.saw(&["pay"; 8]);
}

#[tokio::test]
async fn promotion_keeps_the_version() {
    let rig = Rig::new(&[("child", GATED), ("child@2", GATED)]);
    let calls = [1, 2].map(|order| pay("child").arg("order", order));
    rig.approve(&rig.call(&calls[0]).await).await;
    let pending = rig.call(&calls[1]).await;
    rig.roll_out("child", 2, 50).await;
    rig.operate("promote", "child").await;
    assert_eq!(rig.call(&calls[1]).await.approval(), pending.approval());
    rig.approve(&pending).await;
    for call in &calls {
        assert_eq!(rig.call(call).await.is("ok")["version"], "1.0.0");
        assert_eq!(rig.call(call).await.is("approval_required")["version"], "2.0.0");
    }
}

#[tokio::test]
async fn rollback_voids() {
    let rig = Rig::new(&[("child", GATED), ("child@2", GATED)]);
    rig.roll_out("child", 2, 100).await;
    rig.approve(&rig.call(&pay("child")).await).await;
    rig.operate("rollback", "child").await;
    assert_ne!(rig.call(&pay("child@2.0.0")).await.kind(), "ok");
    let anew = rig.call(&pay("child")).await.is("approval_required");
    rig.shop.saw(&[]);
    rig.approve(&anew).await;
    rig.call(&pay("child")).await.is("ok");
    rig.shop.saw(&["pay"]);
}

#[tokio::test]
async fn refusals_keep_it() {
    let child = format!("{GATED}{LOCKED}limits: {{wait: 50ms}}");
    let rig = Rig::new(&[("other", LOCKED), ("child", &child)]);
    let call = pay("child").arg("order", 1);
    rig.approve(&rig.call(&call).await).await;
    rig.operate("disable", "child").await;
    rig.call(&call).await.is("unavailable");
    rig.operate("enable", "child").await;
    let holder = hold(&rig, &held("other").arg("order", 1)).await;
    rig.call(&call).await.is("busy");
    finish(&rig, holder).await.is("ok");
    rig.call(&call).await.is("ok");
    rig.shop.saw(&["held", "pay"]);
}

#[tokio::test]
async fn a_cut_call_has_spent_it() {
    for by_kill in [false, true] {
        let mut rig = Rig::new(&[("child", GATED)]);
        rig.approve(&rig.call(&held("child")).await).await;
        let caller = hold(&rig, &held("child")).await;
        if by_kill {
            rig.crash(0).await;
        }
        caller.abort();
        rig.call(&held("child")).await.is("approval_required");
        rig.shop.saw(&["held"]);
    }
}

#[tokio::test]
async fn a_parents_is_given_back() {
    let rig = Rig::new(&[("probe", GATED), ("child", GATED)]);
    let call = ask("probe", [pay("child").nested()]);
    rig.approve(&rig.call(&call).await.is("approval_required")).await;
    rig.approve(&refused_below(rig.call(&call).await, "approval_required")).await;
    rig.call(&call).await.is("ok");
    rig.call(&call).await.is("approval_required");
    rig.shop.saw(&["pay"]);
}
