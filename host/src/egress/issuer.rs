//! The host's own requests to an issuer of tokens.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use super::outbound::Outbound;

/// Whoever waits for the answer has limits of its own. This only frees the way for another try.
const TIMEOUT: Duration = Duration::from_secs(5);
/// A hundred times the largest set of keys.
const MAX_BYTES: usize = 1 << 20;

impl Outbound {
    /// Gives the reply's JSON, or null if it has none. Fails with a clause.
    pub async fn ask_issuer(
        self: &Arc<Self>,
        url: &str,
        request: impl FnOnce(&Client) -> RequestBuilder,
    ) -> Result<(StatusCode, Value), String> {
        let answer = async {
            let (outbound, tls) =
                (self.clone(), url.parse().is_ok_and(|url: url::Url| url.scheme() == "https"));
            // Reading the system's certificates blocks.
            let client = tokio::task::spawn_blocking(move || {
                let client = outbound.client(tls)?.redirect(Policy::none()).timeout(TIMEOUT);
                // Plain HTTP is for this machine, and must not pass a proxy of the environment.
                anyhow::Ok(if tls { client } else { client.no_proxy() }.build()?)
            });
            let mut response = request(&client.await??).send().await?;
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await? {
                body.extend(chunk);
                anyhow::ensure!(body.len() <= MAX_BYTES, "its reply is too large");
            }
            Ok((response.status(), serde_json::from_slice(&body).unwrap_or_default()))
        };
        answer.await.map_err(|error| format!("its issuer is out of reach ({})", error.root_cause()))
    }
}
