//! Folders that change under a running host.

use std::fs;
use std::io::Write;
use std::time::Duration;

use super::*;
use crate::harness::{eventually, probe_wasm};

async fn watching(project: &Project) -> Host {
    project.builder().watch(true).build().await.unwrap()
}

async fn comes_to_answer(host: &Host, version: u32) {
    eventually("the edit is served", async || host.call(call()).await.result == Ok(json!(version)))
        .await;
}

/// Several times as long as the watcher waits. A slow machine can only make this see less.
async fn keeps_answering(host: &Host, version: u32) {
    for _ in 0..20 {
        assert_eq!(answer_of(host).await, version);
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

#[tokio::test]
async fn it_follows_each_way_that_editors_save() {
    let project = Project::new();
    let host = watching(project.good(1)).await;
    let (manifest, draft) =
        (project.path("skills/v1/manifest.yaml"), project.path("draft/manifest.yaml"));
    // An editor's swap file stays open for as long as the editor does.
    let mut swap = fs::File::create(project.path("skills/v1/.manifest.yaml.swp")).unwrap();
    swap.write_all(b"swap").unwrap();

    project.version_in("skills/v1", 2, answer(2), "");
    comes_to_answer(&host, 2).await;

    project.version_in("draft", 3, answer(3), "");
    fs::rename(&draft, &manifest).unwrap();
    comes_to_answer(&host, 3).await;

    project.version_in("draft", 4, answer(4), "");
    fs::rename(&manifest, project.path("skills/v1/manifest.yaml~")).unwrap();
    fs::copy(&draft, &manifest).unwrap();
    comes_to_answer(&host, 4).await;
}

#[tokio::test]
async fn a_faulty_manifest_or_half_a_handler_keeps_the_last_good_catalog() {
    let project = Project::new();
    let host = watching(project.good(1)).await;
    assert_eq!(answer_of(&host).await, 1);

    project.write("skills/v1/manifest.yaml", "name: probe\ndescription: [");
    keeps_answering(&host, 1).await;

    project
        .version_in("draft", 2, answer(2), "")
        .write("skills/v1/handler.wasm", &probe_wasm(NAME)[..5000]);
    project.write("skills/v1/manifest.yaml", project.read("draft/manifest.yaml"));
    keeps_answering(&host, 1).await;

    project.write("skills/v1/handler.wasm", probe_wasm(NAME));
    comes_to_answer(&host, 2).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn half_a_manifest_is_not_served_even_if_it_is_valid() {
    let project = Project::new();
    let host = watching(project.good(1)).await;
    assert_eq!(answer_of(&host).await, 1);
    let whole = project.version_in("draft", 2, answer(2), "").read("draft/manifest.yaml");
    let (first, second) = whole.split_at(whole.find("parameters").unwrap());

    let mut file = fs::File::create(project.path("skills/v1/manifest.yaml")).unwrap();
    file.write_all(first.as_bytes()).unwrap();
    keeps_answering(&host, 1).await;
    file.write_all(second.as_bytes()).unwrap();
    drop(file);
    comes_to_answer(&host, 2).await;
}

#[tokio::test]
async fn a_root_may_appear_be_replaced_and_be_emptied() {
    let project = Project::new();
    let host = watching(&project).await;
    project.good(1);
    comes_to_answer(&host, 1).await;

    project.version_in("fresh/v2", 2, answer(2), "");
    fs::rename(project.path("skills"), project.path("old")).unwrap();
    fs::rename(project.path("fresh"), project.path("skills")).unwrap();
    comes_to_answer(&host, 2).await;

    fs::remove_dir_all(project.path("skills/v2")).unwrap();
    eventually("the skill is gone", async || host.list().is_empty()).await;
}

#[tokio::test]
async fn an_edit_does_not_touch_a_deployed_skill() {
    let project = Project::new();
    project.good(1).exec("deploy skills/v1", 0);
    let host = watching(&project).await;
    project.broken(1).write("skills/other/manifest.yaml", "name: other\ndescription: A draft.");
    eventually("the folders are read again", async || host.list().len() == 2).await;
    assert_eq!(answer_of(&host).await, 1);
}
