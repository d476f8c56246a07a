use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::client::{Client, SESSIONS, STATELESS};
use crate::harness::{Project, assert_contains, eventually};

const REVIEW: &str =
    "---\nname: review\ndescription: Review a change.\nlicense: MIT\n---\nReview $ARGUMENTS.\n";

fn project() -> Project {
    let project = Project::new();
    let with = |key: &str| format!("---\ndescription: Restricted.\n{key}\n---\nBody");
    project
        .probe("probe", "")
        .write("skills/review/SKILL.md", REVIEW)
        .write("skills/review/notes/风格 1.md", "Be kind.")
        .write("skills/review/logo.png", [0x89, 0xff, 0])
        .write("skills/people/SKILL.md", with("disable-model-invocation: true"))
        .write("skills/models/SKILL.md", with("user-invocable: false"))
        .write("skills/guarded/SKILL.md", with(""))
        .write("skills/guarded/manifest.yaml", "invocation: {approval: required}");
    project
}

#[test]
fn each_list_holds_what_its_reader_may_use() {
    let project = project();
    let mut client = Client::start(&project, SESSIONS, &[]);
    assert_eq!(client.names("tools"), json!(["guarded", "models", "probe", "review"]));
    assert_eq!(client.names("prompts"), json!(["guarded", "people", "review"]));
    assert_eq!(client.names("resources"), json!(["models", "review"]));

    for name in ["probe", "models", "guarded", "absent"] {
        assert_eq!(client.error("prompts/get", json!({"name": name}))["code"], -32602, "{name}");
    }
    for path in
        ["people/SKILL.md", "guarded/SKILL.md", "probe/handler.wasm", "review/../people/SKILL.md"]
    {
        let uri = format!("skill://{path}");
        assert_eq!(client.error("resources/read", json!({"uri": uri}))["code"], -32002, "{uri}");
    }
}

#[test]
fn a_prompt_is_the_instructions_with_their_arguments() {
    let project = project();
    project.write("skills/greet/SKILL.md", "---\ndescription: Greet.\n---\nGreet in $language.").write(
        "skills/greet/manifest.yaml",
        "parameters: {properties: {language: {enum: [French, Finnish, Greek]}}, required: [language]}",
    );
    let mut client = Client::start(&project, STATELESS, &[]);
    let prompt = client
        .result("prompts/get", json!({"name": "review", "arguments": {"arguments": "main.rs"}}));
    assert_eq!(prompt["messages"][0]["role"], "user");
    assert_contains(prompt["messages"][0]["content"]["text"].as_str().unwrap(), "Review main.rs.");

    let prompts = client.result("prompts/list", json!({}));
    assert_eq!(prompts["prompts"][0]["arguments"], json!([{"name": "language", "required": true}]));
    assert_contains(
        client.error("prompts/get", json!({"name": "greet"})).to_string(),
        "is required",
    );
    let typed = json!({"ref": {"type": "ref/prompt", "name": "greet"}, "argument": {"name": "language", "value": "f"}});
    assert_eq!(
        client.result("completion/complete", typed)["completion"]["values"],
        json!(["French", "Finnish"])
    );
}

/// The text of a file of a skill's entry, checked against its digest and size.
fn verified(client: &mut Client, file: &Value) -> String {
    let read = client.result("resources/read", json!({"uri": file["uri"]}));
    let text = read["contents"][0]["text"].as_str().unwrap();
    assert_eq!(file["digest"], format!("sha256:{}", hex::encode(Sha256::digest(text))));
    assert_eq!(file["size"], text.len());
    text.to_owned()
}

#[test]
fn the_skills_extension_serves_every_file() {
    let project = project();
    let mut client = Client::start(&project, STATELESS, &[]);
    let entry =
        client.result("skills/get", json!({"uri": "skill://review/SKILL.md"}))["skill"].take();
    assert_eq!(client.result("skills/list", json!({}))["skills"][1], entry);
    assert_eq!(
        entry["frontmatter"],
        json!({"name": "review", "description": "Review a change.", "license": "MIT"})
    );
    assert_eq!(verified(&mut client, &entry["resources"][0]), REVIEW);
    assert_eq!(verified(&mut client, &entry["resources"][2]), "Be kind.");
    let logo = client.result("resources/read", json!({"uri": "skill://review/logo.png"}));
    assert_eq!(logo["contents"][0]["blob"], "if8A");

    let root = client.result("resources/directory/read", json!({"uri": "skill://review"}));
    let notes =
        json!({"uri": "skill://review/notes", "name": "notes", "mimeType": "inode/directory"});
    assert_eq!(root["resources"][2], notes);
    let inside = client.result("resources/directory/read", json!({"uri": notes["uri"]}));
    assert_eq!(inside["resources"][0]["uri"], entry["resources"][2]["uri"]);
    client.error("resources/directory/read", json!({"uri": "skill://review/logo.png"}));
}

#[test]
fn a_file_that_clients_would_refuse_is_served_in_conforming_form() {
    let project = Project::new();
    let loose =
        "\u{feff}---\r\nname: Fix_Bugs\r\ndescription: Use when: it breaks\r\n---\r\nFix it.";
    project.write("skills/x/SKILL.md", loose);
    let mut client = Client::start(&project, STATELESS, &[]);
    let entry = client.result("skills/list", json!({}))["skills"][0].take();
    assert!(entry["uri"].as_str().unwrap().ends_with("/fix-bugs/SKILL.md"), "{entry}");
    let text = verified(&mut client, &entry["resources"][0]);
    let (yaml, body) = text.strip_prefix("---\n").unwrap().split_once("---\n").unwrap();
    assert_eq!(serde_yaml::from_str::<Value>(yaml).unwrap(), entry["frontmatter"]);
    assert_eq!(
        (&entry["frontmatter"]["description"], body),
        (&json!("Use when: it breaks"), "Fix it.")
    );
}

/// For each way of reaching `review`, whether it is open.
fn ways_to_review(client: &mut Client) -> Vec<(&'static str, bool)> {
    let file = json!({"uri": "skill://review/SKILL.md"});
    let reference = json!({"type": "ref/prompt", "name": "review"});
    let completion = json!({"ref": reference, "argument": {"name": "arguments", "value": ""}});
    let search = json!({"name": "find_skill", "arguments": {"query": "review a change"}});
    let ways = [
        ("resources/list", json!({}), "review"),
        ("resources/read", file.clone(), "review"),
        ("resources/directory/read", json!({"uri": "skill://review"}), "review"),
        ("skills/list", json!({}), "review"),
        ("skills/get", file, "review"),
        ("prompts/list", json!({}), "review"),
        ("prompts/get", json!({"name": "review"}), "Review"),
        ("completion/complete", completion, "values"),
        ("tools/call", search, "review"),
    ];
    let tried = ways.into_iter().map(|(method, params, sign)| {
        client.send(method, params);
        (method, client.receive()["result"].to_string().contains(sign))
    });
    tried.collect()
}

#[tokio::test]
async fn disable_closes_every_way_to_a_skill_as_soon_as_its_calls() {
    let project = project();
    let mut client = Client::start(&project, STATELESS, &["--tools", "search"]);
    for (command, is_open) in [(None, true), (Some("disable"), false), (Some("enable"), true)] {
        if let Some(command) = command {
            project.cli([command, "review"]).ok();
        }
        eventually("calls follow", async || {
            client.call("call_skill", json!({"name": "review"}))["isError"] == !is_open
        })
        .await;
        let ways = ways_to_review(&mut client);
        assert!(ways.iter().all(|(_, open)| *open == is_open), "{command:?}: {ways:?}");
        client.result("resources/read", json!({"uri": "skill://models/SKILL.md"}));
    }
}

#[test]
fn files_cannot_be_read_where_a_call_would_be_refused() {
    for (manifest, config, flags, is_open) in [
        ("tags: [plain]", "", &[][..], true),
        ("invocation: {approval: required}", "", &[], false),
        ("invocation: {actors: {model: deny}}", "", &[], false),
        ("tags: [plain]", "policy: {actors: {model: deny}}", &[], false),
        ("limits: {timeout: 20s}", "max_limits: {timeout: 10s}", &[], false),
        ("permissions: {skills: [absent]}", "", &[], false),
        ("tags: [plain]", "", &["--actor", "skill"], false),
    ] {
        let project = Project::new();
        project.config(config).write("skills/review/SKILL.md", REVIEW);
        project.write("skills/review/manifest.yaml", manifest);
        let mut client = Client::start(&project, STATELESS, flags);
        assert_eq!(client.call("review", json!({}))["isError"], !is_open, "{manifest} {config}");
        client.send("resources/read", json!({"uri": "skill://review/SKILL.md"}));
        assert_eq!(client.receive().get("result").is_some(), is_open, "{manifest} {config}");
    }
}
