//! One key, one effect, across processes and versions.

use std::process::Stdio;

use super::*;

#[test]
fn eight_processes_with_one_key_cause_one_effect() {
    let (project, inbox) = (Project::new(), Inbox::start());
    let steps = json!([{"op": "sleep", "ms": 200}, inbox.post("refund")]);
    project.version_in("skills/v1", 1, steps, &(inbox.permission() + "limits: {wait: 120s}"));
    // The first round also has all eight create the store.
    for round in 1..=3 {
        let command = format!("call probe --trust --json --idempotency-key key-{round}");
        let spawn =
            |()| project.command(command.split(' ')).stdout(Stdio::piped()).spawn().unwrap();
        for output in [(); 8].map(spawn).map(|child| child.wait_with_output().unwrap()) {
            let outcome: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(outcome["result"]["body"], round.to_string(), "{outcome}");
        }
        assert_eq!(inbox.bodies().len(), round);
    }
}

#[test]
fn a_key_holds_across_a_deploy() {
    let project = Project::new();
    project.good(1).good(2).exec("call probe --idempotency-key k", 0);
    project.exec("deploy skills/v2", 0);
    let repeat = project.exec("call probe --idempotency-key k --json", 0).json();
    assert_eq!(fields(&repeat, ["version", "result"]), json!(["1.0.0", 1]));
    assert_eq!(
        project.exec("call probe a=1 --idempotency-key k --json", 1).json()["error"]["kind"],
        "conflict"
    );
    assert_eq!(
        project.exec("call probe --idempotency-key k --user ada --json", 0).json()["result"],
        2
    );
}
