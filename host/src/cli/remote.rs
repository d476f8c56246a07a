//! `--server URL`: an admin command goes to a running `skillhost serve` instead of the store.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::stream::{self, BoxStream, StreamExt};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::{Host, Url};

use crate::error::Error;

/// A token is never a flag, which other users of the machine could read.
const TOKEN_VARIABLE: &str = "SKILLHOST_TOKEN";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A deploy uploads and compiles a handler before the server answers.
const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug, Default, clap::Args)]
pub(super) struct Server {
    /// Ask the `skillhost serve` at this URL, with the token in SKILLHOST_TOKEN
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    server: Option<Url>,
}

impl Server {
    pub(super) fn remote(&self) -> Result<Option<Remote>> {
        self.server.clone().map(Remote::new).transpose()
    }
}

pub(super) struct Remote {
    base: Url,
    client: Client,
}

impl Remote {
    fn new(base: Url) -> Result<Self> {
        crate::egress::install_crypto();
        let mut client = Client::builder()
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, authorization()?)]))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT);
        if is_loopback(&base) {
            client = client.no_proxy();
        } else if base.scheme() == "http" {
            tracing::warn!("the token goes to {base} unencrypted; use https://");
        }
        Ok(Self { base, client: client.build().context("cannot set up an HTTP client")? })
    }

    /// What users typed goes into `path` through [`segment`].
    pub(super) async fn get(&self, path: &str, query: &[(&str, String)]) -> Result<Value> {
        let mut url = self.url(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.send(self.client.get(url)).await
    }

    /// The items of a JSON array, as they arrive.
    pub(super) async fn list(
        &self,
        path: &str,
        query: &[(&str, String)],
    ) -> Result<BoxStream<'static, Result<Value>>> {
        let mut url = self.url(path);
        url.query_pairs_mut().extend_pairs(query);
        let mut items = super::arriving::items(self.accepted(self.client.get(url)).await?);
        Ok(stream::poll_fn(move |context| items.poll_recv(context)).boxed())
    }

    pub(super) async fn post(&self, path: &str, body: &Value) -> Result<Value> {
        self.send(self.client.post(self.url(path)).json(body)).await
    }

    /// Keeps the base's own path, under which a reverse proxy may have put the server.
    fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        url
    }

    async fn send(&self, request: RequestBuilder) -> Result<Value> {
        let response = self.accepted(request).await?;
        let status = response.status();
        response.json().await.map_err(|_| self.foreign(status))
    }

    fn foreign(&self, status: StatusCode) -> anyhow::Error {
        anyhow!("{} answered {status}, but not as skillhost would", self.base)
    }

    /// Fails with the [`Error`] that the same command would have had locally.
    async fn accepted(&self, request: RequestBuilder) -> Result<Response> {
        let base = &self.base;
        let response = request.send().await.map_err(reqwest::Error::without_url);
        let response = response
            .with_context(|| format!("no answer from {base}; is skillhost serving there?"))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let foreign = || self.foreign(status);
        let body = response.json::<Value>().await.map_err(|_| foreign())?;
        let message = body["error"]["message"].as_str().ok_or_else(foreign)?.to_owned();
        Err(match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Error::Invalid(format!("{base} refused the token in {TOKEN_VARIABLE}: {message}"))
            }
            StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE => Error::Invalid(message),
            StatusCode::NOT_FOUND => Error::NotFound(message),
            StatusCode::CONFLICT => Error::Conflict(message),
            StatusCode::UNPROCESSABLE_ENTITY => Error::Refused(message),
            _ => Error::Unavailable(message),
        }
        .into())
    }
}

/// `text` as one segment of a path, whatever it holds.
pub(super) fn segment(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
}

fn authorization() -> Result<HeaderValue, Error> {
    let token = std::env::var(TOKEN_VARIABLE).unwrap_or_default();
    let value = HeaderValue::try_from(format!("Bearer {}", token.trim())).ok();
    let mut value = value.filter(|_| !token.trim().is_empty()).ok_or_else(|| {
        Error::Invalid(format!("`--server` needs one of its admin tokens in {TOKEN_VARIABLE}"))
    })?;
    value.set_sensitive(true);
    Ok(value)
}

fn parse_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or("use a URL that starts with http:// or https://")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(format!("put the token in {TOKEN_VARIABLE}, not in the URL"));
    }
    // A pasted console link has both.
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}
