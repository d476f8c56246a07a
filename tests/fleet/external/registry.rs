//! `push`, `deploy` and `new`, against the CNCF's registry.

use std::fs;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use base64::Engine;
use serde_json::{Value, json};

use crate::fleet::postgres::free_port;
use crate::harness::{Project, assert_contains, probe_wasm};

/// `ada`, with the password `open-sesame`.
const HTPASSWD: &str = "ada:$2y$04$QEowSedtCAuPPxu5h3s.Vuo5Rpu1HIdj4xsXDOOqqgPblDA86X5Hy";

/// Dropping it stops the server.
struct Registry {
    address: String,
    server: Child,
    files: Project,
}

impl Registry {
    fn start(with_password: bool) -> Self {
        let (files, address) = (Project::new(), format!("127.0.0.1:{}", free_port()));
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": files.path("data")}},
            "http": {"addr": address},
        });
        if with_password {
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": "htpasswd"}});
        }
        files
            .write("htpasswd", HTPASSWD)
            .write("config.yml", serde_yaml::to_string(&config).unwrap());
        let log = fs::File::create(files.path("log")).unwrap();
        let mut command = Command::new("docker-registry");
        command.args(["serve", "config.yml"]).current_dir(files.root());
        let server = command.stdout(log.try_clone().unwrap()).stderr(log).spawn();
        let mut it =
            Self { address, server: server.expect("docker-registry is not installed"), files };
        let start = Instant::now();
        while !it.files.read("log").contains("listening on") {
            let is_starting =
                it.server.try_wait().unwrap().is_none() && start.elapsed().as_secs() < 120;
            assert!(is_starting, "{}", it.files.read("log"));
            std::thread::sleep(Duration::from_millis(20));
        }
        it
    }

    fn at(&self, name: &str) -> String {
        format!("oci://{}/shop/{name}", self.address)
    }

    /// As the registry has it on disk.
    fn blob(&self, digest: &str) -> Value {
        let hex = digest.rsplit(':').next().unwrap();
        let path = format!("data/docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]);
        serde_json::from_str(&self.files.read(&path)).unwrap()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).ok();
    }
}

#[test]
#[ignore = "external: needs docker-registry"]
fn a_pushed_skill_is_deployed_by_tag_or_digest() {
    let (registry, project) = (Registry::start(false), crate::fleet::logged_out());
    let tag = registry.at("probe:stable");
    let push = || project.cli(["push", "draft", &tag, "--json"]).ok().json();
    project.probe_in("draft", "probe", "version: 1.0.0\npermissions: {state: true}");
    let first = push();
    assert_eq!(push(), first);
    let pinned = first["reference"].as_str().unwrap();

    let manifest = registry.blob(pinned);
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    let config = registry.blob(manifest["config"]["digest"].as_str().unwrap());
    assert_eq!((&config["architecture"], &config["os"]), (&json!("wasm"), &json!("wasip2")));
    assert_eq!(config["layerDigests"][0], manifest["layers"][0]["digest"]);
    assert_contains(config["component"]["exports"].to_string(), "run");

    project.probe_in("draft", "probe", "version: 2.0.0\npermissions: {state: true, network: true}");
    push();
    let ungranted = project.cli(["deploy", pinned]).exits(1);
    assert_contains(ungranted.stderr, "state: true");
    assert_contains(project.cli(["--trust", "deploy", pinned]).ok().stderr, "state");
    let call = || project.cli(["--trust", "call", "probe", "--json"]).ok().json();
    assert_eq!(call()["version"], "1.0.0");
    assert_eq!(project.cli(["calls", "--json"]).ok().json()[0]["digest"], first["digest"]);

    assert_contains(project.cli(["--trust", "deploy", &tag]).exits(1).stderr, "network");
    project.cli(["--trust", "deploy", &tag, "--accept-changes"]).ok();
    assert_eq!(call()["version"], "2.0.0");

    assert_contains(
        project.cli(["deploy", &registry.at("probe:absent")]).exits(1).stderr,
        "there is nothing at",
    );
    assert_contains(project.cli(["push", "draft", pinned]).exits(2).stderr, "push to a tag");
    project.write("draft/handler.wasm", "text");
    assert_contains(project.cli(["push", "draft", &tag]).exits(2).stderr, "not WebAssembly");
}

#[test]
#[ignore = "external: needs docker-registry"]
fn an_instruction_skill_keeps_its_name_and_all_of_its_files() {
    let (registry, project) = (Registry::start(false), crate::fleet::logged_out());
    project.write(
        "draft/notes/SKILL.md",
        "\u{feff}---\r\ndescription: Takes notes.\r\n---\r\nWrite it down.\r\n",
    );
    project.write("draft/notes/参考/a b.md", "text").write("draft/notes/same.md", "text");
    project.write("draft/notes/scripts/__init__.py", "");
    let pushed =
        project.cli(["push", "draft/notes", &registry.at("other-name"), "--json"]).ok().json();

    project.cli(["deploy", &registry.at("other-name")]).ok();
    assert_contains(project.cli(["call", "notes", "--json"]).ok().stdout, "参考/a b.md");
    assert_eq!(project.cli(["calls", "--json"]).ok().json()[0]["digest"], pushed["digest"]);
}

#[test]
#[ignore = "external: needs docker-registry"]
fn dockers_credentials_open_a_private_registry() {
    let (registry, mut project) = (Registry::start(true), crate::fleet::logged_out());
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    project.env("PATH", &path).skill("name: probe\ndescription: Echoes.", probe_wasm("probe"));
    let tag = registry.at("probe:1");
    let commands = [&["push", "skills/probe", &tag][..], &["deploy", &tag]];
    let log_in = |login: &str| {
        let auth = base64::engine::general_purpose::STANDARD.encode(login);
        project.write(
            "docker/config.json",
            json!({"auths": {&registry.address: {"auth": auth}}}).to_string(),
        );
    };
    let is_refused = |why: &str| {
        for command in commands {
            let stderr = project.cli(command).exits(1).stderr;
            assert_contains(&stderr, &format!("{why}; run `docker login {}`", registry.address));
            assert!(!stderr.contains("sesame"), "{stderr}");
        }
    };
    is_refused("wants a login");
    log_in("ada:close-sesame");
    is_refused("with your credentials");
    project.write("docker/config.json", "{");
    is_refused("not valid JSON)");
    log_in("ada:open-sesame");
    commands.iter().for_each(|command| _ = project.cli(*command).ok());

    let helper =
        "#!/bin/sh\ncat >/dev/null\necho '{\"Username\": \"ada\", \"Secret\": \"open-sesame\"}'";
    project.write("bin/docker-credential-vault", helper);
    let runnable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(project.path("bin/docker-credential-vault"), runnable).unwrap();
    project.write("docker/config.json", "\u{feff}{\r\n\"credsStore\": \"vault\"\r\n}");
    project.cli(commands[0]).ok();
}

#[test]
#[ignore = "external: needs docker-registry"]
fn new_takes_a_component_from_a_registry() {
    let (registry, project) = (Registry::start(false), crate::fleet::logged_out());
    project.probe_in("draft", "probe", "").cli(["push", "draft", &registry.at("tool")]).ok();

    project.cli(["new", "probe", "--from", &registry.at("tool")]).ok();
    assert_eq!(fs::read(project.path("skills/probe/handler.wasm")).unwrap(), probe_wasm("probe"));
    project.cli(["call", "probe"]).ok();
}

#[test]
#[ignore = "external: needs docker-registry and release 1"]
fn release_1_and_today_pull_from_each_other() {
    let (registry, project) = (Registry::start(false), crate::fleet::logged_out());
    let first = |args: &[&str]| {
        let binary = std::env::var_os("SKILLHOST_RELEASE_1").expect(".ci/released.sh sets it");
        let today = project.command(args);
        let mut command = Command::new(binary);
        command.envs(today.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let ran = command.args(args).current_dir(project.root()).output().unwrap();
        (ran.status.success(), String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap())
    };
    let (old, new) = (registry.at("notes:old"), registry.at("notes:new"));
    project.write("notes/SKILL.md", "---\ndescription: Takes notes.\n---\nWrite it down.");
    project.write("notes/a.md", "text");
    let pinned = project.cli(["push", "notes", &new]).ok().stdout;
    assert_contains(first(&["push", "notes", &old]).1, pinned.trim());
    assert!(first(&["deploy", &new, "--dry-run"]).0);

    project.write("notes/__init__.py", "");
    let pushed = project.cli(["push", "notes", &new, "--json"]).ok().json();
    assert_contains(first(&["deploy", &new]).1, "has no file name");
    assert!(first(&["push", "notes", &old]).0);
    project.cli(["deploy", &old]).ok();
    project.cli(["call", "notes"]).ok();
    assert_eq!(project.cli(["calls", "--json"]).ok().json()[0]["digest"], pushed["digest"]);
}
