use serde_json::{Value, json};
use skillhost::{Actor, Error, RouteDecision};

use super::{draft, instruction_skills};
use crate::harness::{Project, assert_contains, eventually};

fn route(project: &Project, text: &str, actor: &str) -> Value {
    project.cli(["--json", "route", text, "--actor", actor]).ok().json()
}

#[test]
fn the_shipped_skills_get_their_requests_and_no_others() {
    let project = instruction_skills();
    for (text, decision, skill) in [
        ("Is version 2.4.0 ready to publish?", "select", json!("release-readiness")),
        ("Why did today's package build fail?", "select", json!("build-diagnostics")),
        ("Explain rotary position embeddings.", "abstain", Value::Null),
    ] {
        let route = project.cli(["--json", "route", text]).ok().json();
        assert_eq!((&route["decision"], &route["skill"]), (&json!(decision), &skill), "{route:#}");
        assert_eq!(route["channel"], "implicit-model");
        assert_eq!(route["adapter"], "extension");
    }
}

#[test]
fn the_shipped_skills_pass_the_strict_check_and_bind_their_arguments() {
    let project = instruction_skills();
    assert_eq!(project.cli(["--json", "check", "--strict"]).ok().json()["problems"], json!([]));
    let called = project.cli(["call", "/release-readiness", "v2.4.0"]).ok();
    assert_contains(&called.stdout, "ready to release: v2.4.0");
    let called = project.cli(["call", "/incident-notice", "Card payments"]).ok();
    assert_contains(&called.stdout, "**Card payments**, whose status is **investigating**");
}

#[test]
fn a_score_is_explained() {
    let ran = instruction_skills().cli(["route", "Why", "did the release build fail?"]).ok();
    for part in ["select build-diagnostics", "matched build", "lowered by", "incident-notice"] {
        assert_contains(&ran.stdout, part);
    }
}

#[tokio::test]
async fn a_blocked_best_match_neither_hides_nor_moves_the_second() {
    let (project, text) = (Project::new(), "refund my order");
    draft(&project, "policy", "Explain the rules for refunds of an order.", "");
    let alone = project.host().await.route(text, Actor::Model).await.unwrap();
    draft(&project, "refund_order", "Refund an order.", "invocation: {actors: {model: deny}}");
    let host = project.host().await;

    let route = host.route(text, Actor::Model).await.unwrap();
    assert_eq!(route.skill.as_deref(), Some("policy"));
    assert_eq!(route.blocked[0].skill, "refund_order");
    assert_eq!(route.blocked[0].reason, "invocation.actors.model: deny");
    assert_eq!(route.without_blocked(), alone);
    let route = host.route(text, Actor::Human).await.unwrap();
    assert_eq!(route.skill.as_deref(), Some("refund_order"));
}

#[tokio::test]
async fn a_running_host_stops_offering_a_disabled_skill() {
    let project = Project::new();
    draft(&project, "refund", "Refund an order.", "");
    let host = project.host().await;
    let decision = async || host.route("refund", Actor::Model).await.unwrap().decision;
    assert_eq!(decision().await, RouteDecision::Select);
    project.cli(["disable", "refund"]).ok();
    eventually("it abstains", async || decision().await == RouteDecision::Abstain).await;
}

#[test]
fn an_explicit_request_binds_its_arguments_and_bypasses_nothing() {
    let project = instruction_skills();
    let text = "/incident-notice status=resolved 'Card payments; $(id)'";
    let allowed = route(&project, text, "human");
    assert_eq!(allowed["skill"], "incident-notice");
    assert_eq!(allowed["channel"], "explicit-human");
    assert_eq!(
        allowed["arguments"],
        json!({"status": "resolved", "service": "Card payments; $(id)"})
    );

    let (blocked, absent) =
        (route(&project, text, "model"), route(&project, "/incident-note", "model"));
    assert_eq!(blocked["decision"], "abstain");
    assert_eq!(blocked["reason"], absent["reason"]);
    assert_eq!(route(&project, "/release-readiness@0.1.0", "model")["decision"], "abstain");
    assert_eq!(route(&project, "/release-readiness@0.1.0", "human")["decision"], "select");
    let unbound = route(&project, "/incident-notice", "human");
    assert_contains(unbound["reason"].as_str().unwrap(), "service");
}

#[test]
fn the_configuration_sets_the_threshold_and_the_margin() {
    let project = instruction_skills();
    let text = "Why did the release build fail?";
    for (config, decision) in [("{threshold: 0.99}", "abstain"), ("{margin: 0.99}", "ask")] {
        project.config(&format!("router: {config}"));
        let route = route(&project, text, "model");
        assert_eq!((&route["decision"], &route["skill"]), (&json!(decision), &Value::Null));
    }
}

#[tokio::test]
async fn an_oversized_request_is_refused() {
    let host = Project::new().host().await;
    let refused = host.route(&"a ".repeat(1 << 20), Actor::Model).await;
    assert!(matches!(refused, Err(Error::Invalid(_))), "{refused:?}");
}

#[test]
fn check_warns_of_descriptions_without_failing() {
    let project = Project::new();
    draft(&project, "a", "Refund a delivered order.", "");
    draft(&project, "b", "Refunds delivered orders.", "");
    draft(&project, "c", "Helps with things.", "");
    let ran = project.cli(["check"]).ok();
    assert_contains(&ran.stdout, "b/manifest.yaml:2: description: it is too like that of `a`");
    assert_contains(&ran.stdout, "c/manifest.yaml:2: description: it is vague");
}
