//! A Go handler is a WASI command.

use anyhow::Result;

use super::{Job, Tool};

/// Has the SDK import its package `gate`, which would triple the size of any other handler.
const HTTP_TAG: &str = "skillhost_http";

pub(super) async fn build(job: &Job<'_>) -> Result<()> {
    let go = || {
        Tool::new(job, "go", "Install Go 1.21 or later from https://go.dev/dl/")
            .env("GOOS", "wasip1")
            .env("GOARCH", "wasm")
            .env("GOWORK", "off")
    };
    // The tags are those in `GOFLAGS`, which `-tags` would replace.
    let format = r#"-f={{.ImportPath}} {{join context.BuildTags ","}}"#;
    let listed = go().args(["list", "-buildvcs=false", "-e", "-deps", format]).output().await?;
    let find = |package: &str| {
        listed.lines().find_map(|line| {
            let (path, tags) = line.split_once(' ').unwrap_or((line, ""));
            (path == package).then_some(tags)
        })
    };

    let mut build = go().args(["build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w"]);
    match find("net/http") {
        Some(tags) if find("skillhost").is_some() => {
            build = build.arg(format!("-tags={HTTP_TAG},{tags}"));
        }
        Some(_) if find("skillhost/gate").is_none() => {
            (job.show)(r#"warning: net/http can reach nothing here; import _ "skillhost/gate""#);
        }
        _ => {}
    }
    (job.show)("Compiling for wasip1");
    build.arg("-o").arg(&job.output).run().await
}
