//! What the server says of itself, and takes from any request.

use serde_json::json;

use super::client::{Client, SESSIONS, STATELESS};
use crate::harness::{Project, assert_contains};

#[test]
fn its_instructions_suit_how_it_offers_skills() {
    let project = Project::new();
    for mode in ["all", "search"] {
        let mut client = Client::start(&project, STATELESS, &["--tools", mode]);
        let discovered = client.result("server/discover", json!({}));
        let instructions = discovered["instructions"].as_str().unwrap();
        assert_contains(instructions, "approval_required");
        assert_eq!(instructions.contains("`find_skill`"), mode == "search");
    }
}

#[test]
fn a_call_joins_the_trace_in_its_meta() {
    let project = Project::new();
    project.probe("probe", "");
    let trace = "1a".repeat(16);
    let valid = format!("00-{trace}-{}-01", "2b".repeat(8));
    for revision in [SESSIONS, STATELESS] {
        let mut client = Client::start(&project, revision, &[]);
        for (parent, joins) in
            [(json!(valid), true), (json!(valid[..40]), false), (json!(7), false)]
        {
            let arguments = json!({"steps": [{"op": "context"}]});
            let call =
                json!({"name": "probe", "arguments": arguments, "_meta": {"traceparent": parent}});
            let told = client.result("tools/call", call)["structuredContent"].take();
            assert_eq!(told["trace_id"].as_str().unwrap() == trace, joins, "{parent}");
        }
    }
}
