//! The console. What it does in a browser is tested in `browser/`.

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
    use std::process::Command;

    use super::*;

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

    #[test]
    #[ignore = "external: needs Chromium, Node and playwright-core (.ci/browser.sh)"]
    fn the_console_works_in_a_browser() {
        let project = shop();
        let server = Server::start(&project);
        let ran = Command::new("node")
            .args(["--test", "--test-reporter=spec", "console.test.js"])
            .current_dir(repository().join("tests/http/browser"))
            .env("CONSOLE_URL", &server.url)
            .env("CONSOLE_TOKEN", server.token.as_ref().unwrap())
            .output()
            .unwrap();
        let output = [ran.stdout, ran.stderr].concat();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&output));
    }
}
