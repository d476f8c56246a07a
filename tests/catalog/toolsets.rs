//! What `tools` and tools.generated.yaml come to.

use serde_json::{Value, json};

use crate::harness::{Project, assert_contains};
use crate::model::rig::{Rig, ask};

const SET: &str = "
tags: [shop]
invocation: {approval: required, actors: {model: deny}}
permissions: {network: [https://a.test, https://b.test], state: true}
resources: [shop]
limits: {timeout: 3s, memory: 64MiB}
tools:
  refund:
    description: Pays money back.
    parameters: {properties: {order: {type: string}}}
    resources: ['order:{order}']
    routing: {examples: [I want my money back]}
  look_up:
    description: Says where a parcel is.
    tags: [reading]
    invocation: {approval: none, actors: {model: allow}}
    permissions: {network: [https://b.test]}
    limits: {timeout: 1s}
";

fn project(rest: &str) -> Project {
    let project = Project::new();
    project.probe("probe", rest);
    project
}

fn show(project: &Project, name: &str) -> Value {
    project.cli(["show", name, "--json"]).ok().json()
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn a_tool_has_the_settings_of_its_set_apart_from_its_own() {
    let project = project(SET);
    let summary = |name| {
        let it = show(&project, name);
        let (limits, approval) = (&it["limits"], &it["invocation"]["approval"]);
        json!([
            it["set"],
            it["tags"],
            approval,
            it["audience"],
            it["permission_lines"],
            limits["timeout"],
            limits["memory"]
        ])
    };
    let all = ["network: https://a.test", "network: https://b.test", "state"];
    assert_eq!(
        summary("refund"),
        json!(["probe", ["shop"], "required", "human-only", all, "3s", "64MiB"])
    );
    assert_eq!(
        summary("look_up"),
        json!(["probe", ["shop", "reading"], "none", "shared", [all[1]], "1s", "64MiB"])
    );
    assert_eq!(show(&project, "refund")["resources"].as_array().unwrap().len(), 2);
    assert_eq!(show(&project, "refund")["digest"], show(&project, "probe")["digest"]);
}

#[test]
fn tools_are_listed_routed_and_called_and_their_set_is_not() {
    let project = project(SET);
    assert_eq!(names(&project.cli(["list", "--json"]).ok().json()), ["look_up", "refund"]);
    assert_eq!(names(&show(&project, "probe")["tools"]), ["look_up", "refund"]);
    let routed =
        project.cli(["route", "I want my money back", "--actor", "human", "--json"]).ok().json();
    assert_eq!(routed["candidates"][0]["skill"], "refund");

    assert_contains(project.cli(["call", "look_up"]).exits(3).stderr, "grants:\n  probe:");
    project.config("grants: {probe: {network: [https://b.test]}}");
    assert_eq!(project.cli(["call", "look_up", "--json"]).ok().json()["skill"], "look_up");
    assert_contains(project.cli(["call", "probe"]).exits(1).stderr, "`look_up`, `refund`");
    for name in ["probe", "look_up"] {
        let rows = project.cli(["calls", "--skill", name, "--json"]).ok().json();
        assert_eq!(
            rows.as_array().unwrap().iter().filter(|it| it["skill"] == "look_up").count(),
            2
        );
    }
}

#[test]
fn what_a_person_wrote_wins_over_what_was_generated() {
    let project =
        project("tools: {refund: {description: Mine., invocation: {approval: required}}}");
    let generated = "refund: {description: Theirs., parameters: {required: [order]}}\nlook_up: {description: Looks.}\n";
    project.write("skills/probe/tools.generated.yaml", generated);
    let refund = show(&project, "refund");
    assert_eq!(
        json!([refund["description"], refund["parameters"]]),
        json!(["Mine.", {"required": ["order"]}])
    );

    project.cli(["deploy", "skills/probe"]).ok();
    std::fs::remove_dir_all(project.path("skills/probe")).unwrap();
    assert_eq!(show(&project, "refund")["digest"], refund["digest"]);
    project.cli(["call", "look_up"]).ok();
}

#[test]
fn faults_name_their_file_and_line() {
    for (rest, generated, expected) in [
        (
            "tools: {a: {description: A., permissions: {state: true}}}",
            "",
            "manifest.yaml:3: tools.a.permissions: a tool can only narrow its set's, and the set lacks `state`",
        ),
        (
            "resources: ['x:{y}']\ntools: {a: {description: A., parameters: {properties: {z: {}}}}}",
            "",
            "manifest.yaml:4: tools.a.resources",
        ),
        (
            "returns: {}\ntools: {a: {description: A.}}",
            "",
            "manifest.yaml:3: returns: a set has none of its own",
        ),
        ("tools: {a b: {description: A.}}", "", "is not a skill name"),
        (
            "tools: {refnud: {invocation: {approval: required}}}",
            "refund: {}",
            "did you mean `refund`?",
        ),
        ("", "a: {}\nb: {parameters: {type: array}}", "tools.generated.yaml:2: b.parameters"),
        (
            "",
            "a: {permissions: {state: true}}",
            "tools.generated.yaml:1: a.permissions: unknown key",
        ),
    ] {
        let project = project(rest);
        if !generated.is_empty() {
            project.write("skills/probe/tools.generated.yaml", generated);
        }
        assert_contains(project.cli(["check"]).exits(1).stdout, expected);
        assert_contains(project.cli(["list"]).exits(2).stderr, expected);
        assert_contains(project.cli(["deploy", "skills/probe"]).run().stderr, expected);
    }
}

#[test]
fn a_name_clash_names_both() {
    let sets = project("tools: {pay: {description: Pays.}}");
    sets.probe("child", "tools: {pay: {description: Pays too.}}");
    let stderr = sets.cli(["list"]).exits(2).stderr;
    assert_contains(
        &stderr,
        "probe/manifest.yaml: `pay` is a tool of `probe`, and also a tool of `child`, in ",
    );

    let project =
        project("tools: {child: {description: Pays.}, probe: {description: Has its set's name.}}");
    project.cli(["call", "probe"]).ok();
    project.probe_in("elsewhere", "child", "").cli(["deploy", "skills/probe"]).ok();
    let refused = project.cli(["deploy", "elsewhere"]).exits(1).stderr;
    assert_contains(refused, "`child` is the name of a skill, and also a tool of `probe`");

    // What is deployed keeps its name.
    std::fs::remove_dir_all(project.path("skills/probe")).unwrap();
    project.probe("child", "");
    assert_eq!(show(&project, "child")["set"], "probe");
    assert_contains(project.cli(["check"]).exits(1).stdout, "also a tool of `probe`");
}

#[test]
fn a_case_names_its_tool() {
    let project = project(SET);
    let state = "{steps: [{op: state_set, key: k, value: v, must: true}]}";
    let cases = format!(
        "- {{tool: refund, arguments: {{order: a}}, expect: {{order: a}}}}\n- {{tool: look_up, arguments: {state}, expect: skill_error}}\n"
    );
    project.write("skills/probe/tests.yaml", cases).cli(["test"]).ok();
    let ran = project.write("skills/probe/tests.yaml", "- expect: {}").cli(["test"]).exits(1);
    assert_contains(ran.stdout, "the case's `tool` must be one of: look_up, refund");
}

#[test]
fn a_new_tool_needs_acceptance_to_waive_its_sets_rules() {
    let rules =
        "invocation: {approval: required, actors: {model: deny}, max_depth: 2}\nresources: [shop]";
    let project = project(&format!("version: 1.0.0\n{rules}\ntools: {{a: {{description: A.}}}}"));
    let deploy = |rules: &str, own: &str| {
        let tools = format!("{{a: {{description: A.}}, b: {{description: B., {own}}}}}");
        project.probe_in("next", "probe", &format!("version: 2.0.0\n{rules}\ntools: {tools}"));
        project.cli(["deploy", "next"])
    };
    for (own, expected) in [
        ("approval: none", "waives approval: required"),
        ("actors: {agent: allow}", "waives actors.model: deny"),
        ("actors: {skill: allow}", "adds actors.skill: allow"),
        ("max_depth: 3", "waives max_depth: 2"),
    ] {
        let refused = deploy(rules, &format!("invocation: {{{own}}}")).exits(1).stderr;
        assert_contains(refused, &format!("! tools.b.invocation: {expected}"));
    }
    let refused = deploy(&rules.replace("[shop]", "[]"), "").exits(1).stderr;
    assert_contains(&refused, "! resources: drops write shop");
    assert_contains(&refused, "! tools.b.resources: drops write shop");
    deploy(rules, "invocation: {actors: {human: deny}, max_depth: 1}, resources: [till]").ok();
}

#[test]
fn state_is_cleared_by_the_name_that_has_it() {
    let project = Project::new();
    let steps = r#"{"steps": [{"op": "state_set", "key": "k", "value": "v", "must": true}]}"#;
    let remember = || project.cli(["call", "child", steps, "--trust"]).ok();
    let clear = |name| project.cli(["state", "--clear", name, "--json"]);
    project.probe("child", "permissions: {state: true}");
    remember();
    std::fs::remove_dir_all(project.path("skills/child")).unwrap();
    project.probe("probe", "permissions: {state: true}\ntools: {child: {description: Keeps.}}");
    remember();

    assert_eq!(clear("child").ok().json()["entries"], 1);
    let refused = clear("child").exits(2);
    assert_contains(refused.stdout + &refused.stderr, "share their state; name `probe`");
    assert_eq!(clear("probe").ok().json()["entries"], 1);
}

#[tokio::test]
async fn a_tool_of_a_set_with_any_public_address_reaches_no_private_one() {
    for (network, kind) in [("true", "skill_error"), ("['${SHOP}']", "ok")] {
        let tools = "tools: {pay: {description: Pays., permissions: {network: ['${SHOP}']}}}";
        let rig = Rig::new(&[("child", &format!("permissions: {{network: {network}}}\n{tools}"))]);
        let request = json!({"op": "http", "url": rig.shop.url(), "must": true});
        rig.call(&ask("pay", [request])).await.is(kind);
        assert_eq!(rig.shop.paths().len(), usize::from(kind == "ok"));
    }
}
