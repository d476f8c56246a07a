//! The skills that `browser/forms.test.js` and `browser/finding.test.js` try and look for.

use axum::{Json, Router, routing};

use super::browser::browse;
use crate::fleet::postgres::Postgres;
use crate::harness::{Mock, Project};

const TOOLS: &str = include_str!("../browser/tools.yaml");

fn project(service: &Mock) -> Project {
    let (project, url) = (Project::new(), &service.url);
    let tools = String::from_iter((0..201).map(|n| format!("  a_{n}: {{description: Search.}}\n")));
    project
        .probe("probe", &format!("version: 1\n{TOOLS}"))
        .probe_in("skills/next", "probe", &format!("version: 2\n{TOOLS}"))
        .probe("ungranted", "permissions: {state: true}")
        .probe("many", &format!("invocation: {{actors: {{model: deny}}}}\ntools:\n{tools}"))
        .write("out/.keep", "")
        .write(
            "skills/service/manifest.yaml",
            format!(
                "name: service\ndescription: Asks a service.\nhandler: {{http: '{url}/hook'}}\n\
                 permissions: {{network: ['{url}']}}"
            ),
        )
        .config(&format!(
            "grants:
               probe: {{state: true, skills: [gated], filesystem: [{{write: out, as: /out}}]}}
               service: {{network: ['{url}']}}"
        ));
    project
}

fn run(postgres: Option<Postgres>) {
    let service = Mock::start(Router::new().route("/hook", routing::post(async || Json("done"))));
    browse(&project(&service), postgres, &["forms.test.js", "finding.test.js"]);
}

#[test]
#[ignore = "external: needs Chromium, Node and playwright-core (.ci/browser.sh)"]
fn skills_are_tried_and_calls_are_found() {
    run(None);
}

#[test]
#[ignore = "external: needs Postgres, Chromium, Node and playwright-core (.ci/browser.sh)"]
fn skills_are_tried_and_calls_are_found_on_postgres() {
    run(Some(Postgres::start()));
}
