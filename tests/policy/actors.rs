use serde_json::json;
use skillhost::{Actor, Call, ErrorKind};

use crate::harness::{Expect, Project, assert_contains};

const ROOT_ACTORS: [Actor; 5] =
    [Actor::Human, Actor::Model, Actor::Agent, Actor::Application, Actor::Harness];

#[tokio::test]
async fn a_manifest_and_the_host_can_each_deny_an_actor() {
    for denied in ROOT_ACTORS {
        let rule = format!("{{actors: {{{denied}: deny}}}}");
        for (manifest, config) in [(&*rule, "{}"), ("{}", &*rule)] {
            let project = Project::new();
            project
                .probe("probe", &format!("invocation: {manifest}"))
                .config(&format!("policy: {config}"));
            let host = project.host().await;
            for actor in ROOT_ACTORS {
                let outcome = host.call(Call::new("probe", json!({})).actor(actor)).await;
                if actor == denied || (actor, denied) == (Actor::Agent, Actor::Model) {
                    let message = outcome.fails_with(ErrorKind::NotEligible).message;
                    assert_contains(message, &format!(".actors.{denied}: deny"));
                } else {
                    outcome.succeeds();
                }
            }
        }
    }
}

#[test]
fn nobody_outside_can_pass_for_a_skill() {
    let project = Project::new();
    project.probe("probe", "").cli(["call", "probe", "--actor", "skill"]).exits(3);
}

#[test]
fn allowlists_narrow_applications_and_harnesses() {
    let project = Project::new();
    project.probe("probe", "").probe("other", "");
    project.config("policy: {application_allowlist: [probe], harness_allowlist: []}");
    project.cli(["call", "probe", "--actor", "application"]).ok();
    project.cli(["call", "other", "--actor", "application"]).exits(3);
    project.cli(["call", "probe", "--actor", "harness"]).exits(3);
    project.cli(["call", "other"]).ok();
}

#[test]
fn the_core_adapter_ignores_other_hosts_fields() {
    let project = Project::new();
    project.write(
        "skills/a/SKILL.md",
        "---\nname: a\ndescription: b\ndisable-model-invocation: true\n---\nBody",
    );
    let stderr = project.cli(["call", "a", "--actor", "model"]).exits(3).stderr;
    assert_contains(stderr, "disable-model-invocation: true");
    project.config("policy: {adapter: core}").cli(["call", "a", "--actor", "model"]).ok();
}

#[test]
fn show_prints_the_matrix() {
    for (actors, audience) in [
        ("", "shared"),
        ("model: deny", "human-only"),
        ("human: deny", "model-only"),
        ("human: deny, model: deny", "application-only"),
        ("human: deny, model: deny, application: deny", "disabled"),
    ] {
        let project = Project::new();
        project.probe(
            "probe",
            &format!("invocation: {{actors: {{{actors}}}}}\npermissions: {{skills: [absent]}}"),
        );
        let shown = project.cli(["show", "probe"]).ok().stdout;
        assert_contains(&shown, &format!("{audience} (adapter: extension)"));
        assert_contains(&shown, "explicit-human");
        assert_contains(&shown, "absent (missing)");
    }
}
