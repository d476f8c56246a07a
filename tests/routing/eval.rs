use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{draft, shipped};
use crate::harness::{Mock, Project, assert_contains};

/// The router gets two right, one wrong and misses one, and selects for one of two near misses.
const CASES: &str = r#"{"prompt": "feed the wombat", "expected": "wombat"}
{"prompt": "tune the harp", "expected": "harp"}
{"prompt": "tune the harp for the wombat", "expected": "wombat"}
{"prompt": "zebra", "expected": "harp"}
{"prompt": "wombat", "expected": null}
{"prompt": "$(touch ran); 'quoted'", "expected": null}
"#;

fn project() -> Project {
    let project = Project::new();
    draft(&project, "wombat", "Feed a wombat.", "");
    draft(&project, "harp", "Tune a harp.", "");
    draft(&project, "hidden", "Stay unseen.", "invocation: {actors: {model: deny}}");
    project.write("cases.jsonl", CASES);
    project
}

fn eval(project: &Project, flags: &[&str]) -> Value {
    project.cli([&["--json", "eval", "cases.jsonl"], flags].concat()).ok().json()
}

#[test]
fn the_figures() {
    let report = eval(&project(), &[]);
    let expected = json!({
        "cases": 6, "top1": 0.5, "recall_at_5": 0.75, "accuracy": 0.5, "precision": 0.5,
        "recall": 0.5, "f1": 0.5, "false_activation": 0.5, "stability": null,
        "confusions": [
            {"expected": null, "selected": "wombat", "count": 1},
            {"expected": "wombat", "selected": "harp", "count": 1},
        ],
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&report[key], value, "{key} in {report:#}");
    }
    let printed = project().cli(["eval", "cases.jsonl"]).ok().stdout;
    for part in ["2 correct, 1 wrong skill, 1 missed", "CONFUSED WITH", "Suggested threshold"] {
        assert_contains(&printed, part);
    }
}

#[test]
fn the_suggested_threshold_gives_the_accuracy_that_it_promises() {
    let project = project();
    let before = eval(&project, &[]);
    project.config(&format!("router: {{threshold: {}}}", before["suggested_threshold"]));
    let after = eval(&project, &[]);
    assert_eq!(after["accuracy"], before["suggested_accuracy"]);
    assert!(after["accuracy"].as_f64() > before["accuracy"].as_f64());
}

#[test]
fn each_gate_passes_at_its_figure_and_fails_past_it() {
    let project = project();
    for (flag, met, unmet) in [
        ("--min-top1", "0.5", "0.51"),
        ("--min-recall-at-5", "0.75", "0.76"),
        ("--min-accuracy", "0.5", "0.51"),
        ("--min-precision", "0.5", "0.51"),
        ("--min-recall", "0.5", "0.51"),
        ("--min-f1", "0.5", "0.51"),
        ("--max-false-activation", "0.5", "0.49"),
    ] {
        eval(&project, &[flag, met]);
        assert_contains(project.cli(["eval", "cases.jsonl", flag, unmet]).exits(1).stderr, flag);
    }
    project.cli(["eval", "cases.jsonl", "--min-stability", "0"]).exits(1);
    project.cli(["eval", "cases.jsonl", "--min-f1", "90"]).exits(2);
}

#[test]
fn the_shipped_skills_keep_their_routing() {
    let project = shipped(&[
        "release-readiness",
        "build-diagnostics",
        "incident-notice",
        "order_status",
        "refund_order",
        "weather_query",
        "calculator",
    ]);
    project.write("cases.jsonl", include_str!("cases.jsonl"));
    assert_eq!(eval(&project, &[])["mistakes"], json!([]));
}

#[test]
fn cases_may_be_saved_in_any_way_but_not_mislabelled() {
    let project = project();
    project.write("cases.jsonl", format!("\u{feff}{}", CASES.replace('\n', "\r\n\r\n")));
    assert_eq!(eval(&project, &[])["cases"], 6);
    for (line, message) in [
        (r#"{"prompt": "x", "expected": "wombot"}"#, "did you mean `wombat`?"),
        (r#"{"prompt": "x"}"#, "set `expected`"),
        (r#"{"text": "x", "expected": null}"#, "`prompt` is missing"),
        ("x,wombat", "not a JSON object"),
    ] {
        project.write("cases.jsonl", format!("{CASES}{line}"));
        let stderr = project.cli(["eval", "cases.jsonl"]).exits(2).stderr;
        assert_contains(&stderr, "cases.jsonl:7: ");
        assert_contains(&stderr, message);
    }
}

#[test]
fn a_command_takes_the_routers_place() {
    let project = project();
    let report =
        eval(&project, &["--selector", "tee seen.json | grep -q '\"tune' && echo harp; true"]);
    assert_eq!((&report["top1"], &report["recall_at_5"]), (&json!(0.25), &Value::Null));
    assert_eq!(report["false_activation"], 0.0);
    let seen: Value = serde_json::from_str(&project.read("seen.json")).unwrap();
    assert_eq!(seen["prompt"], "$(touch ran); 'quoted'");
    assert_eq!(seen["skills"].as_array().unwrap().len(), 2);
    assert!(!project.path("ran").exists());

    let flips = "if rm flip 2>/dev/null; then echo harp; else touch flip; fi";
    assert_eq!(eval(&project, &["--selector", flips, "--repeat", "2"])["stability"], 0.0);
    assert_eq!(eval(&project, &["--selector", "echo harp", "--repeat", "2"])["stability"], 1.0);
}

#[test]
fn a_broken_selector_is_an_error_and_not_an_abstention() {
    for (command, timeout, message) in [
        ("exit 3", "2m", "the selector failed"),
        ("echo I would pick harp", "2m", "one skill's name"),
        ("exec sleep 600", "50ms", "took too long"),
    ] {
        let arguments = ["eval", "cases.jsonl", "--selector", command, "--timeout", timeout];
        assert_contains(project().cli(arguments).exits(1).stderr, message);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_model_behind_an_endpoint_takes_the_routers_place() {
    let requests = Arc::new(AtomicUsize::new(0));
    let complete = move |headers: HeaderMap, Json(body): Json<Value>| async move {
        if requests.fetch_add(1, Ordering::Relaxed) == 0 {
            return Err(StatusCode::TOO_MANY_REQUESTS);
        }
        if headers.get("authorization").is_none_or(|it| it != "Bearer sesame") {
            return Err(StatusCode::UNAUTHORIZED);
        }
        assert_eq!(body["model"], "tiny");
        let prompt = body["messages"][0]["content"].as_str().unwrap();
        let tools = body["tools"].as_array().unwrap().iter();
        let named = tools.filter(|it| prompt.contains(it["function"]["name"].as_str().unwrap()));
        Ok(Json(json!({"choices": [{"message": {"tool_calls": named.collect::<Vec<_>>()}}]})))
    };
    let mock = Mock::start(Router::new().route("/v1/chat/completions", post(complete)));
    let mut project = project();
    project.env("KEY", "sesame");
    for path in ["", "/v1/", "/v1/chat/completions"] {
        let url = format!("{}{path}", mock.url);
        let flags = ["--endpoint", &url, "--model", "tiny", "--api-key-env", "KEY", "--jobs", "3"];
        let report = eval(&project, &flags);
        assert_eq!((&report["recall"], &report["false_activation"]), (&json!(0.5), &json!(0.5)));
    }
    let ran = project.cli(["eval", "cases.jsonl", "--endpoint", &mock.url, "--model", "tiny"]);
    assert_contains(ran.exits(1).stderr, "401");
}
