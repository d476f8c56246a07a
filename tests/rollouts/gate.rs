//! What is checked before traffic moves.

use super::*;
use crate::harness::{assert_contains, probe_wasm};

#[test]
fn changes_that_could_do_harm_are_shown_and_need_accepting() {
    for (rest, line) in [
        ("permissions: {state: true}", "! permissions: adds state"),
        ("parameters: {required: [id]}", "! parameters: `id` is now required"),
        ("resources: [ledger]", "! resources: adds write ledger"),
        ("invocation: {approval: required}", "! invocation: approval was none, now required"),
    ] {
        let project = Project::new();
        project.config("grants: {probe: {state: true}}").probe(NAME, "version: 1");
        project.probe_in("skills/next", NAME, &format!("version: 2\n{rest}"));
        for command in ["deploy skills/next", "rollout start probe@2 --percent 10"] {
            let refused = project.exec(command, 1).stderr;
            assert_contains(&refused, line);
            assert_contains(&refused, "--accept-changes");
        }
        assert_contains(
            project.exec("deploy skills/next --accept-changes --dry-run", 0).stderr,
            line,
        );
        assert_eq!(fields(&project.status(), ["stable", "deployed"]), json!(["1.0.0", false]));

        assert_contains(project.exec("deploy skills/next --accept-changes", 0).stderr, line);
        assert_eq!(project.status()["stable"], "2.0.0");
        // The way back is never gated.
        project.exec("rollout rollback probe", 0);
    }
}

#[test]
fn harmless_changes_are_shown_and_pass() {
    let project = Project::new();
    project.probe(NAME, "version: 1\npermissions: {state: true}\nparameters: {required: [id]}");
    project.probe_in("next", NAME, "version: 2\nlimits: {timeout: 5s}");
    let shown = project.exec("deploy next", 0).stderr;
    assert_contains(&shown, "permissions: drops state");
    assert_contains(&shown, "limits: timeout was unset, now 5s");
}

#[test]
fn a_version_that_cannot_run_is_refused_whatever_is_accepted() {
    for (rest, wasm, message) in [
        ("permissions: {state: true}", probe_wasm(NAME), "state: true"),
        ("permissions: {skills: [ghost]}", probe_wasm(NAME), "`ghost`, which is not installed"),
        ("limits: {timeout: 1h}", probe_wasm(NAME), "max_limits"),
        ("", probe_wasm(NAME)[..1000].to_vec(), "no traffic has moved"),
        ("", include_bytes!("../../skills/calculator/handler.wasm").to_vec(), "calculator"),
    ] {
        let project = Project::new();
        project.config("grants: {probe: {skills: [ghost]}}").good(1);
        project.version_in("next", 2, answer(2), rest).write("next/handler.wasm", wasm);
        assert_contains(project.exec("deploy next --accept-changes", 1).stderr, message);
        assert_eq!(project.answer(), 1);
    }
}

#[test]
fn a_handler_that_was_never_built_does_not_replace_one_unasked() {
    let project = Project::new();
    project.probe(NAME, "version: 1");
    project.write("next/manifest.yaml", "name: probe\nversion: 2\ndescription: Not built.");
    assert_contains(project.exec("deploy next", 1).stderr, "! handler: there is none");
}

#[test]
fn a_first_version_shows_its_permissions_and_cannot_be_a_canary() {
    let project = Project::new();
    project.config("grants: {probe: {state: true}}");
    project.version_in("new", 1, answer(1), "permissions: {state: true}");
    assert_contains(project.exec("deploy new --canary 10", 1).stderr, "nothing to be compared");
    assert_contains(project.exec("deploy new", 0).stderr, "permissions: adds state");
    assert_eq!(project.answer(), 1);
}
