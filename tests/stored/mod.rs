//! Stores that releases have written keep opening, whole. Each schema version has a dump here.

mod release_1;
pub mod site;

use crate::harness::{Project, assert_contains};

#[test]
fn a_store_of_version_1_has_its_deployments_calls_and_state() {
    let project = Project::new();
    project.config("journal: {keep: 99years}").shipped("order_status").shipped("refund_order");
    project.write(".skillhost/store.db", "");
    let store = rusqlite::Connection::open(project.path(".skillhost/store.db")).unwrap();
    store.execute_batch(include_str!("v1.sql")).unwrap();
    drop(store);
    let run = |args: &[&str]| project.cli([args, &["--trust", "--json"]].concat());

    let status = run(&["rollout", "status", "greeting"]).ok().json();
    assert_eq!([&status["stable"], &status["canary"]], ["1.0.0", "2.0.0"]);
    assert_eq!(status["percent"], 10);
    assert_contains(status["history"].to_string(), "deployed by ops: first");
    let file = run(&["call", "greeting@2", "read_file=note.txt"]).ok().json();
    assert_eq!(file["result"]["content"], "note 2\n");
    assert_eq!(
        run(&["show", "greeting"]).ok().json()["digest"],
        "sha256:189e47e30fcbf174c751633f3b68daa43c48b0d4257d8ab067338200fb4d0965"
    );

    let trace = run(&["trace", "stored"]).ok().json();
    assert_eq!(trace[0]["result"]["status"], "refunded");
    assert_eq!(trace[1]["parent_call_id"], trace[0]["call_id"]);

    assert_contains(
        run(&["call", "order_status", "order_id=A1001"]).exits(1).stdout,
        "maintenance",
    );
    run(&["enable", "order_status"]).ok();
    let again = run(&["call", "refund_order", "order_id=A1001"]).ok().json();
    assert_eq!(again["result"]["status"], "already_refunded");
}
