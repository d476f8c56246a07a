//! `skillhost serve`, through real sockets.

mod admin;
mod approvals;
mod calls;
mod child;
mod console;
mod headers;
mod journal;
mod limits;
mod observability;
mod openapi;
#[cfg(feature = "otlp")]
mod otlp;
mod server;
mod shutdown;
mod tokens;

use serde_json::{Value, json};

pub use self::server::Server;
use crate::harness::{Project, eventually};

const BOT: &str = "the-token-of-the-bot";
const OPS: &str = "the-token-of-the-operator";
const DESK: &str = "the-token-of-the-approver";

/// A project with the skill `probe`, whose manifest ends in `rest`.
fn with_probe(rest: &str) -> Project {
    let project = Project::new();
    project.probe("probe", rest);
    project
}

/// Gives `project` the tokens [`BOT`], [`OPS`] and [`DESK`].
fn with_tokens(mut project: Project) -> Project {
    project.env("BOT_TOKEN", BOT).env("OPS_TOKEN", OPS).env("DESK_TOKEN", DESK).config(
        "tokens:
           - {name: bot, env: BOT_TOKEN, actors: [agent, human]}
           - {name: ops, env: OPS_TOKEN, admin: true}
           - {name: desk, env: DESK_TOKEN, approver: true}",
    );
    project
}

/// The body of a call that has a probe take these steps.
fn steps(steps: Value) -> Value {
    json!({"arguments": {"steps": steps}})
}

/// A probe whose calls last until the test lets them go. Its server needs `--trust`.
struct Held(Project);

impl Held {
    fn new() -> Self {
        let rest = "permissions: {filesystem: [{write: out, as: /out}]}\nlimits: {timeout: 60s}";
        let project = with_probe(rest);
        project.write("out/.keep", "");
        Self(project)
    }

    fn call() -> Value {
        steps(json!([
            {"op": "write", "path": "/out/started", "text": ""},
            {"op": "wait_for", "path": "/out/go"},
            {"op": "echo", "value": "finished"},
        ]))
    }

    async fn started(&self) {
        eventually("the call runs", async || self.0.path("out/started").exists()).await;
    }

    fn let_go(&self) {
        self.0.write("out/go", "");
    }
}

/// A request in MCP's stateless revision.
pub fn mcp(server: &Server, method: &str, mut params: Value) -> server::Request {
    const REVISION: &str = "2026-07-28";
    let name = params["name"].as_str().map(str::to_owned);
    let meta = &mut params["_meta"];
    meta["io.modelcontextprotocol/protocolVersion"] = REVISION.into();
    meta["io.modelcontextprotocol/clientInfo"] = json!({"name": "test", "version": "1"});
    meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
    let request = server
        .post("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", REVISION)
        .header("mcp-method", method);
    name.iter().fold(request, |request, name| request.header("mcp-name", name))
}
