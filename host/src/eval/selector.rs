//! Something else in the router's place: a command, or a model behind an OpenAI-compatible API.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::StatusCode;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use url::Url;

use crate::error::Error;
use crate::{egress, text};

/// The waits before asking a busy API again. Together they outlast a limit that is per minute.
const RETRIES: [Duration; 4] = [
    Duration::from_secs(1),
    Duration::from_secs(4),
    Duration::from_secs(15),
    Duration::from_secs(45),
];
/// Enough of an unexpected reply to see what it is.
const EXCERPT_BYTES: usize = 500;

pub(crate) struct Selector {
    way: Way,
    /// The actor's tools, just as `tools --format openai` prints them.
    tools: Value,
    timeout: Duration,
}

enum Way {
    Command(String),
    Endpoint { client: reqwest::Client, url: Url, model: String, key: Option<String> },
}

impl Selector {
    /// `command` is the operator's own shell line. The prompt reaches it only as JSON on stdin.
    pub fn command(command: String, tools: Value, timeout: Duration) -> Self {
        Self { way: Way::Command(command), tools, timeout }
    }

    /// `url` is the API's base, with or without `/v1`, or the whole address.
    pub fn endpoint(
        mut url: Url,
        model: String,
        key: Option<String>,
        tools: Value,
        timeout: Duration,
    ) -> Result<Self> {
        if !matches!(url.scheme(), "http" | "https") {
            bail!(Error::Invalid("--endpoint must start with http:// or https://".to_owned()));
        }
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        let is_bare = url.path() == "/";
        url.set_path(&format!("{}/chat/completions", if is_bare { "/v1" } else { base }));
        egress::install_crypto();
        let client = reqwest::Client::builder().build()?;
        Ok(Self { way: Way::Endpoint { client, url, model, key }, tools, timeout })
    }

    /// The skill that it picks. A name that it made up is an answer too, and a wrong one.
    pub(super) async fn select(&self, prompt: &str) -> Result<Option<String>> {
        match &self.way {
            Way::Command(command) => {
                let tools = self.tools.as_array().into_iter().flatten();
                let skills: Vec<&Value> = tools.map(|tool| &tool["function"]).collect();
                let input = json!({"prompt": prompt, "skills": skills});
                let output = tokio::time::timeout(self.timeout, run(command, &input)).await;
                printed_name(&output.context("the selector took too long; raise --timeout")??)
            }
            Way::Endpoint { client, url, model, key } => {
                let messages = json!([{"role": "user", "content": prompt}]);
                let body = json!({"model": model, "messages": messages, "tools": self.tools});
                let request = || {
                    let request = client.post(url.clone()).json(&body).timeout(self.timeout);
                    key.iter().fold(request, |request, key| request.bearer_auth(key))
                };
                called_name(&send(request).await?)
            }
        }
    }
}

async fn run(command: &str, input: &Value) -> Result<String> {
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    let mut child = shell.spawn().context("cannot start the selector")?;
    let mut stdin = child.stdin.take().context("the selector has no stdin")?;
    // It may rightly answer without reading everything.
    let write = async move { stdin.write_all(format!("{input}\n").as_bytes()).await.ok() };
    let (_, output) = tokio::join!(write, child.wait_with_output());
    let output = output?;
    ensure!(output.status.success(), "the selector failed ({})", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn printed_name(output: &str) -> Result<Option<String>> {
    let output = output.trim();
    let answer = match serde_json::from_str(output) {
        Ok(Value::Object(mut keys)) => keys.remove("skill"),
        Ok(value) => Some(value),
        Err(_) => Some(output.into()),
    };
    match answer {
        Some(Value::Null) => Ok(None),
        Some(Value::String(name)) if name.is_empty() || name.eq_ignore_ascii_case("none") => {
            Ok(None)
        }
        Some(Value::String(name)) if !name.contains(char::is_whitespace) => Ok(Some(name)),
        _ => bail!(
            "the selector must print one skill's name, or nothing, but printed: {}",
            text::truncate(output, EXCERPT_BYTES)
        ),
    }
}

async fn send(request: impl Fn() -> reqwest::RequestBuilder) -> Result<String> {
    let mut waits = RETRIES.into_iter();
    loop {
        let response = request().send().await.map_err(reqwest::Error::without_url);
        let response = response.context("no answer from the endpoint")?;
        let status = response.status();
        let body = response.text().await.context("the endpoint's answer broke off")?;
        let is_busy =
            matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
        match waits.next() {
            _ if status.is_success() => return Ok(body),
            Some(wait) if is_busy => tokio::time::sleep(wait).await,
            _ => bail!("the endpoint answered {status}: {}", text::truncate(&body, EXCERPT_BYTES)),
        }
    }
}

/// The first tool that a chat completion calls.
fn called_name(body: &str) -> Result<Option<String>> {
    let completion: Value = serde_json::from_str(body).unwrap_or_default();
    let message = &completion["choices"][0]["message"];
    ensure!(
        message.is_object(),
        "the endpoint's answer is not a chat completion: {}",
        text::truncate(body, EXCERPT_BYTES)
    );
    Ok(message["tool_calls"][0]["function"]["name"]
        .as_str()
        .map(|name| crate::call::unqualified(name).to_owned()))
}
