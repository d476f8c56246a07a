//! A first call from Rust: `cargo run --example embed`.

use serde_json::json;
use skillhost::{Call, Host};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let host = Host::builder().skills("skills").build().await?;
    let outcome = host.call(Call::new("calculator", json!({"expression": "6 * 7"}))).await;
    host.shutdown().await?;
    println!("{}", outcome.result?);
    Ok(())
}
