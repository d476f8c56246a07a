//! Pictures from a set's tool, a script and a remote MCP server.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::*;
use crate::harness::script_steps;
use crate::http::Server;

#[tokio::test]
async fn each_tool_of_a_set_says_what_it_returns() {
    let project = Project::new();
    let tools = json!({
        "draw": {"description": "Draws.", "returns": "content"},
        "either": {"description": "May draw.", "returns": "json_or_content"},
        "count": {"description": "Counts."},
    });
    project.probe("probe", &format!("tools: {tools}"));
    let host = project.host().await;
    for (tool, result, content) in [
        ("draw", json!([text("a")]), true),
        ("either", json!([text("a"), picture()]), true),
        ("either", json!([{"type": "image", "url": "https://a.test"}]), false),
        ("either", json!({"n": 1}), false),
        ("count", json!([picture()]), false),
    ] {
        let outcome = host.call(Call::new(tool, returning(&result))).await;
        assert_eq!(outcome.content, content, "{tool}: {result}");
        assert_eq!(outcome.succeeds(), result);
    }
}

#[test]
fn a_scripts_picture_is_a_block_after_its_report() {
    let mut project = Project::new();
    project.scripted_in("skills/tidy", "tidy").config("grants: {tidy: {scripts: true}}");
    let write = |path, text| json!({"op": "write", "path": path, "text": text});
    let gif = "GIF89a\u{1}\0\u{1}\0";
    let steps =
        [write("chart", gif), write("a b.png", "\0"), write("notes.md", "Hi"), echo(7.into())];
    let mut client = Client::start(&project, STATELESS, &[]);

    let files = json!({"a b.png": {"block": 2}, "chart": {"block": 1}, "notes.md": "Hi"});
    let report = json!({"exit_code": 0, "stdout": "7", "stderr": "", "files": files});
    let expected = json!([
        text(&report.to_string()),
        {"type": "image", "data": STANDARD.encode(gif), "mimeType": "image/gif"},
        file("file:///workdir/a%20b.png", "application/octet-stream", "AA=="),
    ]);
    assert_eq!(client.call("tidy", script_steps(steps.clone()))["content"], expected);

    let without = client.call("tidy", script_steps(steps.into_iter().skip(1)));
    assert_eq!(without["structuredContent"]["files"]["a b.png"], json!({"base64": "AA=="}));
}

#[test]
fn a_remote_servers_pictures_are_passed_on() {
    let upstream = project();
    let (server, project) = (Server::start(&upstream), Project::new());
    project.cli(["new", "peer", "--from", &format!("{}/mcp", server.url)]).ok();
    let call = |blocks: &Value| {
        let arguments = returning(blocks).to_string();
        let reply = project.cli(["--trust", "call", "probe", &arguments, "--json"]).ok().json();
        (reply["result"].clone(), reply["content"] == true)
    };
    let (mixed, words) = (json!([text("A dot."), picture()]), json!([text("A dot.")]));
    assert_eq!(call(&mixed), (mixed.clone(), true));
    assert_eq!(call(&words), (json!("A dot."), false));

    project.edit("skills/peer/manifest.yaml", "  probe:\n", "  probe:\n    returns: content\n");
    assert_eq!(call(&words), (words.clone(), true));
    assert!(!project.cli(["--trust", "check", "--servers"]).ok().stdout.contains("`returns`"));
}
