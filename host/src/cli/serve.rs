//! `skillhost serve`.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::pin::pin;
use std::process::ExitCode;

use anyhow::Result;
use futures::FutureExt;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::Global;
use super::output::print_line;
use crate::http::{Options, Server};
use crate::mcp::Tools;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Serve the API at /v1, MCP at /mcp, /metrics, /healthz, /readyz and the console at /
    Serve {
        /// HOST:PORT, or a port on loopback. Beyond loopback, tokens are required
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address)]
        listen: SocketAddr,

        /// Also answer under this name, such as a reverse proxy's (repeatable)
        #[arg(long, value_name = "NAME", value_parser = host_name)]
        allow_host: Vec<url::Host>,

        /// Answer 503 beyond this many requests at once [default: a quarter of `ulimit -n`]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
        max_requests: Option<u16>,

        /// Which tools /mcp lists
        #[arg(long, value_name = "MODE", value_enum, default_value_t)]
        mcp_tools: Tools,

        /// Reload the skills when their folders change, and rebuild those that you built here
        #[arg(long)]
        watch: bool,

        /// Serve only the program that starts this: take one fresh token and no other, and stop
        /// when stdin closes
        #[arg(long)]
        child: bool,
    },
}

pub(super) async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    let Command::Serve { listen, allow_host, max_requests, mcp_tools, watch, child } = command;
    let options = Options {
        address: listen,
        allowed_hosts: allow_host,
        max_requests: max_requests.map(usize::from),
        mcp_tools,
        private: child,
    };
    let server = Server::bind(global.server_host(watch).await?, options).await?;
    // In place before anyone learns the address, so that no signal can skip the drain.
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;

    let url = format!("http://{}", server.address);
    let fragment = server.fresh_token.as_ref().map(|token| format!("#token={token}"));
    let console = format!("{url}/{}", fragment.unwrap_or_default());
    if global.json {
        // One line, since a supervisor reads it while the server runs.
        print_line(json!({"url": url, "console": console, "token": server.fresh_token}))?;
    } else {
        print_line(format_args!("Listening on {url}\nConsole: {console}"))?;
    }
    tracing::info!(url, version = env!("CARGO_PKG_VERSION"), "listening");

    let mut orphaned = pin!(end_of_stdin().fuse());
    let any = async || {
        tokio::select! {
            () = &mut orphaned, if child => {}
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    server.run(any).await;
    Ok(ExitCode::SUCCESS)
}

/// The system closes the parent's end of a pipe however the parent dies.
async fn end_of_stdin() {
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await.ok();
}

fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    // Clients that are given `localhost` all try IPv4, and not all of them IPv6.
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "use an address and a port, such as 127.0.0.1:8080 or [::]:8080".to_owned())
}

fn host_name(text: &str) -> Result<url::Host, String> {
    let host = url::Host::parse(text).ok().filter(|_| !text.contains('*'));
    host.ok_or_else(|| "use one name, with no scheme, port or wildcard".to_owned())
}
