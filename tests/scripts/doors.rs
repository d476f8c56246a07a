//! Each door offers and runs scripts.

use super::*;
use crate::http::Server;
use crate::mcp::client::{Client, STATELESS};

fn greeting() -> Value {
    script_steps([json!({"op": "echo", "value": 7})])
}

fn greeted() -> Value {
    json!({"exit_code": 0, "stdout": "7", "stderr": "", "files": {}})
}

#[test]
fn the_command_line() {
    let project = project(GRANTED);
    project.write("skills/tidy/go.sh", "").write("skills/tidy/plot.py", "import numpy");
    let ran = project.cli([
        "call",
        "tidy",
        "run_script=steps.py",
        r#"script_args=["{\"op\":\"fail\"}"]"#,
    ]);
    assert_eq!(ran.ok().json()["exit_code"], 3);
    assert_contains(project.cli(["call", "/tidy", "steps.py"]).ok().stdout, "ARGUMENTS: steps.py");

    let (check, show) =
        (project.cli(["check"]).ok().stdout, project.cli(["show", "tidy"]).ok().stdout);
    for (text, runs) in [(check, "steps.py: it can run"), (show, "steps.py  runs")] {
        for part in [runs, "a shell script", "`numpy`, a native package"] {
            assert_contains(&text, part);
        }
    }
    let case = json!([{"arguments": greeting(), "expect": greeted()}]);
    project.write("skills/tidy/tests.yaml", case.to_string()).cli(["test"]).ok();
    project.config("").cli(["test", "--trust"]).exits(1);
}

#[test]
fn the_vendors_formats() {
    let project = project(GRANTED);
    for format in ["openai", "openai-responses", "anthropic", "gemini"] {
        assert_contains(project.cli(["tools", "--format", format]).ok().stdout, "script_args");
    }
    let block = json!({"type": "tool_use", "id": "t", "name": "tidy", "input": greeting()});
    let message = json!({"role": "assistant", "content": [block]}).to_string();
    let reply = project.cli(["dispatch", "--format", "anthropic"]).stdin(message).ok().json();
    assert_eq!(reply["content"][0]["content"], greeted().to_string());
}

#[test]
fn mcp_as_a_tool_and_never_as_a_prompt() {
    let project = project("grants: {tidy: {scripts: true, network: ['https://a.test']}}");
    let mut client = Client::start(&project, STATELESS, &[]);
    let tool = &client.result("tools/list", json!({}))["tools"][0];
    assert_eq!(tool["inputSchema"]["properties"]["script_args"]["type"], "array");
    assert_eq!(tool["annotations"]["readOnlyHint"], false);
    let reply = client.result("tools/call", json!({"name": "tidy", "arguments": greeting()}));
    assert_eq!(reply["structuredContent"], greeted());

    assert!(!client.result("prompts/list", json!({})).to_string().contains("run_script"));
    let asked = json!({"name": "tidy", "arguments": {"run_script": "steps.py"}});
    assert_contains(client.result("prompts/get", asked).to_string(), "Run steps.py.");
}

#[tokio::test]
async fn http() {
    let project = project(GRANTED);
    let server = Server::start(&project);
    let described = server.get("/v1/skills/tidy").await.ok();
    assert_eq!(described["parameters"]["properties"]["stdin"]["type"], "string");
    assert_eq!(
        server.call("tidy", json!({"arguments": greeting()})).await.ok()["result"],
        greeted()
    );
}
