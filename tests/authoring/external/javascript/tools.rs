//! Toolsets whose schemas come from the source.

use serde_json::{Value, json};

use super::{project, start};
use crate::harness::{Project, assert_contains};

fn yaml(project: &Project, file: &str) -> Value {
    serde_yaml::from_str(&project.read(file)).unwrap()
}

#[test]
#[ignore = "external: needs Node.js"]
fn zod_describes_and_parses() {
    // It has both zod 3 and an early zod 4, and is another copy than the SDK's.
    let project = start("zod", "shop", r#""zod": "3.25.76","#);
    project.build("shop");
    assert_eq!(project.cli(["test"]).ok().stderr, "");
    let tools = yaml(&project, "skills/shop/tools.generated.yaml");
    let (order, split) = (&tools["order"]["parameters"], &tools["split"]["parameters"]);
    assert_eq!(order["required"], json!(["item", "by", "account"]));
    assert_eq!(order["properties"]["item"]["description"], "What to order.");
    assert_eq!(split["properties"]["list"]["description"], "With commas.");
    assert_eq!(tools["order"]["returns"]["properties"]["account"]["type"], "integer");
    assert_eq!(tools["draw"]["returns"], "content");

    project.edit("skills/shop/tools.generated.yaml", "Splits a list.", "Joins a list.");
    assert_contains(project.cli(["test"]).ok().stderr, "built with another tools.generated.yaml");

    project.edit("skills/shop/handler.ts", "z.coerce.date()", "z.date()");
    assert_contains(project.cli(["build"]).exits(1).stderr, "order: by arrives as JSON");
}

#[test]
#[ignore = "external: needs Node.js"]
fn an_mcp_server_becomes_a_toolset() {
    let project = project();
    let package = json!({"dependencies": {"@modelcontextprotocol/sdk": "1.32.3", "zod": "4.6.7"}});
    project.javascript_fixture("server", "my server").write("package.json", package.to_string());
    let source = format!("\u{feff}{}", project.read("my server/server.ts").replace('\n', "\r\n"));
    project.write("my server/server.ts", &source);

    project.cli(["new", "weather", "--from", "my server/server.ts"]).ok();
    assert_eq!(project.read("skills/weather/server.ts"), source);
    assert_contains(project.read("skills/weather/package.json"), r#""zod": "4.6.7""#);
    assert_eq!(yaml(&project, "skills/weather/manifest.yaml").get("permissions"), None);
    let manifest = project.read("skills/weather/manifest.yaml");
    assert_contains(&manifest, r#"#   network: ["https://api.weather.test"]"#);
    assert_contains(&manifest, "#     - {name: WEATHER_KEY");

    let said = project.build("weather").stderr;
    assert_contains(&said, "server.ts imports node:fs/promises, which a skill lacks");
    assert_contains(&said, "the server offers prompts");
    assert_contains(&said, "the server reads WEATHER_URL, WEATHER_KEY");

    let permissions =
        "permissions: {network: [https://api.weather.test], environment: [WEATHER_KEY]}";
    project.write("skills/weather/manifest.yaml", format!("{manifest}{permissions}\n"));
    project.write("skills/weather/tests.yaml", project.read("my server/tests.yaml"));
    project.cli(["test", "--trust"]).ok();
    let mut call = project.command(["call", "icon", "--trust", "--json"]);
    let called = call.env("WEATHER_KEY", "k1").output().unwrap().stdout;
    assert_eq!(serde_json::from_slice::<Value>(&called).unwrap()["content"], true);
}

#[test]
#[ignore = "external: needs Node.js"]
fn a_file_that_is_no_server_is_refused() {
    let project = project();
    project.write("plain.mjs", "// import '@modelcontextprotocol/sdk';\nexport const a = 1;");
    let said = project.cli(["new", "plain", "--from", "plain.mjs"]).run().stderr;
    assert_contains(said, "does not import the MCP SDK");
    assert!(!project.path("skills/plain").exists());
}
