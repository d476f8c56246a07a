//! Round trips to MCP servers on stdio, all through the same minimal client.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::Options;
use crate::measure::{Contender, contender, race, race_with_gaps};
use crate::project::{PARAMETERS, Project, VOWELS, arguments};

/// Some servers list their tools only once they have compiled them.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// An agent's calls never follow each other more closely than this.
pub const BETWEEN_CALLS: Duration = Duration::from_millis(5);

pub fn round_trips(options: &Options) -> Result<()> {
    let rust = include_bytes!("../../tests/guests/foreign.wasm");
    race("MCP round trip", servers(&Project::new()?, "Rust", rust, &options.peer)?)?;
    let Some(python) = &options.python else { return Ok(()) };
    let (project, python) = (Project::new()?, std::fs::read(python)?);
    let servers = || servers(&project, "Python", &python, &options.python_peer);
    race("MCP round trip", servers()?)?;
    race_with_gaps("The same, with 5 ms between calls", BETWEEN_CALLS, servers()?)
}

fn servers(
    project: &Project,
    language: &str,
    component: &[u8],
    peers: &[String],
) -> Result<Vec<Contender<'static>>> {
    let rest = format!("{PARAMETERS}\nhandler: {{file: handler.wasm, export: count-vowels}}");
    project.skill("count_vowels", &rest, component)?;
    let mut contenders =
        vec![connect(&format!("skillhost, {language}"), project.command(&["mcp"]))?];
    for peer in peers {
        let (name, line) = peer.split_once('=').context("write a peer as NAME=COMMAND")?;
        let words = shlex::split(line).unwrap_or_default();
        let (program, args) = words.split_first().context("write a peer as NAME=COMMAND")?;
        let mut command = Command::new(program);
        command.args(args);
        contenders.push(connect(name, command).with_context(|| name.to_owned())?);
    }
    Ok(contenders)
}

fn connect(name: &str, mut command: Command) -> Result<Contender<'static>> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let replies = BufReader::new(child.stdout.take().context("no stdout")?);
    let mut client = Client { child, replies, id: 0 };
    let hello = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "benchmark", "version": "1"},
    });
    client.request("initialize", &hello)?;
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;

    let call = json!({"name": client.find_tool()?, "arguments": arguments()});
    let expected = VOWELS.to_string();
    Ok(contender(name, move || {
        let result = client.request("tools/call", &call)?;
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        ensure!(result["isError"] != true && text.contains(&expected), "{result}");
        Ok(())
    }))
}

struct Client {
    child: Child,
    replies: BufReader<ChildStdout>,
    id: u64,
}

impl Client {
    fn find_tool(&mut self) -> Result<String> {
        let start = Instant::now();
        loop {
            let list = self.request("tools/list", &json!({}))?;
            let mut names =
                list["tools"].as_array().into_iter().flatten().map(|tool| &tool["name"]);
            let is_it = |name: &&str| name.contains("count") && name.ends_with("vowels");
            if let Some(name) = names.find_map(|name| name.as_str().filter(is_it)) {
                return Ok(name.to_owned());
            }
            ensure!(start.elapsed() < START_TIMEOUT, "no tool counts vowels: {list}");
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    fn request(&mut self, method: &str, params: &Value) -> Result<Value> {
        self.id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.id, "method": method, "params": params}))?;
        loop {
            let mut line = String::new();
            ensure!(self.replies.read_line(&mut line)? > 0, "the server has exited");
            let mut reply: Value = serde_json::from_str(&line)?;
            if reply["id"] == self.id {
                ensure!(reply["error"].is_null(), "{line}");
                return Ok(reply["result"].take());
            }
        }
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let stdin = self.child.stdin.as_mut().context("no stdin")?;
        Ok(stdin.write_all(format!("{message}\n").as_bytes())?)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
