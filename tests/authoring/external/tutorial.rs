//! Runs `docs/tutorial.md` as its reader would.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::harness::{assert_contains, repository, shared_cache};

/// The lines of the page's code blocks in one language.
fn blocks<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    let fenced = page.split("\n```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)).flat_map(str::lines).collect()
}

#[test]
#[ignore = "external: needs componentize-py, pydantic's core, curl and jq"]
fn the_tutorial_runs_from_import_to_promotion() {
    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let mut script = blocks(&page, "sh").join("\n");
    let ports = ["8080", "8081"].map(|shown| (shown, TcpListener::bind("127.0.0.1:0").unwrap()));
    for (shown, free) in ports {
        let port = free.local_addr().unwrap().port();
        for lead in [' ', ':'] {
            script = script.replace(&format!("{lead}{shown}"), &format!("{lead}{port}"));
        }
    }

    let work = tempfile::tempdir().unwrap();
    for file in ["desk.py", "server.py", "tests.yaml"] {
        fs::copy(repository().join("examples/fastmcp").join(file), work.path().join(file)).unwrap();
    }
    let binaries = Path::new(env!("CARGO_BIN_EXE_skillhost")).parent().unwrap();
    let output = Command::new("bash")
        .args(["-euo", "pipefail", "-c"])
        .arg(format!("exec 2>&1; trap 'kill $(jobs -p) || true' EXIT\n{script}"))
        .current_dir(&work)
        .env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()))
        .env("SKILLHOST_CACHE", shared_cache())
        .output()
        .unwrap();

    let shown = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{shown}");
    let expected = blocks(&page, "text");
    assert!(expected.len() > 10, "{expected:?}");
    for line in expected {
        assert_contains(&shown, line);
    }
}
