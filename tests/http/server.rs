//! A running `skillhost serve`, and requests to it.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, ExitStatus, Stdio};

use futures::future::BoxFuture;
use reqwest::Method;
use reqwest::header::HeaderMap;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::harness::{Project, eventually};

/// Dropping it kills the process.
pub struct Server {
    /// `http://127.0.0.1:PORT`
    pub url: String,
    pub address: SocketAddr,
    /// What requests carry unless they say otherwise. At first it is the fresh admin token, if the
    /// project has no tokens.
    pub token: Option<String>,
    child: Child,
    stderr: NamedTempFile,
    client: reqwest::Client,
}

impl Server {
    pub fn start(project: &Project) -> Self {
        Self::with(project, &[])
    }

    pub fn with(project: &Project, flags: &[&str]) -> Self {
        Self::spawn(
            project.command(["serve", "--json", "--listen", "127.0.0.1:0"].iter().chain(flags)),
        )
    }

    /// `command` has to run `serve --json`.
    pub fn spawn(mut command: Command) -> Self {
        let stderr = NamedTempFile::new().unwrap();
        let mut child =
            command.stdout(Stdio::piped()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let Ok(banner) = serde_json::from_str::<Value>(&line) else {
            child.kill().and_then(|()| child.wait()).unwrap();
            panic!("serve did not start:\n{line}{}", std::fs::read_to_string(stderr).unwrap());
        };
        #[expect(deprecated, reason = "the client needs a provider, although it speaks no TLS")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let url = banner["url"].as_str().unwrap().to_owned();
        // A kept connection could be closed as idle just as a slow test reuses it.
        let client = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0);
        Self {
            address: url["http://".len()..].parse().unwrap(),
            url,
            token: banner["token"].as_str().map(str::to_owned),
            child,
            stderr,
            client: client.tls_certs_only([]).build().unwrap(),
        }
    }

    pub fn get(&self, path: &str) -> Request {
        self.request(Method::GET, path)
    }

    pub fn post(&self, path: &str, body: Value) -> Request {
        self.request(Method::POST, path)
            .header("content-type", "application/json")
            .body(body.to_string())
    }

    pub fn call(&self, skill: &str, body: Value) -> Request {
        self.post(&format!("/v1/skills/{skill}/call"), body)
    }

    pub fn request(&self, method: Method, path: &str) -> Request {
        let builder = self.client.request(method, format!("{}{path}", self.url));
        Request { builder, token: self.token.clone() }
    }

    pub fn stderr(&self) -> String {
        std::fs::read_to_string(&self.stderr).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn close_stdin(&mut self) {
        drop(self.child.stdin.take().expect("stdin is a pipe"));
    }

    pub async fn exited(&mut self) -> ExitStatus {
        eventually("the server exits", async || self.child.try_wait().unwrap().is_some()).await;
        self.child.wait().unwrap()
    }

    /// Sends SIGTERM, and expects a clean exit.
    pub async fn stop(&mut self) {
        self.signal(Signal::TERM);
        assert!(self.exited().await.success(), "{}", self.stderr());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
        if std::thread::panicking() {
            eprintln!("the server's stderr:\n{}", self.stderr());
        }
    }
}

/// Awaiting it sends it.
#[must_use]
pub struct Request {
    builder: reqwest::RequestBuilder,
    token: Option<String>,
}

impl Request {
    pub fn token(self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self }
    }

    pub fn anonymous(self) -> Self {
        Self { token: None, ..self }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { builder: self.builder.header(name, value.as_bytes()), ..self }
    }

    pub fn body(self, body: impl Into<reqwest::Body>) -> Self {
        Self { builder: self.builder.body(body), ..self }
    }

    /// The response as soon as its head has come.
    pub async fn send(self) -> reqwest::Result<reqwest::Response> {
        self.token.into_iter().fold(self.builder, |it, token| it.bearer_auth(token)).send().await
    }
}

impl IntoFuture for Request {
    type Output = Reply;
    type IntoFuture = BoxFuture<'static, Reply>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let response = self.send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Reply { status, headers, text: response.text().await.unwrap() }
        })
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    /// The JSON body, after checking the status.
    #[track_caller]
    pub fn has(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).expect(&self.text)
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        self.has(200)
    }

    /// The error's message, after checking the status and the kind.
    #[track_caller]
    pub fn fails(&self, status: u16, kind: &str) -> String {
        let body = self.has(status);
        assert_eq!((&body["ok"], &body["error"]["kind"]), (&false.into(), &kind.into()), "{body}");
        body["error"]["message"].as_str().unwrap().to_owned()
    }
}
