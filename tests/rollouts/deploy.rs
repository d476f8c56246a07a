//! Stored versions, the way back, and the off switch.

use std::fs;

use skillhost::{Error, ErrorKind, RolloutState};

use super::*;
use crate::harness::assert_contains;

#[test]
fn a_newer_folder_takes_no_traffic_until_it_is_deployed() {
    let project = Project::new();
    project.good(1).good(2);
    assert_eq!(project.answer(), 1);
    let shape = ["skill", "stable", "canary", "percent", "state", "arms", "evidence"];
    assert_eq!(
        fields(&project.status(), shape),
        json!(["probe", "1.0.0", null, 0, "steady", null, null])
    );

    assert_contains(project.exec("deploy skills/v2", 0).stdout, "2.0.0 was deployed");
    assert_eq!(project.answer(), 2);
    assert_eq!(project.exec("list --json", 0).json()[0]["version"], "2.0.0");

    project.exec("undeploy probe", 0);
    assert_eq!(project.answer(), 1);
}

#[test]
fn rollbacks_walk_back_through_versions_whose_folders_are_gone() {
    let project = Project::new();
    project.good(1).exec("deploy skills/v1", 0);
    for version in [2, 3] {
        project.version_in("skills/v1", version, answer(version), "").exec("deploy skills/v1", 0);
    }
    fs::remove_dir_all(project.path("skills")).unwrap();

    assert_eq!(project.answer(), 3);
    assert_eq!(project.exec("call probe@1 --json", 0).json()["result"], 1);
    for version in [2, 1] {
        project.exec("rollout rollback probe", 0);
        assert_eq!(project.answer(), version);
    }
    assert_contains(project.exec("rollout rollback probe", 1).stderr, "no earlier version");
    project.exec("rollout start probe@3 --percent 100", 0);
    assert_eq!(project.answer(), 3);
}

#[test]
fn the_first_deploy_keeps_the_version_that_served() {
    let project = Project::new();
    project.good(1).version_in("next", 2, answer(2), "").exec("deploy next", 0);
    project.broken(1).exec("rollout rollback probe", 0);
    assert_eq!(project.answer(), 1);
    assert_eq!(project.status()["state"], "rolled_back");
}

#[test]
fn a_version_never_changes() {
    let project = Project::new();
    project.good(1).good(2).version_in("edited", 1, answer(9), "");
    assert_contains(project.exec("deploy edited", 1).stderr, "conflict");

    project.exec("deploy skills/v2", 0);
    project.exec("deploy skills/v2", 0);
    assert_eq!(project.status()["history"].as_array().unwrap().len(), 1);
    project.broken(2);
    for command in ["deploy skills/v2", "deploy edited", "rollout start probe@2 --percent 10"] {
        assert_contains(project.exec(command, 1).stderr, "raise `version`");
    }
    assert_eq!(project.answer(), 2);
    let checked = project.cli(["check"]).run();
    assert_contains(checked.stdout + &checked.stderr, "differ");
}

#[test]
fn each_change_says_who_when_and_why() {
    let mut project = Project::new();
    project.env("USER", "grace").good(1).good(2);
    for command in [
        "rollout start probe@2 --percent 10%",
        "rollout set probe --percent 50",
        "rollout promote probe",
        "rollout rollback probe",
        "disable probe",
        "enable probe",
        "undeploy probe",
        "deploy skills/v2",
    ] {
        project.cli(command.split(' ').chain(["--reason", command])).ok();
        let entry = project.status()["history"][0].take();
        assert_eq!(entry["who"], "grace");
        assert_contains(command, entry["action"].as_str().unwrap());
        assert_contains(entry["reason"].as_str().unwrap(), command);
        let at = humantime::parse_rfc3339(entry["at"].as_str().unwrap()).unwrap();
        assert!(at.elapsed().unwrap().as_secs() < 600);
    }
}

#[test]
fn the_way_back_and_the_off_switch_work_despite_a_faulty_manifest() {
    let project = Project::new();
    project.good(1).good(2).exec("deploy skills/v2", 0);
    project.write("skills/other/manifest.yaml", "name: other\ndescriptoin: [");
    project.exec("call probe", 2);
    project.exec("rollout rollback probe", 0);
    project.exec("disable other", 0);

    project.write("skills/other/manifest.yaml", "name: other\ndescription: A draft.");
    assert_eq!(project.answer(), 1);
    assert_eq!(project.exec("call other --json", 1).json()["error"]["kind"], "unavailable");
}

#[test]
fn slips_are_refused_and_change_nothing() {
    let project = Project::new();
    project.good(1).good(2);
    for (command, code, message) in [
        ("disable prboe", 1, "did you mean `probe`"),
        ("rollout status prboe", 1, "did you mean `probe`"),
        ("rollout promote probe", 1, "no canary"),
        ("rollout start probe --percent 10", 2, "probe@1.2.0"),
        ("rollout start probe@2", 2, "--percent"),
        ("rollout start probe@7 --percent 10", 1, "neither in a skill folder nor in the store"),
        ("rollout start probe@1 --percent 10", 1, "already serves"),
        ("rollout start probe@2 --percent 0.1", 2, "whole percentage"),
        ("rollout start probe@2 --percent 101", 2, "whole percentage"),
        ("rollout start probe@2 --steps 50,10", 2, "rising"),
        ("deploy skills/v2 --canary 10 --min-calls 5", 2, "--steps"),
        ("deploy skills", 2, "no manifest.yaml"),
    ] {
        assert_contains(project.exec(command, code).stderr, message);
    }
    assert_eq!(project.exec("rollout status --json", 0).json(), json!([]));
}

#[test]
fn a_rollback_meant_for_an_ended_canary_leaves_the_stable_version_alone() {
    let project = Project::new();
    project.good(1).good(2).good(3).exec("deploy skills/v2", 0);
    let started = project.exec("deploy skills/v3 --canary 10 --json", 0).json();
    let rollback = format!("rollout rollback probe --rollout {}", started["id"].as_str().unwrap());
    project.exec(&rollback, 0);
    assert_contains(project.exec(&rollback, 1).stderr, "has ended");
    assert_eq!(project.answer(), 2);
}

#[test]
fn an_instruction_skill_is_deployed_with_its_files() {
    let project = Project::new();
    project.write("guide/SKILL.md", "---\ndescription: How to pack.\n---\nRead the list.");
    project.write("guide/docs/list.md", "socks").exec("deploy guide", 0);
    fs::remove_dir_all(project.path("guide")).unwrap();
    let read = project.exec("call guide read_file=docs/list.md --json", 0).json();
    assert_eq!(read["result"]["content"], "socks");
}

#[tokio::test]
async fn a_change_made_on_a_host_is_in_force_when_it_returns() {
    let project = Project::new();
    let host = project.good(1).good(2).host().await;
    host.deploy(project.path("skills/v2"), RolloutPlan::all(), ada()).await.unwrap();
    assert_eq!(answer_of(&host).await, 2);

    host.disable(NAME, ada().reason("the shop is down")).await.unwrap();
    for name in ["probe", "probe@1"] {
        let refused =
            host.call(Call::new(name, json!({}))).await.fails_with(ErrorKind::Unavailable);
        assert_contains(refused.message, "the shop is down");
    }
    host.enable(NAME, ada()).await.unwrap();

    assert_eq!(host.rollback(NAME, ada()).await.unwrap().state, RolloutState::RolledBack);
    assert_eq!(answer_of(&host).await, 1);
    assert!(matches!(host.promote(NAME, ada()).await, Err(Error::Conflict(_))));

    start(&host, 2, RolloutPlan::canary(0)).await;
    assert_eq!(answer_of(&host).await, 1);
    host.promote(NAME, ada()).await.unwrap();
    assert_eq!(answer_of(&host).await, 2);
    host.undeploy(NAME, ada()).await.unwrap();
    assert_eq!(answer_of(&host).await, 1);
}

#[tokio::test]
async fn of_two_canaries_started_at_once_one_wins() {
    let project = Project::new();
    let (one, other) = (project.good(1).good(2).good(3).host().await, project.host().await);
    let (first, second) = tokio::join!(
        one.start_rollout("probe@2", RolloutPlan::canary(10), ada()),
        other.start_rollout("probe@3", RolloutPlan::canary(10), ada()),
    );
    let ((Ok(won), Err(Error::Conflict(_))) | (Err(Error::Conflict(_)), Ok(won))) =
        (&first, &second)
    else {
        panic!("{first:?} {second:?}");
    };
    assert_eq!(one.rollout(NAME).await.unwrap().canary, won.canary);
}

#[test]
fn a_damaged_version_is_not_replaced_by_the_folder_and_can_be_rolled_back() {
    let project = Project::new();
    project.good(1).version_in("next", 2, answer(2), "").exec("deploy next", 0);
    let store = rusqlite::Connection::open(project.path(".skillhost/store.db")).unwrap();
    let manifest = project.read("next/manifest.yaml").into_bytes();
    assert_eq!(store.execute("DELETE FROM blobs WHERE content = ?1", [manifest]), Ok(1));

    assert_eq!(project.exec("call probe --json", 1).json()["error"]["kind"], "unavailable");
    project.exec("rollout rollback probe", 0);
    assert_eq!(project.answer(), 1);
}
