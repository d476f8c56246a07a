//! Handlers that are services.
//!
//! Their requests go through `Services` as a guest's do, and depend on nothing but the call. So the
//! gate, mocks, recordings and replay apply with no code of their own.

mod client;
mod http;
mod mcp;

use serde_json::Value;

use self::client::broken;
pub(crate) use self::client::{Client, KEY_HEADER, Line};
pub(crate) use self::mcp::Listing;
use crate::call::{ErrorKind, Failure};
use crate::manifest::{Limits, Manifest, Protocol, Remote};
use crate::units::{Size, Span};

/// The timeout starts here.
pub(crate) async fn call(
    remote: &Remote,
    manifest: &Manifest,
    client: Client<'_>,
    arguments: &Value,
    limits: Limits,
) -> Result<Value, Failure> {
    let answer = async {
        match &remote.protocol {
            Protocol::Http => http::call(client, arguments).await,
            Protocol::Mcp { tool, revision } => {
                let tool = tool.as_deref().unwrap_or(&manifest.name);
                mcp::call(client, revision.as_deref(), tool, manifest, arguments).await
            }
        }
    };
    let result = tokio::time::timeout(limits.timeout, answer).await.map_err(|_| {
        let limit = Span(std::time::Duration::from_millis(limits.timeout.as_millis() as u64));
        Failure::new(
            ErrorKind::Timeout,
            format!("The skill's service did not answer within {limit}."),
        )
    })??;
    if result.to_string().len() as u64 > limits.output {
        let message =
            format!("The skill's service gave more than its {} of output.", Size(limits.output));
        return Err(Failure::new(ErrorKind::ResourceLimit, message));
    }
    Ok(result)
}

pub(crate) async fn list_tools(client: Client<'_>, remote: &Remote) -> Result<Listing, Failure> {
    match &remote.protocol {
        Protocol::Mcp { revision, .. } => mcp::list_tools(client, revision.as_deref()).await,
        Protocol::Http => Err(broken("an HTTP service has no list of tools")),
    }
}
