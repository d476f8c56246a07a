//! Runs each client's own tests against this binary. `.ci/agents.sh` installs what they need.

use std::process::Command;

use crate::harness::{Project, assert_contains, repository, shared_cache};

/// The `skills/` and `skillhost.yaml` that both suites expect in their working directory.
fn shop() -> Project {
    const GATED: &str = "invocation: {approval: required}\n";
    const REFUND: &str = "skills/refund_order/manifest.yaml";
    let project = Project::new();
    project.shipped("order_status").shipped("refund_order");
    project.write(REFUND, project.read(REFUND) + GATED).config(
        "grants:
           refund_order: {skills: [order_status], state: true}
           wrapper: {skills: [refund_order], state: true}
           vault: {skills: [refund_order]}",
    );
    let pin = "{type: object, properties: {pin: {type: string, x-sensitive: true}}}";
    project
        .probe("echo", "parameters: {type: object, properties: {units: {type: integer}}}")
        .probe("show", "returns: content")
        .probe("vault", &format!("permissions: {{skills: [refund_order]}}\nreturns: {pin}"))
        .probe("wrapper", "permissions: {skills: [refund_order], state: true}");
    project
}

fn run(variable: &str, default: &str, arguments: &[&str], tests: &str) -> String {
    let project = shop();
    let output = Command::new(std::env::var(variable).as_deref().unwrap_or(default))
        .args(arguments)
        .arg(repository().join(tests))
        .current_dir(project.root())
        .env("SKILLHOST_BIN", env!("CARGO_BIN_EXE_skillhost"))
        .env("SKILLHOST_CACHE", shared_cache())
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{stdout}\n{stderr}");
    stdout.into_owned()
}

#[test]
#[ignore = "external: needs the packages in tests/agents/requirements.txt"]
fn the_python_client_and_its_three_frameworks() {
    let pytest = ["-Bm", "pytest", "-qp", "no:cacheprovider"];
    run("FRAMEWORKS_PYTHON", "python3", &pytest, "tests/agents");
}

#[test]
#[ignore = "external: needs Node 22, and `npm ci && npm run build` in clients/js"]
fn the_typescript_client_and_the_ai_sdk() {
    let flags = ["--test", "--test-reporter=tap"];
    // Node passes when a pattern finds no file.
    assert_contains(run("CLIENTS_NODE", "node", &flags, "clients/js/test/*.test.mjs"), "\nok 1 ");
}
