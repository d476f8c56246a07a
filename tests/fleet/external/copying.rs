//! `copy-store`.

use serde_json::{Value, json};

use crate::fleet::postgres::Postgres;
use crate::harness::{Project, assert_contains};

#[test]
#[ignore = "external: needs Postgres"]
fn a_copied_store_carries_on_where_the_original_stopped() {
    let (project, postgres) = (Project::new(), Postgres::start());
    let url = postgres.url("postgres");
    let copy = || project.cli(["copy-store", "--to", &url, "--json"]);
    assert_contains(copy().exits(1).stderr, "there is no store in");

    let run = |args: &[&str]| project.cli(["--trust", "--json"].iter().chain(args));
    let count = json!({"steps": [{"op": "count_state", "key": "n\0", "ms": 0, "scope": "user"}]})
        .to_string();
    let call = ["call", "probe", &count, "--user", "艾达"];
    let keyed = [&call[..], &["--idempotency-key", "ticket-7"]].concat();
    for (version, flags) in [("1.0.0", &[][..]), ("2.0.0", &["--canary", "50"])] {
        project.probe_in(
            "draft",
            "probe",
            &format!("version: {version}\npermissions: {{state: true}}"),
        );
        run(&[&["deploy", "draft"], flags].concat()).ok();
    }
    assert_eq!(run(&keyed).ok().json()["result"], 1);
    run(&["call", "probe", r#"{"steps": [{"op": "fail", "message": "no"}]}"#, "--user", "bob"])
        .exits(1);
    project.probe("other", "invocation: {approval: required}");
    let approval = run(&["call", "other"]).exits(3).json()["error"]["approval_id"].clone();
    let views = || -> [Value; 2] {
        [&["calls"][..], &["rollout", "status", "probe"]].map(|view| run(view).ok().json())
    };
    let before = views();

    let copied = copy().ok().json();
    let rows = copied["rows"].as_object().unwrap();
    let tables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'skillhost'
                  AND tablename NOT IN ('generation', 'reigns', 'schema_version', 'settings')";
    assert_eq!(postgres.sql("postgres", tables), rows.len().to_string());
    for table in
        ["approvals", "blobs", "calls", "claims", "filings", "state", "tallied", "versions"]
    {
        assert_ne!(rows[table], 0, "{table}");
    }
    assert_contains(copy().exits(1).stderr, "already has rows");

    std::fs::remove_dir_all(project.path(".skillhost")).unwrap();
    project.config(&format!("state: {url}"));
    assert_eq!(views(), before);
    assert_eq!(run(&keyed).ok().json()["result"], 1);
    assert_eq!(run(&call).ok().json()["result"], 2);
    run(&["approve", approval.as_str().unwrap()]).ok();
    run(&["call", "other"]).ok();
    assert_contains(copy().exits(2).stderr, "--state");
}
