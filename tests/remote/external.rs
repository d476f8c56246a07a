//! The official MCP SDKs as servers and as a client, and a real OpenID provider.

use std::process::Command;

use crate::harness::{Project, assert_contains, repository, shared_cache};
use crate::mcp::external::{node, python, succeed};

#[test]
#[ignore = "external: needs Node 22 and tests/mcp/clients' packages"]
fn the_official_client_signs_in_with_a_real_provider() {
    let project = Project::new();
    project.probe("probe", "");
    succeed(node(&project, "tests/mcp/clients/sign_in.mjs"));
}

#[test]
#[ignore = "external: needs Node 22 and tests/mcp/clients' packages"]
fn the_official_typescript_server_with_sessions() {
    succeed(node(&Project::new(), "tests/mcp/clients/typescript_server.mjs"));
}

#[test]
#[ignore = "external: needs Python with `mcp`"]
fn the_official_python_server() {
    succeed(python(&Project::new(), "tests/mcp/clients/python_server.py"));
}

#[test]
#[ignore = "external: needs Python"]
fn the_example_moves_a_service_into_the_sandbox() {
    let mut example = Command::new(repository().join("examples/migration/run.sh"));
    example
        .env("SKILLHOST", env!("CARGO_BIN_EXE_skillhost"))
        .env("SKILLHOST_CACHE", shared_cache());
    let shown = succeed(example);
    for line in ["not sandboxed", "2.0.0 was promoted automatically", "The service is gone"] {
        assert_contains(&shown, line);
    }
}
