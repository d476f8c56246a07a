//! `test`, and the shipped skills under it.

use serde_json::json;

use crate::harness::{Project, Ran, assert_contains, repository};

fn test(skill: &str, cases: &str, code: i32) -> Ran {
    let project = Project::new();
    project.shipped(skill).write(&format!("skills/{skill}/tests.yaml"), cases);
    let ran = project.cli(["test"]).exits(code);
    assert!(!project.path(".skillhost").exists(), "a test leaves no record");
    ran
}

#[test]
fn every_shipped_skill_has_tests_and_the_built_ones_pass() {
    for entry in repository().join("skills").read_dir().unwrap() {
        let folder = entry.unwrap().path();
        assert!(folder.is_file() || folder.join("tests.yaml").exists(), "{}", folder.display());
        if ["Cargo.toml", "SKILL.md"].iter().any(|file| folder.join(file).exists()) {
            Project::new().cli(["test".as_ref(), folder.as_os_str()]).ok();
        }
    }
}

#[test]
fn a_bare_test_of_a_fresh_checkout_passes_and_names_what_it_left_out() {
    let mut project = Project::new();
    project.env("PATH", "");
    for entry in repository().join("skills").read_dir().unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            project.shipped_source(entry.file_name().to_str().unwrap());
        }
    }
    let unbuilt = ["compare_texts", "convert_time", "subnet_info"];
    // This checkout may not be fresh.
    for skill in unbuilt {
        _ = std::fs::remove_file(project.path(&format!("skills/{skill}/handler.wasm")));
    }

    let printed = project.cli(["test"]).ok().stdout;
    assert_contains(&printed, "which takes Go; run `skillhost build skills/subnet_info`");
    assert_contains(printed.lines().last().unwrap(), &unbuilt.join(", "));
}

#[test]
fn an_unbuilt_skill_is_left_out_only_if_it_was_not_asked_for_and_others_are_tested() {
    let project = Project::new();
    project.cli(["new", "hello", "--lang", "go"]).ok();
    assert_contains(project.cli(["test"]).exits(1).stdout, "FAIL  not built yet");

    project.shipped_source("calculator");
    assert_eq!(project.cli(["test", "--json"]).ok().json()["left_out"], json!(["hello"]));
    for folder in ["skills", "skills/hello"] {
        assert_eq!(project.cli(["test", folder, "--json"]).exits(1).json()["left_out"], json!([]));
    }

    project.write("skills/calculator/tests.yaml", "- {arguments: {expression: 1/0}, expect: {}}");
    assert_eq!(project.cli(["test", "--json"]).exits(1).json()["left_out"], json!(["hello"]));
}

#[test]
fn a_wrong_result_is_shown_as_a_diff() {
    let ran = test("order_status", "- {arguments: {order_id: A1002}, expect: {status: lost}}", 1);
    assert_contains(&ran.stdout, r#"FAIL  {"order_id":"A1002"}"#);
    assert_contains(&ran.stdout, "-  \"status\": \"lost\"\n        +  \"status\": \"shipped\"\n");
    assert_contains(&ran.stdout, "0 passed, 1 failed");
}

#[test]
fn expected_text_must_be_in_the_result() {
    let case = "- {arguments: {order_id: A1002}, expect: {}, expect_text: [lamp, kettle]}";
    let ran = test("order_status", case, 1);
    assert_contains(&ran.stdout, r#""kettle" is nowhere in"#);
    assert!(!ran.stdout.contains(r#""lamp" is nowhere"#));
}

#[test]
fn an_error_must_have_its_kind_and_its_message() {
    let cases = "
- {arguments: {expression: 1/0}, expect: crashed}
- {arguments: {expression: 1/0}, expect: {error: skill_error, message: infinity}}
- {arguments: {expression: 1/0}, expect: {}}
- {arguments: {expression: 1/1}, expect: skill_error}
- {arguments: {expression: 1/0}, expect: skill_error}";
    assert_contains(test("calculator", cases, 1).stdout, "1 passed, 4 failed");
}

#[test]
fn a_request_without_a_mock_fails_the_case_though_the_handler_copes() {
    for mock in [
        "url: 'https://api.open-meteo.com/v1/search'",
        "url: 'https://geocoding-api.open-meteo.com/v1'",
        "url: 'https://geocoding-api.open-meteo.com/v1/search?name=Rome'",
        "url: 'https://geocoding-api.open-meteo.com/v1/search', method: POST",
        "url: 'https://geocoding-api.open-meteo.com/v1/search', with_headers: {a: b}",
        "url: 'https://geocoding-api.open-meteo.com/v1/search', with_json: {}",
    ] {
        let case =
            format!("- {{arguments: {{city: Oslo}}, http: [{{{mock}}}], expect: skill_error}}");
        let ran = test("weather_query", &case, 1);
        assert_contains(&ran.stdout, "no mock under `http` matches GET https://geocoding-api");
        assert_contains(&ran.stdout, "log: unreachable");
    }
}

#[test]
fn mocks_that_match_take_turns_and_are_counted() {
    let project = Project::new();
    project.probe("probe", "permissions: {network: [https://api.test]}");
    let cases = "
- arguments: {steps: [&get {op: http, url: 'https://api.test/'}, *get, *get]}
  http:
    - {url: 'https://api.test', status: 503}
    - {url: 'https://api.test', times: 2}
    - {url: 'https://api.test/never', times: 1}
  expect: {status: 200}";
    let report = project.write("skills/probe/tests.yaml", cases).cli(["test", "--json"]).exits(1);
    let faults = &report.json()["skills"][0]["cases"][0]["faults"];
    assert_eq!(*faults, json!(["requests to https://api.test/never: expected 1, got 0"]));
}

#[test]
fn a_mock_tells_never_sent_from_may_have_arrived_through_both_interfaces() {
    let project = Project::new();
    project.probe("probe", "permissions: {network: [https://api.test]}");
    let cases = [
        ("http", "unreachable", "unreachable"),
        ("http", "outcome_unknown", "outcome_unknown"),
        ("wasi_http", "unreachable", "DestinationUnavailable"),
        ("wasi_http", "outcome_unknown", "ConnectionTerminated"),
    ];
    let cases = cases.map(|(op, error, heard)| {
        let url = "https://api.test/pay";
        json!({
            "arguments": {"all": true, "steps": [{"op": op, "method": "POST", "url": url}]},
            "http": [{"url": url, "error": error, "times": 1}],
            "expect": [{"error": heard}],
        })
    });
    project.write("skills/probe/tests.yaml", json!(cases).to_string());
    assert_contains(project.cli(["test"]).ok().stdout, "4 passed");
}

#[test]
fn a_request_that_the_gate_would_refuse_reaches_no_mock() {
    let project = Project::new();
    project.probe("probe", "permissions: {network: true}");
    let cases = "
- arguments:
    all: true
    steps:
      - {op: http, url: 'https://api.test/', method: TRACE}
      - {op: http, url: 'https://api.test/', method: POST, bytes: 16777217}
      - {op: http, url: 'http://127.0.0.1/'}
      - {op: http, url: 'https://api.test/'}
  http: [{url: 'https://api.test', times: 1}, {url: 'http://127.0.0.1', times: 0}]
  expect: [{error: invalid_request}, {error: too_large}, {error: permission_denied}, {status: 200}]";
    project.write("skills/probe/tests.yaml", cases).cli(["test", "--trust"]).ok();
}

#[test]
fn calls_to_skills_and_the_state_left_behind_are_checked() {
    let cases = "
- {arguments: {order_id: A1001}, expect: crashed}
- arguments: {order_id: A1001}
  skills:
    order_status:
      with_arguments: {order_id: A1002}
      result: {status: delivered, total: '1', currency: USD}
  expect: {status: refunded}
  expect_state: {refund/A1001: null}";
    let ran = test("refund_order", cases, 1);
    assert_contains(&ran.stdout, "no mock under `skills` answers order_status");
    assert_contains(&ran.stdout, "the arguments for order_status differ");
    assert_contains(&ran.stdout, "the state at `refund/A1001` differs");
}

#[test]
fn a_faulty_file_is_refused_with_its_line() {
    for (cases, message) in [
        (
            "- expect: 1\n  argumnets: {}",
            "tests.yaml:2: argumnets: unknown key `argumnets`; did you",
        ),
        ("- arguments: {}", "`expect`"),
        (
            "- expect: 1\n  http: [{url: /orders}]",
            "tests.yaml:2: http: `/orders` is not a whole URL",
        ),
        ("- expect: 1\n  skills: {a: {}}", "either a `result`"),
        ("- expect: 1\n  now: today", "in UTC"),
        ("# None yet.\n", "no cases"),
    ] {
        assert_contains(test("calculator", cases, 2).stderr, message);
    }
}
