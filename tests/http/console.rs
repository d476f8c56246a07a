//! The console. What it does in a browser is tested in `browser/`.

mod browser;
mod forms;

use super::Server;
use crate::harness::{Project, assert_contains, repository};

#[tokio::test]
async fn every_file_is_served_under_a_strict_policy() {
    let project = Project::new();
    let server = Server::start(&project);
    for file in repository().join("host/src/http/console").read_dir().unwrap().map(Result::unwrap) {
        let path = match file.file_name().to_str().unwrap() {
            "mod.rs" => continue,
            "index.html" => "/".to_owned(),
            name => format!("/console/{name}"),
        };
        let reply = server.get(&path).anonymous().await;
        assert_eq!(reply.text, std::fs::read_to_string(file.path()).unwrap(), "{path}");
        let policy = reply.headers["content-security-policy"].to_str().unwrap();
        assert_contains(policy, "default-src 'none'");
        assert!(!policy.contains("unsafe"), "{policy}");
        assert_eq!(reply.headers["x-content-type-options"], "nosniff");
    }
}

mod external {
    use serde_json::json;

    use super::browser::browse;
    use super::*;
    use crate::fleet::postgres::Postgres;

    /// A small shop. The tests in `browser/` make its traffic.
    fn shop() -> Project {
        let project = Project::new();
        for name in ["calculator", "order_status", "refund_order", "weather_query"] {
            project.shipped(name);
        }
        for name in ["order_status", "refund_order"] {
            let read =
                |file| std::fs::read(project.path(&format!("skills/{name}/{file}"))).unwrap();
            let mut manifest: serde_yaml::Value =
                serde_yaml::from_slice(&read("manifest.yaml")).unwrap();
            manifest["version"] = "1.1.0".into();
            let manifest = serde_yaml::to_string(&manifest).unwrap();
            project.write(&format!("skills/{name}-next/manifest.yaml"), manifest);
            project.write(&format!("skills/{name}-next/handler.wasm"), read("handler.wasm"));
        }
        project.probe("child", "invocation: {approval: required, actors: {model: deny}}");
        project.probe("probe", "tags: ['<i>tag</i>']");
        project.config("grants: {refund_order: {state: true, skills: [order_status]}}");
        project
    }

    /// Versions 1 to 5 of `probe` answer with their number, 6 crashes, and 7 needs an argument more.
    fn versions() -> Project {
        let project = Project::new();
        for version in 1..=7 {
            let step = match version {
                6 => json!({"op": "internal", "message": "broken"}),
                _ => json!({"op": "echo", "value": version}),
            };
            let parameters = json!({
                "properties": {"steps": {"default": [step]}, "extra": {}},
                "required": if version == 7 { vec!["extra"] } else { vec![] },
            });
            let rest = format!("version: {version}.0.0\nparameters: {parameters}");
            project.probe_in(&format!("skills/probe-{version}"), "probe", &rest);
        }
        let card = "parameters: {properties: {card: {x-sensitive: true}, amount: {}}}";
        for version in 1..=2 {
            let rest =
                format!("version: {version}.0.0\ninvocation: {{approval: required}}\n{card}");
            project.probe_in(&format!("skills/child-{version}"), "child", &rest);
        }
        project
    }

    const PAGES: &[&str] = &["console.test.js"];
    const ACTIONS: &[&str] = &["rollouts.test.js", "approvals.test.js"];

    #[test]
    #[ignore = "external: needs Chromium, Node and playwright-core (.ci/browser.sh)"]
    fn the_console_works_in_a_browser() {
        browse(&shop(), None, PAGES);
    }

    #[test]
    #[ignore = "external: needs Postgres, Chromium, Node and playwright-core (.ci/browser.sh)"]
    fn the_console_works_on_postgres() {
        browse(&shop(), Some(Postgres::start()), PAGES);
    }

    #[test]
    #[ignore = "external: needs Chromium, Node and playwright-core (.ci/browser.sh)"]
    fn actions_do_what_they_say() {
        browse(&versions(), None, ACTIONS);
    }

    #[test]
    #[ignore = "external: needs Postgres, Chromium, Node and playwright-core (.ci/browser.sh)"]
    fn actions_do_what_they_say_on_postgres() {
        browse(&versions(), Some(Postgres::start()), &[ACTIONS, &["outage.test.js"]].concat());
    }
}
