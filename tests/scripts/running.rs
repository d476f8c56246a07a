//! What a script sees, and what its caller gets.

use super::*;

fn write(path: &str, text: &str) -> Value {
    json!({"op": "write", "path": path, "text": text, "must": true})
}

#[tokio::test]
async fn it_gets_its_input_and_returns_what_it_changed() {
    let project = project(GRANTED);
    let host = project.host().await;
    let arguments = script_steps([
        write("changed.txt", "after"),
        write("deep/新.bin", "\0\u{1}"),
        write("/tmp/aside", "x"),
        write("same.txt", "same"),
        json!({"op": "print", "text": "careful"}),
        json!({"op": "read", "path": "deep/in.bin"}),
    ]);
    let files =
        json!({"changed.txt": "before", "./same.txt": "same", "deep/in.bin": {"base64": "aG\nk"}});
    let made = json!({"changed.txt": "after", "deep/新.bin": {"base64": "AAE="}});
    assert_eq!(
        host.call(with(arguments, "files", files)).await.succeeds(),
        json!({"exit_code": 0, "stdout": "\"hi\"", "stderr": "careful", "files": made})
    );
    let reading = with(script_steps([json!({"op": "stdin"})]), "stdin", "a\r\nb".into());
    assert_eq!(host.call(reading).await.succeeds()["stdout"], r#""a\r\nb""#);
    for folder in [".", "/tmp"] {
        assert_eq!(value_of(&host, json!({"op": "list", "path": folder})).await, json!([]));
    }
}

#[tokio::test]
async fn it_sees_the_files_of_its_version_and_cannot_change_them() {
    let project = project(GRANTED);
    project.write("skills/tidy/data/a b.txt", "first").write("skills/tidy/.env", "hidden");
    project.cli(["deploy", "skills/tidy"]).ok();
    project.write("skills/tidy/data/a b.txt", "edited");
    let host = project.host().await;
    let file = "/skills/tidy/data/a b.txt";
    assert_eq!(value_of(&host, json!({"op": "read", "path": file})).await, "first");
    let listed = value_of(&host, json!({"op": "list", "path": "/skills/tidy"})).await;
    assert_eq!(listed, json!(["SKILL.md", "data", "steps.py"]));
    assert_eq!(host.call(script([write(file, "changed")])).await.succeeds()["exit_code"], 3);
}

#[tokio::test]
async fn bad_requests_say_what_is_wrong() {
    let project = project(GRANTED);
    project.write("skills/tidy/scripts/setup.sh", "echo").write("skills/tidy/scripts/a.js", "[]");
    let host = project.host().await;
    let plain = "not a plain path";
    for (key, value, kind, message) in [
        ("run_script", json!("../other/steps.py"), ErrorKind::InvalidArguments, plain),
        ("run_script", json!("a.js"), ErrorKind::InvalidArguments, "Did you mean `scripts/a.js`?"),
        ("run_script", json!("python steps.py"), ErrorKind::InvalidArguments, "`script_args`"),
        ("run_script", json!("scripts/setup.sh"), ErrorKind::NotImplemented, "a shell script"),
        ("run_script", json!("scripts/a.js"), ErrorKind::Unavailable, "no javascript runner"),
        ("files", json!({"/etc/a": ""}), ErrorKind::InvalidArguments, plain),
        ("files", json!({"a": "", "./a": ""}), ErrorKind::InvalidArguments, "twice"),
        ("files", json!({"a": "", "a/b": ""}), ErrorKind::InvalidArguments, "both a file and"),
        ("files", json!({"a": {"base64": "!"}}), ErrorKind::InvalidArguments, "does not decode"),
        ("files", json!({"a": {"omitted_bytes": 9}}), ErrorKind::InvalidArguments, "files"),
        ("files", json!({"a".repeat(300): ""}), ErrorKind::InvalidArguments, "too long"),
        ("script_args", json!(vec!["a"; 1001]), ErrorKind::InvalidArguments, "script_args"),
    ] {
        let failure = host.call(with(script_steps([]), key, value)).await.fails_with(kind);
        assert_contains(failure.message, message);
    }
}

#[tokio::test]
async fn output_is_cut_and_the_other_limits_stop_it() {
    let project = project(GRANTED);
    project.write("skills/tidy/manifest.yaml", "limits: {output: 4KiB, memory: 16MiB}");
    let host = project.host().await;
    let flood = json!({"op": "flood", "bytes": 100_000, "to": "stdout"});
    let large = json!({"op": "write", "path": "large", "bytes": 5_000});
    let result = host.call(script([flood, large, write("small", "fits")])).await.succeeds();
    assert!(result.to_string().len() <= 4096);
    assert_eq!(result["truncated"], json!(["stdout", "files"]));
    assert_eq!(result["files"], json!({"large": {"omitted_bytes": 5_000}, "small": "fits"}));
    assert_contains(result["stdout"].to_string(), "[truncated: 100356 bytes were written in all]");

    for (step, message) in [
        (json!({"op": "allocate", "mib": 32}), "memory"),
        (json!({"op": "resize", "path": "small", "bytes": 1 << 30}), "to files"),
    ] {
        let outcome = host.call(script([write("small", ""), step])).await;
        assert_contains(outcome.fails_with(ErrorKind::ResourceLimit).message, message);
    }
    let many = Value::from_iter((0..=1_000).map(|n| json!({"op": "mkdir", "path": n.to_string()})));
    project.write("skills/tidy/steps.py", many.to_string());
    let stopped = project.host().await.call(script([])).await.fails_with(ErrorKind::ResourceLimit);
    assert_contains(stopped.message, "files or folders");
}

#[tokio::test]
async fn a_skills_own_parameters_keep_their_meaning() {
    let project = project(GRANTED);
    let own = "parameters: {properties: {files: {type: string}, to: {type: string}}, required: [to], additionalProperties: false}";
    project.write("skills/tidy/manifest.yaml", own);
    let host = project.host().await;
    let reading = script_steps([json!({"op": "read", "path": "a"})]);
    assert_eq!(
        host.call(with(reading.clone(), "files", json!({"a": "b"}))).await.succeeds()["stdout"],
        "\"b\""
    );
    host.call(with(reading, "files", "a.txt".into())).await.fails_with(ErrorKind::InvalidArguments);

    let result = host.call(Call::new("tidy", json!({"files": "*.md", "to": "x"}))).await.succeeds();
    assert_contains(result["instructions"].to_string(), "*.md");
    for wrong in [json!({"files": "*.md"}), json!({"files": {"a": "b"}, "to": "x"})] {
        host.call(Call::new("tidy", wrong)).await.fails_with(ErrorKind::InvalidArguments);
    }

    project.write("skills/tidy/manifest.yaml", "parameters: {properties: {run_script: {}}}");
    assert!(project.host().await.call(script([])).await.succeeds().get("instructions").is_some());
    assert_contains(project.cli(["check"]).ok().stdout, "no room for `run_script`");
}

#[test]
fn a_missing_toolchain_is_named() {
    let mut project = Project::new();
    let cache = project.path("cache");
    project.env("PATH", "").env("SKILLHOST_CACHE", cache.to_str().unwrap()).config(GRANTED);
    project.write("skills/tidy/SKILL.md", "---\ndescription: Has scripts.\n---");
    project.write("skills/tidy/a.py", "").write("skills/tidy/b.js", "");
    for (script, remedy) in [("a.py", "pip install 'componentize-py"), ("b.js", "Install Node.js")]
    {
        let refusal =
            project.cli(["call", "tidy", &format!("run_script={script}")]).exits(1).stderr;
        assert_contains(refusal.lines().next().unwrap(), remedy);
    }
    assert_contains(project.cli(["build"]).exits(1).stderr, "`componentize-py` is not on the PATH");
    assert_contains(project.cli(["check"]).ok().stdout, "`node` is not on the PATH");
}
