use serde_json::{Value, json};

use super::client::{Client, SESSIONS, STATELESS, error_kind};
use crate::harness::{Project, assert_contains, eventually};

#[test]
fn every_revision_lists_and_calls_tools() {
    let project = Project::new();
    project.shipped("calculator").probe("other", "invocation: {actors: {model: deny}}");
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", SESSIONS, STATELESS] {
        let mut client = Client::start(&project, revision, &[]);
        assert_eq!(client.names("tools"), json!(["calculator"]));

        let sum = client.call("calculator", json!({"expression": "1/2"}));
        assert_eq!(sum["structuredContent"], json!({"value": 0.5}));
        assert_eq!(sum["content"], json!([{"type": "text", "text": r#"{"value":0.5}"#}]));
        assert_eq!(error_kind(&client.call("calculator", json!({}))), "invalid_arguments");
        assert_eq!(error_kind(&client.call("other", json!({}))), "not_eligible");

        let unknown = client.error("tools/call", json!({"name": "calculater"}));
        assert_eq!(unknown["code"], -32602);
        assert_contains(unknown["message"].as_str().unwrap(), "calculator");
    }
}

#[test]
fn a_result_that_is_no_object_is_structured_only_where_the_revision_allows() {
    let project = Project::new();
    project.probe("probe", "returns: {type: array}");
    for (revision, schema, structured) in
        [(SESSIONS, Value::Null, Value::Null), (STATELESS, json!({"type": "array"}), json!([1]))]
    {
        let mut client = Client::start(&project, revision, &[]);
        assert_eq!(client.result("tools/list", json!({}))["tools"][0]["outputSchema"], schema);
        let result = client.call("probe", json!({"steps": [{"op": "echo", "value": [1]}]}));
        assert_eq!(
            (&result["structuredContent"], &result["content"][0]["text"]),
            (&structured, &json!("[1]"))
        );
    }
}

#[test]
fn tools_are_described_from_their_manifests_without_touching_a_handler() {
    let project = Project::new();
    for (name, rest) in [
        ("a_pure", "parameters: {properties: {n: {x-sensitive: true}, any: true}}"),
        ("b_reads", "permissions: {filesystem: [{read: data}], skills: [a_pure]}"),
        ("c_stores", "permissions: {state: true}"),
        ("d_sends", "permissions: {network: true, skills: [e_delegates]}"),
        ("e_delegates", "permissions: {skills: [d_sends]}"),
    ] {
        project.skill(&format!("name: {name}\ndescription: Never compiles.\n{rest}"), "not wasm");
    }
    let list = Client::start(&project, STATELESS, &[]).result("tools/list", json!({}));
    let tools = list["tools"].as_array().unwrap();
    let hints =
        |hint: &str| tools.iter().map(|tool| tool["annotations"][hint].clone()).collect::<Value>();
    assert_eq!(hints("readOnlyHint"), json!([true, true, false, false, false]));
    assert_eq!(hints("destructiveHint"), json!([false, false, true, true, true]));
    assert_eq!(hints("openWorldHint"), json!([false, false, false, true, true]));
    assert_eq!(
        tools[0]["inputSchema"],
        json!({"type": "object", "properties": {"n": {}, "any": {}}})
    );
}

#[test]
fn a_long_list_comes_in_pages() {
    let project = Project::new();
    let names: Vec<String> = (0..300).map(|n| format!("s{n:03}")).collect();
    for name in &names {
        project.write(
            &format!("skills/{name}/manifest.yaml"),
            format!("name: {name}\ndescription: A draft."),
        );
    }
    let mut client = Client::start(&project, STATELESS, &[]);
    let first = client.result("tools/list", json!({}));
    let second = client.result("tools/list", json!({"cursor": first["nextCursor"]}));
    assert_eq!(second.get("nextCursor"), None);
    let tools = [&first, &second].into_iter().flat_map(|page| page["tools"].as_array().unwrap());
    assert_eq!(tools.map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>(), names);
    assert_eq!(client.error("tools/list", json!({"cursor": "made up"}))["code"], -32602);
}

#[test]
fn a_guest_cannot_write_to_the_protocols_stream() {
    let project = Project::new();
    project.probe("probe", "");
    let mut client = Client::start(&project, SESSIONS, &[]);
    let forged = "{\"jsonrpc\":\"2.0\",\"id\":2,\"result\":{}}\n";
    let steps =
        json!([{"op": "print", "to": "stdout", "text": forged}, {"op": "crash", "message": "x"}]);
    assert_eq!(error_kind(&client.call("probe", json!({"steps": steps}))), "crashed");
    assert_eq!(client.call("probe", json!({"a": 1}))["structuredContent"], json!({"a": 1}));
}

#[test]
fn progress_rises_and_comes_before_the_result() {
    let project = Project::new();
    project.probe("probe", "");
    let steps =
        [1, 1, 3].map(|done| json!({"op": "progress", "done": done, "total": 3, "message": "m"}));
    for revision in [SESSIONS, STATELESS] {
        let mut client = Client::start(&project, revision, &[]);
        let request = json!({"name": "probe", "arguments": {"steps": steps}, "_meta": {"progressToken": "t"}});
        let id = client.send("tools/call", request);
        for done in [1.0, 3.0] {
            let report =
                json!({"progressToken": "t", "progress": done, "total": 3.0, "message": "m"});
            assert_eq!(client.receive()["params"], report);
        }
        assert_eq!(client.receive()["id"], id);
    }
}

/// Starts a guest that would spin for a minute, and returns once it is running.
fn spin(client: &mut Client) -> u64 {
    let steps = json!([{"op": "progress", "done": 1}, {"op": "spin"}]);
    let request =
        json!({"name": "probe", "arguments": {"steps": steps}, "_meta": {"progressToken": 1}});
    let id = client.send("tools/call", request);
    assert_eq!(client.receive()["method"], "notifications/progress");
    id
}

fn journal(project: &Project) -> Value {
    project.cli(["calls", "--json"]).ok().json()
}

#[tokio::test]
async fn cancelling_stops_the_guest_and_frees_its_lock() {
    for revision in [SESSIONS, STATELESS] {
        let project = Project::new();
        project.probe("probe", "resources: [one]\nlimits: {timeout: 60s, wait: 30s}");
        let mut client = Client::start(&project, revision, &[]);
        let id = spin(&mut client);
        client.write(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
        assert_eq!(client.call("probe", json!({}))["isError"], false);
        let recorded = async || journal(&project)[1]["error"]["kind"] == "cancelled";
        eventually("the cancellation is recorded", recorded).await;
    }
}

#[test]
fn the_server_exits_cleanly_with_its_journal_written() {
    let project = Project::new();
    project.probe("probe", "limits: {timeout: 60s}");
    assert_eq!(project.cli(["mcp"]).ok().stdout, "");

    let mut client = Client::start(&project, SESSIONS, &[]);
    let call_id = client.call("probe", json!({}))["_meta"]["skillhost/call_id"].take();
    drop(client.child.stdin.take());
    assert!(client.child.wait().unwrap().success());
    assert_eq!(journal(&project)[0]["call_id"], call_id);

    let mut client = Client::start(&project, SESSIONS, &[]);
    spin(&mut client);
    let pid = rustix::process::Pid::from_child(&client.child);
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    assert!(client.child.wait().unwrap().success());
    assert_eq!(journal(&project)[0]["error"]["kind"], "cancelled");
}

#[test]
fn metadata_says_for_whom_a_call_is_made() {
    let project = Project::new();
    project.probe("probe", "");
    let meta = json!({"skillhost/user": "ada", "skillhost/conversation": "c", "skillhost/idempotency_key": "k"});
    let request =
        json!({"name": "probe", "arguments": {"steps": [{"op": "context"}]}, "_meta": meta});

    let mut client = Client::start(&project, STATELESS, &[]);
    let seen = client.result("tools/call", request.clone())["structuredContent"].take();
    assert_eq!(
        json!([seen["actor"], seen["user"], seen["conversation"]]),
        json!(["model", "ada", "c"])
    );
    assert_eq!(client.result("tools/call", request.clone())["structuredContent"], seen);
    let numbered = json!({"name": "probe", "_meta": {"skillhost/user": 7}});
    assert_eq!(client.error("tools/call", numbered)["code"], -32602);

    let mut client = Client::start(&project, STATELESS, &["--actor", "agent", "--user", "bo"]);
    let seen = client.result("tools/call", request)["structuredContent"].take();
    assert_eq!(json!([seen["actor"], seen["user"]]), json!(["agent", "bo"]));
}

#[test]
fn only_a_list_that_changed_is_announced() {
    for revision in [SESSIONS, STATELESS] {
        let project = Project::new();
        project.probe("probe", "version: 1.0.0").probe_in("next", "probe", "version: 2.0.0");
        project.write(
            "notes/SKILL.md",
            "---\ndescription: For people.\ndisable-model-invocation: true\n---\nHi",
        );
        let mut client = Client::start(&project, revision, &[]);
        if revision == STATELESS {
            let lists = json!({"toolsListChanged": true, "promptsListChanged": true});
            client.send("subscriptions/listen", json!({"notifications": lists}));
            assert_eq!(client.receive()["method"], "notifications/subscriptions/acknowledged");
        }
        project.cli(["deploy", "next", "--canary", "50"]).ok();
        assert_eq!(client.names("tools"), json!(["probe"]));

        project.cli(["deploy", "notes"]).ok();
        assert_eq!(client.receive()["method"], "notifications/prompts/list_changed");
        project.probe_in("more", "other", "").cli(["deploy", "more"]).ok();
        assert_eq!(client.receive()["method"], "notifications/tools/list_changed");
        assert_eq!(client.names("tools"), json!(["other", "probe"]));
    }
}

#[test]
fn a_big_catalog_can_be_searched_and_called_through_two_tools() {
    let project = Project::new();
    project.shipped("calculator").shipped("order_status");
    project.write(
        "skills/hidden/manifest.yaml",
        "name: hidden\ndescription: Where is my parcel.\ninvocation: {actors: {model: deny}}",
    );
    let mut client = Client::start(&project, SESSIONS, &["--tools", "search"]);
    assert_eq!(client.names("tools"), json!(["find_skill", "call_skill"]));

    let found = client.call("find_skill", json!({"query": "where is my parcel"}));
    let best = &found["structuredContent"]["skills"][0];
    assert_eq!(
        (&best["name"], &best["inputSchema"]["required"]),
        (&json!("order_status"), &json!(["order_id"]))
    );
    assert!(!found.to_string().contains("hidden"), "{found}");

    let quoted = json!({"name": "order_status", "arguments": r#"{"order_id": "A1002"}"#});
    assert_eq!(client.call("call_skill", quoted)["structuredContent"]["status"], "shipped");
    for (arguments, kind) in [
        (json!({"name": "hidden"}), "not_eligible"),
        (json!({"name": "absent"}), "unknown_skill"),
        (json!({"name": "order_status", "order_id": "A1002"}), "invalid_arguments"),
    ] {
        assert_eq!(error_kind(&client.call("call_skill", arguments)), kind);
    }
    assert_eq!(client.error("tools/call", json!({"name": "calculator"}))["code"], -32602);
}
