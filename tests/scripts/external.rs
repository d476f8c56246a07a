//! The real runners, beside the machine's own `python3` and `node`.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::*;
use crate::harness::Mock;

/// Unless it has `expect`, it must print, write and exit as it does outside the sandbox.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    /// The first is the script.
    source: serde_json::Map<String, Value>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    stdin: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    /// The exit code and stdout.
    expect: Option<(u8, String)>,
    /// Parts of stderr. With `expect`, they name what `check` must have foreseen.
    #[serde(default)]
    says: Vec<String>,
}

async fn run_all(cases: &str, program: &str) {
    let cases: BTreeMap<String, Case> = serde_yaml::from_str(cases).unwrap();
    let mock =
        Mock::start(axum::Router::new().fallback(async |body: String| format!("got {body}")));
    let project = Project::new();
    project.config(&format!("grants: {{tidy: {{scripts: true, network: ['{}']}}}}", mock.url));
    project.write("skills/tidy/SKILL.md", "---\ndescription: Has scripts.\n---");
    project.write("skills/tidy/manifest.yaml", "limits: {timeout: 60s}");
    for (name, case) in &cases {
        for (file, text) in &case.source {
            let text = text.as_str().unwrap().replace("MOCK", &mock.url);
            project.write(&format!("skills/tidy/{name}/{file}"), text);
        }
    }
    project.cli(["build"]).ok();
    let verdicts = project.cli(["check", "--json"]).ok().json();
    // So what `build` fetched has to have gone into the store.
    project.cli(["deploy", "skills/tidy"]).ok();
    _ = std::fs::remove_dir_all(project.path("skills/tidy/skillhost-packages"));

    let (host, mut faults) = (project.host().await, Vec::new());
    for (name, case) in &cases {
        let script = format!("{name}/{}", case.source.keys().next().unwrap());
        let arguments = json!({"run_script": script, "script_args": case.args, "stdin": case.stdin, "files": case.files});
        let result = host.call(Call::new("tidy", arguments)).await.result;
        let result = result.unwrap_or_else(|failure| json!({"stderr": format!("{failure:?}")}));
        let expected = match &case.expect {
            Some((code, stdout)) => json!([code, stdout, {}]),
            None => outside(&project, program, &script, case),
        };
        let verdict =
            verdicts["scripts"].as_array().unwrap().iter().find(|it| it["path"] == script);
        let is_stopped = case.expect.is_some() && !case.says.is_empty();
        assert_eq!(verdict.unwrap()["runs"], !is_stopped, "{verdict:?}");
        let stderr = result["stderr"].as_str().unwrap();
        if json!([result["exit_code"], result["stdout"], result["files"]]) != expected
            || !case.says.iter().all(|part| stderr.contains(part))
        {
            faults.push(format!("{name}:\n  {result}\n  expected {expected} and {:?}", case.says));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let listed = host.call(Call::new("tidy", json!({}))).await.succeeds();
    assert!(!listed["files"].to_string().contains("skillhost-packages"));
}

fn outside(project: &Project, program: &str, script: &str, case: &Case) -> Value {
    let folder = Project::new();
    std::fs::remove_file(folder.path("skillhost.yaml")).unwrap();
    case.files.iter().for_each(|(path, text)| _ = folder.write(path, text));
    let mut command = Command::new(program);
    command
        .arg(project.path("skills/tidy").join(script))
        .args(&case.args)
        .current_dir(folder.root());
    command.env("PYTHONUTF8", "1").env("NO_PROXY", "*").env("TZ", "UTC");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(case.stdin.as_bytes());
    let output = child.wait_with_output().unwrap();

    let entries = walkdir::WalkDir::new(folder.root()).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file()).map(|entry| {
        let path = entry.path().strip_prefix(folder.root()).unwrap().to_str().unwrap().to_owned();
        (folder.read(&path), path)
    });
    let made = files.filter(|(text, path)| case.files.get(path) != Some(text));
    let made: BTreeMap<_, _> = made.map(|(text, path)| (path, text)).collect();
    json!([output.status.code(), String::from_utf8(output.stdout).unwrap(), made])
}

#[tokio::test]
#[ignore = "external: needs componentize-py, Rust for pydantic, and PyPI"]
async fn python() {
    run_all(include_str!("python.yaml"), "python3").await;
}

#[tokio::test]
#[ignore = "external: needs Node.js and npm"]
async fn javascript() {
    run_all(include_str!("javascript.yaml"), "node").await;
}
