//! A service has the rules of a guest, and so does a secret from elsewhere.

use super::*;
use crate::remote::service::Service;

const ADA: &str = "the-token-of-ada";

/// `child` in one version for each of `versions`: a path at the service, or else a probe. `probe`
/// calls it.
fn rig(service: &Service, rules: &str, versions: &[Option<&str>]) -> Rig {
    let url = service.url();
    let permissions =
        json!({"network": [url, "http://127.0.0.1:1"], "secrets": [{"name": "KEY", "for": [url]}]});
    let manifests = Vec::from_iter(versions.iter().zip(1..).map(|(place, version)| {
        let handler = place.map(|place| {
            let place =
                if place.starts_with('/') { format!("{url}{place}") } else { place.to_owned() };
            format!(
                "handler: {}\n",
                json!({"http": place, "headers": {"Authorization": "Bearer ${KEY}"}})
            )
        });
        (
            format!("child@{version}"),
            format!("{}permissions: {permissions}\n{rules}", handler.unwrap_or_default()),
        )
    }));
    let skills = [("probe", "")].into_iter().chain(manifests.iter().map(|(a, b)| (&**a, &**b)));
    let rig = Rig::idle(Store::Sqlite, &Vec::from_iter(skills));
    rig.configure(&format!("secrets: {{KEY: {{from: caller}}}}\ngrants: {{child: {permissions}}}"));
    rig.serve()
}

fn lending(mut call: Ask) -> Ask {
    call.body["secrets"] = json!({"KEY": ADA});
    call
}

fn child() -> Ask {
    lending(ask("child", []))
}

#[tokio::test]
async fn a_service_is_asked_once_with_a_key_of_its_own() {
    let service = Service::start();
    let rig = rig(&service, GATED, &[Some("/")]);
    rig.call(&ask("child", []).key("mine")).await.is("permission_denied");
    for call in [child().key("mine"), child().key("mine").user("bob"), child()] {
        rig.approve(&rig.call(&call).await.is("approval_required")).await;
        rig.call(&call).await.is("ok");
    }
    rig.call(&ask("child", []).key("mine")).await.is("ok");
    let keys = service.headers("idempotency-key");
    assert_eq!(keys.as_array().unwrap().len(), 3);
    assert!(
        keys[0].is_string() && keys[0] != keys[1] && keys[0] != "mine" && keys[2].is_null(),
        "{keys}"
    );
    assert!(!rig.leaks(ADA));
}

#[tokio::test]
async fn silence_holds_its_lock_and_is_unknown() {
    let service = Service::start();
    let rig = rig(&service, &format!("{LOCKED}limits: {{wait: 50ms, timeout: 60s}}"), &[Some("/")]);
    let hanging = child().arg("order", 1).arg("hang", true).key("k");
    let caller = tokio::spawn(rig.try_call(&hanging));
    eventually("it has arrived", async || service.seen().len() == 1).await;
    rig.call(&child().arg("order", 1)).await.is("busy");
    caller.abort();
    rig.call(&hanging).await.is("outcome_unknown");
    rig.call(&child().arg("order", 1)).await.is("ok");
}

#[tokio::test]
async fn a_lent_secret_reaches_a_child_also_after_a_pause() {
    let service = Service::start();
    let rig = rig(&service, &format!("{GATED}{CARD}"), &[Some("/")]);
    let parent = lending(ask("probe", [post("restock"), child().nested()]).key("k"));
    rig.approve(&refused_below(rig.call(&parent).await, "approval_required")).await;
    let mut bare = parent.clone();
    bare.body["secrets"] = json!({});
    assert_ne!(rig.call(&bare).await.kind(), "ok");
    rig.call(&parent).await.is("ok");
    rig.shop.saw(&["restock"]);

    let paying = child().arg("card", NUMBER);
    rig.approve(&rig.call(&paying).await.is("approval_required")).await;
    assert_eq!(rig.call(&paying).await.is("ok")["result"]["got"]["card"], NUMBER);
    assert_eq!(service.headers("authorization"), json!(vec![format!("Bearer {ADA}"); 2]));
    rig.rows().await;
    assert!(!rig.leaks(ADA) && !rig.leaks(NUMBER));
}

#[tokio::test]
async fn a_canary_that_is_out_of_reach_goes_back_and_spends_no_key() {
    let service = Service::start();
    let rig = rig(&service, "", &[Some("/"), Some("http://127.0.0.1:1/"), None]);
    rig.roll_out("child", 2, 50).await;
    let (mut numbers, mut failed) = (0.., Vec::new());
    eventually("it is rolled back", async || {
        let call = child().key(&numbers.next().unwrap().to_string());
        failed.extend((rig.call(&call).await.kind() == "unavailable").then_some(call));
        rig.get("/v1/rollouts/child").await.ok()["state"] == "rolled_back"
    })
    .await;
    rig.call(&failed[0]).await.is("ok");

    // Moving into the sandbox, and out again, is for an operator to accept.
    rig.roll_out("child", 3, 100).await;
    let back =
        rig.post("/v1/rollouts/child/start", json!({"version": "1.0.0", "percent": 10})).await;
    assert_contains(back.fails(422, "refused"), "! handler: is now an HTTP service");
}

#[tokio::test]
async fn a_replay_and_a_shadow_ask_no_service_and_need_no_secret() {
    let service = Service::start();
    let rig = rig(&service, "", &[Some("/"), Some("/")]);
    rig.post("/v1/rollouts/child/start", json!({"version": "2.0.0", "shadow": true})).await.ok();
    let told = rig.call(&child().key("k")).await.is("ok");
    eventually("the shadow agrees", async || {
        rig.get("/v1/rollouts/child").await.ok()["shadow"]["same"] == 1
    })
    .await;
    let report =
        rig.project.cli(["replay", told["call_id"].as_str().unwrap(), "--json"]).ok().json();
    assert_eq!((&report["replayed"], service.seen().len()), (&json!(1), 1));
}
