//! Python handlers, which are made of a runtime and archives that they have in common.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use skillhost::{Call, ErrorKind, Host};

use super::project;
use crate::harness::{Expect, Project, assert_contains, eventually, shared_cache};
use crate::http::Server;

const MANIFEST: &str = "name: guest
description: Does as it is told.
parameters: {type: object}
limits: {memory: 64MiB, timeout: 60s}
permissions: {filesystem: [{read: mounted, as: /mounted}], environment: [GREETING]}";
const HANDLER: &str = include_str!("../builds/handler.py");

/// Its top level makes a table of this size.
fn guest(table: u32) -> Project {
    let project = project();
    project.config("vars: {GREETING: hello}").write("mounted/note.txt", "mounted");
    for (path, text) in [
        ("manifest.yaml", MANIFEST),
        ("handler.py", HANDLER),
        (
            "helpers/late.py",
            "import difflib\ndef answer(text):\n    return text + difflib.__name__",
        ),
        ("data/size.txt", &table.to_string()),
        ("data/说明 a.txt", "text"),
        ("data/a/b.txt", ""),
        ("data/a.txt", &"0123456789".repeat(100_000)),
        (".env", "KEY=secret"),
    ] {
        project.write(&format!("skills/guest/{path}"), text);
    }
    project
}

fn ask(op: &str, text: &str) -> Call {
    Call::new("guest", json!({"op": op, "text": text}))
}

async fn answer(host: &Host, op: &str, text: &str) -> Value {
    host.call(ask(op, text)).await.succeeds()
}

/// The handler and its parts.
fn built(project: &Project) -> BTreeMap<String, Vec<u8>> {
    let parts = fs::read_dir(project.path("skills/guest/handler.parts")).unwrap();
    let files =
        parts.map(|it| it.unwrap().path()).chain([project.path("skills/guest/handler.wasm")]);
    files.map(|it| (it.file_name().unwrap().display().to_string(), fs::read(it).unwrap())).collect()
}

#[tokio::test]
#[ignore = "external: needs componentize-py"]
async fn a_call_reads_the_skills_own_files_and_changes_none() {
    let project = guest(1);
    project.build("guest");
    let host = project.trusting_host().await;
    for (op, text, expected) in [
        ("read", "data/a/../说明 a.txt", json!("text")),
        ("read", "/mounted/note.txt", json!("mounted")),
        ("seek", "data/a.txt", json!([999_997, "789"])),
        ("list", "data", json!(["a.txt", "a/", "size.txt", "说明 a.txt"])),
        ("late", "from ", json!("from difflib")),
        ("open", ".env", json!("FileNotFoundError")),
        ("open", "data", json!("IsADirectoryError")),
        ("open", "../etc/passwd", json!("PermissionError")),
        ("change", "data/a.txt", json!(vec!["PermissionError"; 3])),
    ] {
        assert_eq!(answer(&host, op, text).await, expected, "{op} {text}");
    }
    host.call(ask("hoard", "data/a.txt")).await.fails_with(ErrorKind::ResourceLimit);

    let arguments = json!({"op": "late", "text": ""}).to_string();
    let called = project.cli(["call", "guest", &arguments, "--trust", "--json"]).ok().json();
    project.cli(["replay", called["call_id"].as_str().unwrap(), "--trust"]).ok();
}

#[tokio::test]
#[ignore = "external: needs componentize-py"]
async fn each_call_starts_from_what_the_top_level_left_however_much_that_is() {
    for table in [1, 500_000] {
        let project = guest(table);
        project.build("guest");
        let host = project.trusting_host().await;
        let top_level = answer(&host, "top_level", "").await;
        assert_eq!(top_level["last"], (table - 1).to_string());
        let built_at = top_level["built_at"].as_f64().unwrap();
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
        assert!((1.7e9..now).contains(&built_at), "{built_at}");

        let mut last = json!([]);
        for _ in 0..10 {
            let outcome = host.call(ask("calls", "")).await;
            assert_eq!(json!([outcome.call_id]), outcome.succeeds());
            assert_eq!(answer(&host, "top_level", "").await, top_level);
            let fresh = answer(&host, "fresh", "").await;
            assert!(fresh[0] != last[0] && fresh[1] != last[1] && fresh[2] == "hello", "{fresh}");
            last = fresh;
        }
    }
}

#[tokio::test]
#[ignore = "external: needs componentize-py"]
async fn a_busy_skill_gets_an_image_and_answers_the_same() {
    // The cache must not have its image from an earlier run.
    let (project, unique) = (guest(1), uuid::Uuid::now_v7().to_string());
    project.write("skills/guest/data/unique.txt", &unique).build("guest");
    let host = project.trusting_host().await;
    let top_level = answer(&host, "top_level", "").await;
    let source = built(&project).into_iter().min_by_key(|(_, it)| it.len()).unwrap().0;
    let plans = || {
        let all =
            fs::read_dir(shared_cache().join("handlers")).unwrap().map(|it| it.unwrap().path());
        let plans =
            all.filter(|it| it.extension().is_some_and(|it| it == "plan")).flat_map(fs::read);
        plans.filter(|it| memchr::memmem::find(it, source.as_bytes()).is_some()).count()
    };
    let rush = async || {
        let answers =
            futures::future::join_all((0..32).map(|_| answer(&host, "top_level", ""))).await;
        assert!(answers.iter().all(|it| *it == top_level));
    };

    assert_eq!(plans(), 1);
    eventually("it has an image", async || {
        rush().await;
        plans() == 2
    })
    .await;
    rush().await;
    assert_eq!(answer(&host, "read", "data/unique.txt").await, unique);
}

#[test]
#[ignore = "external: needs componentize-py"]
fn the_same_source_gives_the_same_files_and_an_edit_changes_two() {
    let (here, elsewhere) = (guest(1), guest(1));
    elsewhere.write("skills/guest/handler.py", HANDLER.replace('\n', "\r\n"));
    here.build("guest");
    elsewhere.build("guest");
    let before = built(&here);
    assert!(before == built(&elsewhere));

    here.edit("skills/guest/handler.py", "\"done\"", "\"finished\"");
    here.build("guest");
    let after = built(&here);
    let changed: Vec<_> = after.iter().filter(|(name, it)| before.get(*name) != Some(it)).collect();
    assert_eq!((changed.len(), after.len()), (2, before.len()));
    let size = |files: &mut dyn Iterator<Item = &Vec<u8>>| files.map(Vec::len).sum::<usize>();
    assert!(size(&mut changed.iter().map(|it| it.1)) * 10 < size(&mut after.values()));
}

#[tokio::test]
#[ignore = "external: needs componentize-py"]
async fn a_deploy_takes_the_parts_along_unless_one_is_missing_or_damaged() {
    let project = guest(2);
    project.build("guest");
    let (name, bytes) = built(&project).into_iter().min_by_key(|(_, it)| it.len()).unwrap();
    let part = format!("skills/guest/handler.parts/{name}");
    let deploy = || project.cli(["deploy", "skills/guest", "--trust"]);
    project.cli(["call", "guest", "op=calls", "--trust"]).ok();

    fs::remove_file(project.path(&part)).unwrap();
    assert_contains(deploy().run().stderr, &name);
    project.write(&part, &bytes[1..]);
    assert_contains(deploy().run().stderr, &format!("its part {name} is damaged"));
    project.build("guest");
    deploy().ok();

    fs::remove_dir_all(project.path("skills/guest")).unwrap();
    for entry in fs::read_dir(shared_cache().join("handlers")).unwrap() {
        let entry = entry.unwrap();
        if entry.file_name().to_str().unwrap().starts_with(&name) {
            // Replaced, and not changed, since another process may have it mapped.
            fs::remove_file(entry.path()).unwrap();
            fs::write(entry.path(), "damaged").unwrap();
            fs::set_permissions(entry.path(), PermissionsExt::from_mode(0o600)).unwrap();
        }
    }
    assert_eq!(answer(&project.trusting_host().await, "read", "data/size.txt").await, "2");
}

#[test]
#[ignore = "external: needs componentize-py"]
fn a_fault_at_the_top_level_is_shown_at_its_line() {
    let project = guest(1);
    for (source, message) in [
        ("print('so far')\n1 / 0", "so far\n  Traceback"),
        ("\nimport nowhere", "File \"handler.py\", line 2"),
        ("def f(:\n", "SyntaxError"),
        ("import os; os.abort()", "internal error"),
    ] {
        project.write("skills/guest/handler.py", source);
        let said = project.cli(["build"]).exits(1).stderr;
        assert_contains(&said, message);
        assert!(!said.contains("/python") && !project.path("skills/guest/handler.wasm").exists());
    }
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[tokio::test]
#[ignore = "external: needs componentize-py"]
async fn build_with_watch_follows_edits_and_outlasts_a_faulty_one() {
    let project = guest(1);
    let log = fs::File::create(project.path("log")).unwrap();
    let mut command = project.command(["build", "--watch"]);
    let _running = Running(command.stdout(Stdio::null()).stderr(log).spawn().unwrap());
    let rounds = || project.read("log").matches("Watching for changes").count();

    for (round, size, expected) in [(1, "1", "0"), (2, "many", "0"), (3, "3", "2")] {
        project.write("skills/guest/data/size.txt", size);
        eventually("it has built", async || rounds() == round).await;
        assert_eq!(answer(&project.trusting_host().await, "top_level", "").await["last"], expected);
    }
    assert_contains(project.read("log"), "ValueError");
    assert_eq!(rounds(), 3);
}

#[tokio::test]
#[ignore = "external: needs componentize-py"]
async fn a_server_with_watch_rebuilds_only_where_its_user_has_built() {
    let project = guest(1);
    project.write("skills/brought/manifest.yaml", MANIFEST.replace("guest", "brought"));
    project.write("skills/brought/handler.py", HANDLER).write("skills/brought/data/size.txt", "1");
    project.build("guest");
    let server = Server::with(&project, &["--watch", "--trust"]);

    project.write("skills/brought/data/size.txt", "5").write("skills/guest/data/size.txt", "5");
    eventually("the edit is served", async || {
        let reply = server.call("guest", json!({"arguments": {"op": "top_level"}})).send().await;
        reply.unwrap().json::<Value>().await.unwrap()["result"]["last"] == "4"
    })
    .await;
    assert!(!project.path("skills/brought/skillhost-sdk").exists());
}
