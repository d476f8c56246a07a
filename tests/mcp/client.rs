//! A bare MCP client of `skillhost mcp`, which shows every line that the server writes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::Project;

/// The last revision with sessions, and the first without.
pub const SESSIONS: &str = "2025-11-25";
pub const STATELESS: &str = "2026-07-28";

pub struct Client {
    pub child: Child,
    lines: Receiver<String>,
    /// What a stateless request says of its client.
    meta: Value,
    sent: u64,
}

impl Client {
    pub fn start(project: &Project, revision: &str, flags: &[&str]) -> Self {
        Self::with(project, revision, flags, json!({}))
    }

    pub fn with(project: &Project, revision: &str, flags: &[&str], capabilities: Value) -> Self {
        let mut command = project.command([&["--trust", "mcp"], flags].concat());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));

        let mut client = Self { child, lines, meta: json!({}), sent: 0 };
        if revision == STATELESS {
            client.meta = json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            });
        } else {
            let info = json!({"name": "test", "version": "1"});
            let hello = json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": info});
            assert_eq!(client.result("initialize", hello)["protocolVersion"], revision);
            client.write(json!({"method": "notifications/initialized"}));
        }
        client
    }

    pub fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    /// Sends a request, and returns its id.
    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        for (key, value) in self.meta.as_object().unwrap() {
            params["_meta"][key] = value.clone();
        }
        self.sent += 1;
        self.write(json!({"id": self.sent, "method": method, "params": params}));
        self.sent
    }

    /// The server's next line, which must be a message.
    pub fn receive(&mut self) -> Value {
        let line = self.lines.recv_timeout(Duration::from_secs(120)).unwrap();
        let message: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(message["jsonrpc"], "2.0", "{line}");
        message
    }

    #[track_caller]
    fn exchange(&mut self, method: &str, params: Value, expected: &str) -> Value {
        let id = self.send(method, params);
        let mut reply = self.receive();
        assert!(reply["id"] == id && reply.get(expected).is_some(), "{method}: {reply}");
        reply[expected].take()
    }

    #[track_caller]
    pub fn result(&mut self, method: &str, params: Value) -> Value {
        self.exchange(method, params, "result")
    }

    #[track_caller]
    pub fn error(&mut self, method: &str, params: Value) -> Value {
        self.exchange(method, params, "error")
    }

    #[track_caller]
    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({"name": name, "arguments": arguments}))
    }

    /// The names on the first page of `tools`, `prompts` or `resources`.
    #[track_caller]
    pub fn names(&mut self, list: &str) -> Value {
        let page = self.result(&format!("{list}/list"), json!({}));
        page[list].as_array().unwrap().iter().map(|item| item["name"].clone()).collect()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// The kind of error that a tool's result reports.
#[track_caller]
pub fn error_kind(result: &Value) -> Value {
    assert!(result["isError"] == true && result.get("structuredContent").is_none(), "{result}");
    let text = result["content"][0]["text"].as_str().unwrap();
    serde_json::from_str::<Value>(text).unwrap()["error"].take()
}
