//! The routes that agents use.

use reqwest::Method;
use serde_json::{Value, json};

use super::{BOT, Held, OPS, Server, steps, with_probe, with_tokens};
use crate::harness::{Project, assert_contains, eventually};

#[tokio::test]
async fn a_call_carries_its_caller_to_the_guest_and_the_journal() {
    let project = with_tokens(with_probe(""));
    let server = Server::start(&project);
    let mut body = steps(json!([{"op": "context"}]));
    (body["user"], body["conversation"]) = (json!("阿达"), json!("c1"));
    let call = server.call("probe", body).token(BOT).await.ok();
    let (id, trace) = (&call["call_id"], &call["trace_id"]);
    assert_eq!(
        call["result"],
        json!({"call_id": id, "trace_id": trace, "actor": "agent", "user": "阿达", "conversation": "c1"})
    );
    let recorded = &server.get("/v1/calls").token(OPS).await.ok()[0];
    assert_eq!((&recorded["call_id"], &recorded["token"]), (id, &json!("bot")));
}

#[tokio::test]
async fn each_failure_has_the_status_of_its_kind() {
    let project = with_probe("parameters: {type: object, properties: {n: {type: integer}}}");
    project.probe("human_only", "invocation: {actors: {model: deny}}");
    project.probe("ungranted", "permissions: {state: true}");
    project.write("skills/draft/manifest.yaml", "name: draft\ndescription: Later.");
    let server = Server::start(&project);
    for (skill, body, status, kind) in [
        ("prob", json!({}), 404, "unknown_skill"),
        ("human_only", json!({}), 403, "not_eligible"),
        ("probe@0.1.0", json!({}), 403, "not_eligible"),
        ("ungranted", json!({}), 403, "permission_denied"),
        ("probe", json!({"arguments": {"n": "many"}}), 422, "invalid_arguments"),
        ("probe", steps(json!([{"op": "fail", "message": "No."}])), 200, "skill_error"),
        ("draft", json!({}), 200, "not_implemented"),
    ] {
        server.call(skill, body).anonymous().await.fails(status, kind);
    }
    let crash = server.call("probe", steps(json!([{"op": "crash", "message": "inner"}]))).await;
    crash.fails(200, "crashed");
    assert!(!crash.text.contains("inner"), "the detail is for the journal: {}", crash.text);
}

#[tokio::test]
async fn a_call_over_the_rate_says_when_to_retry() {
    let project = with_probe("limits: {rate: 1/hour}");
    let server = Server::start(&project);
    server.call("probe", json!({})).await.ok();
    let refused = server.call("probe", json!({})).await;
    refused.fails(429, "rate_limited");
    let seconds: u64 = refused.headers["retry-after"].to_str().unwrap().parse().unwrap();
    assert!((3000..=3600).contains(&seconds), "{seconds}");
}

#[tokio::test]
async fn an_idempotency_key_works_in_the_body_and_as_a_header() {
    let project = with_probe("");
    let server = Server::start(&project);
    let random = steps(json!([{"op": "random"}]));
    let mut keyed = random.clone();
    keyed["idempotency_key"] = json!("k");
    let first = server.call("probe", keyed.clone()).await.ok();
    let repeat = server.call("probe", random.clone()).header("idempotency-key", "k").await.ok();
    assert_eq!(first["result"], repeat["result"]);
    assert_ne!(first["result"], server.call("probe", random).await.ok()["result"]);
    server.call("probe", json!({"idempotency_key": "k"})).await.fails(409, "conflict");
    server
        .call("probe", keyed)
        .header("idempotency-key", "other")
        .await
        .fails(400, "invalid_request");
}

#[tokio::test]
async fn a_body_is_read_as_people_send_it() {
    let project = with_probe("");
    let server = Server::start(&project);
    for (body, result) in [
        ("", json!({})),
        ("\r\n", json!({})),
        (r#"{"arguments": null}"#, json!({})),
        ("\u{feff}{\r\n\"arguments\": {\"a\": \"é\"}}\r\n", json!({"a": "é"})),
        (r#"{"arguments": "{\"a\": 1}"}"#, json!({"a": 1})),
    ] {
        let request = server.request(Method::POST, "/v1/skills/probe/call");
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        assert_eq!(request.body(body).await.ok()["result"], result, "{body:?}");
    }
}

#[tokio::test]
async fn a_faulty_request_is_told_its_fault_and_runs_nothing() {
    let project = with_probe("");
    let server = Server::start(&project);
    for (body, fault) in [
        (r#"{"order_id": "A1"}"#, "unknown field `order_id`"),
        (r#"{"user": 7}"#, "user: invalid type"),
        (r#"{"actor": "root"}"#, "expected one of `human`"),
        (r#"{"user": "a", "user": "b"}"#, "duplicate field `user`"),
        (r#"{"arguments": {"#, "line 1"),
        ("{} {}", "trailing characters"),
        (r#"[{}, "human", null, null, null]"#, "object"),
        (&format!(r#"{{"arguments": {}"#, "[".repeat(100_000)), "recursion limit"),
    ] {
        let reply = server.call("probe", Value::Null).body(body.to_owned()).await;
        assert_contains(reply.fails(400, "invalid_request"), fault);
    }
    for (path, fault) in [
        ("/v1/tools", "missing field `format`"),
        ("/v1/tools?format=other", "anthropic"),
        ("/v1/calls?skil=probe", "unknown field `skil`"),
        ("/v1/calls?since=soon", "`soon`"),
        ("/v1/calls?limit=99999999", "at most"),
        ("/v1/skills/%FF", "UTF-8"),
    ] {
        assert_contains(server.get(path).await.fails(400, "invalid_request"), fault);
    }
    server.get("/v1/nothing").await.fails(404, "not_found");
    server.get("/v1/skills/probe/call").await.fails(405, "method_not_allowed");
    assert_eq!(server.get("/v1/calls").await.ok(), json!([]));
}

#[tokio::test]
async fn tools_and_dispatch_mirror_the_commands() {
    let project = with_probe("");
    project.probe("human_only", "invocation: {actors: {model: deny}}");
    let server = Server::start(&project);
    for format in ["openai", "openai-responses", "anthropic", "gemini"] {
        let tools = server.get(&format!("/v1/tools?format={format}")).anonymous().await;
        assert_eq!(tools.ok(), project.cli(["tools", "--format", format]).ok().json());
        assert!(tools.text.contains("probe") && !tools.text.contains("human_only"));
    }

    let call = |id, name| json!({"id": id, "type": "function", "function": {"name": name, "arguments": "{\"a\": 1}"}});
    let message =
        json!({"role": "assistant", "tool_calls": [call("1", "probe"), call("2", "human_only")]});
    let results = server.post("/v1/dispatch?format=openai&user=ada", message.clone()).await.ok();
    assert_eq!(results[0]["content"], r#"{"a":1}"#);
    let command = project.cli(["dispatch", "--format", "openai"]).stdin(message.to_string());
    assert_eq!(results, command.ok().json());
    assert_eq!(server.get("/v1/calls?user=ada").await.ok().as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn only_an_admin_learns_of_the_skills_that_an_actor_may_not_use() {
    let project = Project::new();
    project.shipped("weather_query").write(
        "skills/wipe/manifest.yaml",
        "name: wipe\ndescription: Wipe the weather forecast archive.\ntags: [ops]\n\
         invocation: {actors: {model: deny}}",
    );
    let server = Server::start(&project);
    let prompt = json!({"text": "What is the weather forecast for Paris?"});
    let routed = server.post("/v1/route", prompt.clone()).anonymous().await;
    assert_eq!(routed.ok()["skill"], "weather_query");
    assert!(!routed.text.contains("wipe"), "{}", routed.text);
    assert_eq!(server.post("/v1/route", prompt).await.ok()["blocked"][0]["skill"], "wipe");

    let listed = server.get("/v1/skills").anonymous().await;
    assert!(listed.text.contains("weather_query") && !listed.text.contains("wipe"));
    let tagged = server.get("/v1/skills?actor=human&tag=OPS").await.ok();
    assert_eq!(tagged, project.cli(["list", "--json", "--tag", "ops"]).ok().json());
    assert_eq!(server.get("/v1/catalog").await.ok()[1]["actors"][1]["allowed"], false);
}

#[tokio::test]
async fn a_caller_that_leaves_cancels_its_call() {
    let held = Held::new();
    let server = Server::with(&held.0, &["--trust"]);
    let caller = tokio::spawn(server.call("probe", Held::call()).send());
    held.started().await;
    caller.abort();
    let kind = async || server.get("/v1/calls").await.ok()[0]["error"]["kind"].clone();
    eventually("the call has ended", async || kind().await != "outcome_unknown").await;
    assert_eq!(kind().await, "cancelled");
}
