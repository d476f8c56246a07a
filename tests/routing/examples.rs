//! `router.examples`, and requests that are examples.

use serde_json::{Value, json};
use skillhost::{Actor, Host, RouteDecision};

use super::draft;
use crate::harness::{Project, assert_contains};

const OPENINGS: [&str; 4] = ["", "please ", "hello, ", "quick one: "];
/// What users say to each skill, in words that its description lacks.
const JARGON: [(&str, [&str; 3]); 3] = [
    ("access", ["my yubikey is lost", "okta rejects my yubikey", "okta locked me out"]),
    ("payroll", ["my payslip is wrong", "overtime missing on payslip", "when is overtime due"]),
    ("desks", ["reserve a hotdesk", "hotdesk near the atrium", "is the atrium free"]),
];

fn office() -> Project {
    let project = Project::new();
    draft(&project, "access", "Reset a password.", "");
    draft(&project, "payroll", "Answer questions on salary.", "");
    draft(&project, "desks", "Book a seat in the office.", "");
    draft(&project, "printer", "Fix a jammed printer.", "");
    project.config("router: {examples: past requests.jsonl}");
    teach(&project, &[]);
    project
}

fn line(prompt: &str, expected: Option<&str>) -> String {
    format!("{}\n", json!({"prompt": prompt, "expected": expected}))
}

/// The jargon, and these.
fn teach(project: &Project, more: &[(&str, Option<&str>)]) {
    let mut lines = String::new();
    for (skill, prompts) in JARGON {
        for prompt in prompts {
            lines.extend(OPENINGS.map(|it| line(&format!("{it}{prompt}"), Some(skill))));
        }
    }
    lines.extend(more.iter().map(|(prompt, expected)| line(prompt, *expected)));
    project.write("past requests.jsonl", lines);
}

async fn selected(host: &Host, text: &str) -> Option<String> {
    host.route(text, Actor::Model).await.unwrap().skill
}

#[tokio::test]
async fn past_requests_teach_new_words_and_crowd_out_no_skill() {
    let project = office();
    let taught = project.host().await;
    let untaught = project.config("").host().await;
    for (text, before, after) in [
        ("I need a new yubikey for okta", None, Some("access")),
        ("resend the payslip", None, Some("payroll")),
        ("reset my password", Some("access"), Some("access")),
        ("hello, please, the printer is jammed", Some("printer"), Some("printer")),
        ("the printer near the atrium is jammed", Some("printer"), Some("printer")),
        ("Explain rotary position embeddings.", None, None),
        ("hello, please", None, None),
    ] {
        assert_eq!(selected(&untaught, text).await.as_deref(), before, "{text}");
        assert_eq!(selected(&taught, text).await.as_deref(), after, "{text}");
    }
    let route = taught.route("resend the payslip", Actor::Model).await.unwrap();
    assert_eq!(route.candidates[0].matched, ["payslip"]);
    assert!(!route.example);
}

#[tokio::test]
async fn null_examples_teach_a_running_host_to_abstain() {
    let project = office();
    let (host, text) = (project.host().await, "where do I buy a 3d printer");
    assert_eq!(selected(&host, text).await.as_deref(), Some("printer"));
    let nulls = ["buy a 3d printer", "which 3d printer is good", "should I buy a printer"];
    teach(&project, &nulls.map(|it| (it, None)));
    assert_eq!(selected(&host, text).await, None);
    assert_eq!(selected(&host, "the printer is jammed").await.as_deref(), Some("printer"));

    project.write("past requests.jsonl", "{\"prompt\": \"half a li");
    assert_eq!(selected(&host, "resend the payslip").await.as_deref(), Some("payroll"));
    project.write("past requests.jsonl", "");
    assert_eq!(selected(&host, "resend the payslip").await, None);
}

#[tokio::test]
async fn the_threshold_follows_the_examples_unless_it_is_set() {
    let project = office();
    let bar = async |project: &Project, text| {
        let route = project.host().await.route(text, Actor::Model).await.unwrap();
        (route.threshold, route.margin)
    };
    let usual = bar(&project, "jammed printer").await.0;
    // Requests that are this much alike fit the wrong skill well, should theirs be absent.
    let alike = JARGON[..2].iter().flat_map(|(skill, prompts)| {
        let prompts =
            prompts.iter().flat_map(|it| OPENINGS.map(|opening| format!("{opening}{it}")));
        prompts.map(|it| line(&format!("dear concierge robot, {it}"), Some(skill)))
    });
    project.write("past requests.jsonl", String::from_iter(alike));
    assert!(bar(&project, "payslip").await.0 > usual + 0.05);
    assert!(bar(&project, "jammed printer").await.0 < usual + 0.01, "it has no examples");

    project.config("router: {examples: past requests.jsonl, threshold: 0.9, margin: 0.3}");
    assert_eq!(bar(&project, "payslip").await, (0.9, 0.3));
    assert_eq!(bar(&project, "jammed printer").await, (0.9, 0.3));
}

#[tokio::test]
async fn an_example_selects_its_skill_whatever_the_scores() {
    let project = office();
    let routing = "routing: {examples: [Reset a password, what is it?, /etc is full, 'C++', 怎么了], \
                   not_for: [password]}";
    draft(&project, "helpdesk", "Open a ticket.", routing);
    let past = [
        ("Reset a password", Some("access")),
        ("what is it", Some("desks")),
        ("fix a jammed printer", Some("desks")),
        ("C#", Some("payroll")),
        ("Book a seat in the office", None),
        ("help", Some("access")),
        ("help", Some("desks")),
        ("", Some("desks")),
    ];
    teach(&project, &past);
    for file in ["", ", examples: past requests.jsonl"] {
        let host =
            project.config(&format!("router: {{threshold: 1, margin: 1{file}}}")).host().await;
        for text in [
            "Reset a password",
            " reset  A PASSWORD!\n",
            "what is it",
            "/etc is full",
            "c++",
            "怎么了？",
        ] {
            let route = host.route(text, Actor::Model).await.unwrap();
            let found = (route.skill.as_deref(), route.score, route.example);
            assert_eq!(found, (Some("helpdesk"), 1.0, true), "{text}");
        }
    }
    let host = project.config("router: {examples: past requests.jsonl}").host().await;
    assert_eq!(selected(&host, "Fix a jammed printer.").await.as_deref(), Some("desks"));
    assert_eq!(selected(&host, "C#").await.as_deref(), Some("payroll"));
    assert_eq!(selected(&host, "Book a seat in the office").await, None);
    assert_eq!(selected(&host, "").await, None);
    assert_eq!(host.route("help", Actor::Model).await.unwrap().decision, RouteDecision::Ask);
}

#[tokio::test]
async fn a_blocked_skills_examples_neither_select_it_nor_move_a_score() {
    let (project, text) = (office(), "wipe my payslip");
    let alone = project.host().await.route(text, Actor::Model).await.unwrap();
    draft(&project, "wipe", "Erase a laptop.", "invocation: {actors: {model: deny}}");
    teach(&project, &[(text, Some("wipe")), ("wipe okta", Some("wipe"))]);
    let host = project.host().await;
    assert_eq!(host.route(text, Actor::Model).await.unwrap().without_blocked(), alone);
    assert_eq!(host.route(text, Actor::Human).await.unwrap().skill.as_deref(), Some("wipe"));
}

#[test]
fn a_name_that_no_skill_has_is_reported_and_left_out() {
    let project = office();
    let route = || project.cli(["--json", "route", "fax my payslip"]).ok();
    let clean = route();
    teach(
        &project,
        &[("fax my payslip", Some("fax")), ("fax it", Some("fax")), ("x", Some("desk"))],
    );
    let with_strays = route();
    assert_eq!((with_strays.json(), clean.stderr.as_str()), (clean.json(), ""));
    let checked = project.cli(["check"]).run();
    for told in [with_strays.stderr, checked.stdout + &checked.stderr] {
        assert_contains(
            &told,
            ".jsonl:37: 2 of the examples left out: there is no skill named `fax`",
        );
        assert_contains(&told, "did you mean `desks`?");
    }
}

#[test]
fn the_file_is_read_as_people_save_it_or_refused_by_line() {
    let project = office();
    let route = || project.cli(["--json", "route", "resend the payslip"]);
    let clean = route().ok().json();
    let lines = project.read("past requests.jsonl");
    let untidy = format!("\u{feff}{}\r\n\u{feff}{lines}", lines.replace('\n', "\r\n\r\n"));
    project.write("past requests.jsonl", untidy);
    assert_eq!(route().ok().json(), clean);

    project.write("past requests.jsonl", lines + "{\"prompt\": \"no label\"}");
    assert_contains(route().exits(2).stderr, "past requests.jsonl:37: set `expected`");
    let problems = project.cli(["--json", "check"]).run().json()["problems"].take();
    let is_it = |it: &Value| it["line"] == 37 && it["severity"] == "error";
    assert!(problems.as_array().unwrap().iter().any(is_it), "{problems:#}");
    project.config("router: {examples: absent.jsonl}");
    assert_contains(route().exits(2).stderr, "absent.jsonl: cannot read it");
    project.cli(["list"]).ok();
}

#[test]
fn eval_says_how_many_cases_are_examples() {
    let project = office();
    let cases = line("my payslip is wrong", Some("payroll")) + &line("new yubikey", Some("access"));
    project.write("cases.jsonl", cases);
    let report = project.cli(["--json", "eval", "cases.jsonl", "--repeat", "2"]).ok().json();
    assert_eq!((&report["examples"], &report["recall"]), (&json!(1), &json!(1.0)));
    assert_contains(project.cli(["eval", "cases.jsonl"]).ok().stdout, "so no test of it: 1");
}
