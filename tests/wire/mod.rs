//! What vendors and clients really send, written as text, since no `Value` holds much of it.

mod arguments;
mod mcp;
mod results;
mod stops;

use std::io::Write;

use serde_json::{Value, json};

use crate::http::Server;
use crate::mcp::client::{Client, STATELESS};

/// The answer to one line.
fn over_stdio(client: &mut Client, line: impl AsRef<[u8]>) -> Value {
    client.child.stdin.as_ref().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    client.receive()
}

/// A stateless request with its id last, as the TypeScript client writes it.
fn request(id: &str, method: &str, params: &str) -> String {
    let meta = format!(
        r#""io.modelcontextprotocol/protocolVersion": "{STATELESS}",
           "io.modelcontextprotocol/clientCapabilities": {{}}"#
    );
    let params = format!(r#"{{"_meta": {{{meta}}}, {params}}}"#).replace('\n', "");
    format!(r#"{{"method": "{method}", "params": {params}, "jsonrpc": "2.0", "id": {id}}}"#)
}

async fn over_http(server: &Server, name: &str, body: impl Into<reqwest::Body>) -> String {
    let request = crate::http::mcp(server, "tools/call", json!({"name": name}));
    request.body(body).await.text
}
