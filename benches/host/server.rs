//! `skillhost serve` on loopback, and a client that adds next to nothing to a request's time.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::project::{Project, VOWELS, arguments};

pub struct Server {
    child: Child,
    address: String,
}

impl Server {
    pub const ARGS: [&str; 4] = ["--json", "serve", "--listen", "127.0.0.1:0"];

    pub fn start(project: &Project) -> Result<Self> {
        Self::spawn(project.command(&Self::ARGS))
    }

    pub fn spawn(mut command: Command) -> Result<Self> {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().context("no stdout")?).read_line(&mut line)?;
        let started: Value = serde_json::from_str(&line).context("the server did not start")?;
        let address = started["url"].as_str().and_then(|url| url.strip_prefix("http://"));
        Ok(Self { child, address: address.context("no address")?.to_owned() })
    }

    pub fn connect(&self) -> Result<Client> {
        let socket = TcpStream::connect(&self.address)?;
        socket.set_nodelay(true)?;
        Ok(Client {
            socket: BufReader::new(socket),
            address: self.address.clone(),
            login: String::new(),
        })
    }

    /// A size from the process's status, such as `VmRSS`.
    pub fn mebibytes(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        Ok(number(&status, field)? / 1024.0)
    }

    pub fn descriptors(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.child.id()))?.count())
    }

    /// How often its present threads have gone to sleep.
    pub fn wake_ups(&self) -> Result<f64> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id()))?.flatten();
        let statuses = threads.flat_map(|thread| fs::read_to_string(thread.path().join("status")));
        statuses.map(|status| number(&status, "voluntary_ctxt_switches")).sum()
    }

    /// Lets it finish its calls and write its journal.
    pub fn stop(mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        ensure!(self.child.wait()?.success(), "the server failed");
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn number(status: &str, field: &str) -> Result<f64> {
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    Ok(line.and_then(|line| line.split_whitespace().next()).context("no such field")?.parse()?)
}

pub struct Client {
    socket: BufReader<TcpStream>,
    address: String,
    /// A line of the head, or nothing.
    login: String,
}

impl Client {
    pub fn with_token(self, token: &str) -> Self {
        Self { login: format!("authorization: Bearer {token}\r\n"), ..self }
    }

    pub fn count(&mut self, skill: &str) -> Result<()> {
        let outcome = self.call(skill, arguments())?;
        ensure!(outcome["result"]["count"] == VOWELS, "{outcome}");
        Ok(())
    }

    pub fn call(&mut self, skill: &str, arguments: Value) -> Result<Value> {
        self.begin_call(skill, arguments)?;
        self.reply()
    }

    pub fn begin_call(&mut self, skill: &str, arguments: Value) -> Result<()> {
        let body = json!({"arguments": arguments}).to_string();
        self.send("POST", &format!("/v1/skills/{skill}/call"), &body)
    }

    pub fn send(&mut self, method: &str, path: &str, body: &str) -> Result<()> {
        let (host, login, length) = (&self.address, &self.login, body.len());
        let request = format!(
            "{method} {path} HTTP/1.1\r\nhost: {host}\r\ncontent-type: application/json\r\n\
             {login}content-length: {length}\r\n\r\n{body}"
        );
        Ok(self.socket.get_mut().write_all(request.as_bytes())?)
    }

    pub fn reply(&mut self) -> Result<Value> {
        Ok(serde_json::from_slice(&self.body()?)?)
    }

    pub fn body(&mut self) -> Result<Vec<u8>> {
        let (mut line, mut length) = (String::new(), 0);
        while line != "\r\n" {
            line.clear();
            ensure!(self.socket.read_line(&mut line)? > 0, "the server hung up");
            if let Some(value) = line.strip_prefix("content-length:") {
                length = value.trim().parse()?;
            }
        }
        let mut body = vec![0; length];
        self.socket.read_exact(&mut body)?;
        Ok(body)
    }
}
