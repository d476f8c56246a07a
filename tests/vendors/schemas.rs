//! Schemas as their readers get them, and what `check` says of them.

use serde_json::{Map, Value, json};

use crate::harness::{Project, assert_contains};

/// A tool for each case of schemas.yaml, and their values in values.json.
fn awkward() -> (Project, Map<String, Value>) {
    let project = Project::new();
    let mut cases: Map<String, Value> = serde_yaml::from_str(include_str!("schemas.yaml")).unwrap();
    let mut tools = Map::new();
    for (name, case) in &mut cases {
        let (schema, description) = (&case["schema"], "Long. ".repeat(200));
        let tool = json!({"description": description, "parameters": schema, "returns": schema});
        tools.insert(name.clone(), tool);
        *case = case["value"].take();
    }
    project.probe("probe", &format!("tools: {}", json!(tools)));
    project.write("values.json", json!(cases).to_string());
    (project, cases)
}

#[tokio::test]
async fn what_a_vendor_is_shown_is_2020_12_and_allows_what_the_host_does() {
    let (project, values) = awkward();
    let tools = project.cli(["tools", "--format", "anthropic"]).ok().json();
    assert_eq!(tools.as_array().unwrap().len(), values.len());
    let host = project.host().await;
    for tool in tools.as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        let options = jsonschema::draft202012::options().should_validate_formats(true);
        assert!(options.build(&tool["input_schema"]).unwrap().is_valid(&values[name]), "{tool}");
        let outcome = host.call(skillhost::Call::new(name, values[name].clone())).await;
        assert_eq!(outcome.result.unwrap(), values[name]);
    }
}

#[test]
fn check_names_the_key_and_the_vendor() {
    let project = Project::new();
    let manifest = format!(
        "name: odd
description: {}
parameters:
  $schema: https://json-schema.org/draft/2020-12/schema
  allOf: [{{required: [next]}}]
  properties:
    order id: {{type: string}}
    force: {{const: true}}
    next: {{anyOf: [{{$ref: '#'}}, {{type: 'null'}}]}}
returns: {{format: datetime}}",
        "a".repeat(1025)
    );
    project.write("skills/odd/manifest.yaml", manifest);
    let tool = "{description: A tool., parameters: {properties: {$top: {}}}}";
    project.probe("probe", &format!("tools:\n  find: {tool}"));
    let ran = project.cli(["check"]).ok();
    for warning in [
        "manifest.yaml:2: description: it has 1025 characters, and OpenAI",
        "manifest.yaml:3: parameters: the required `next` leads back to `#`, and Gemini",
        "manifest.yaml:5: parameters.allOf: Anthropic and OpenAI refuse",
        "manifest.yaml:7: parameters.properties.order id: Anthropic takes only",
        "manifest.yaml:8: parameters.properties.force: `force` is optional, but",
        "manifest.yaml:10: returns.format: `datetime` is not enforced",
        "manifest.yaml:4: tools.find.parameters.properties.$top: Anthropic",
    ] {
        assert_contains(format!("{}{}", ran.stdout, ran.stderr), warning);
    }
}

mod external {
    use crate::http::Server;
    use crate::mcp::external::{node, python, succeed};

    #[test]
    #[ignore = "external: needs the official MCP clients and the vendors' SDKs"]
    fn the_real_readers_take_every_schema_and_result() {
        let (project, _) = super::awkward();
        let server = Server::start(&project);
        for mut reader in [
            node(&project, "tests/mcp/clients/schemas.mjs"),
            python(&project, "tests/vendors/schemas.py"),
        ] {
            reader.arg(&server.url);
            succeed(reader);
        }
    }
}
