//! The OpenAPI document describes what the server really takes and says.

use serde_json::{Value, json};

use super::{Server, steps, with_probe};

/// Checks `value` against the JSON content of `part`, a request body or a response of `document`.
#[track_caller]
fn check(document: &Value, part: &Value, value: &Value) {
    let schema = &part["content"]["application/json"]["schema"];
    assert!(schema.is_object(), "no schema in {part}");
    let schema = json!({"allOf": [schema], "components": document["components"]});
    let validator = jsonschema::draft202012::new(&schema).unwrap();
    validator
        .validate(value)
        .unwrap_or_else(|error| panic!("{error} at {}", error.instance_path()));
    assert!(!validator.is_valid(&json!({"ok": "a schema that accepts anything says nothing"})));
}

#[tokio::test]
async fn real_requests_and_replies_fit_their_schemas() {
    let project = with_probe("version: 1.0.0");
    project.probe_in("skills/next", "probe", "version: 2.0.0");
    project.probe("child", "invocation: {approval: required}");
    let server = Server::start(&project);
    let document = server.get("/v1/openapi.json").anonymous().await.ok();
    let crash = steps(json!([{"op": "log", "message": "hello"}, {"op": "crash", "message": "x"}]));
    for (path, name, body, status) in [
        ("/v1/rollouts/{name}/start", "probe", json!({"version": "2.0.0", "percent": 50}), 200),
        ("/v1/skills/{name}/call", "probe", json!({"arguments": {"a": 1}, "user": "ada"}), 200),
        ("/v1/skills/{name}/call", "probe", crash, 200),
        ("/v1/skills/{name}/call", "child", json!({}), 403),
        ("/v1/skills/{name}/call", "absent", json!({}), 404),
        ("/v1/skills/{name}/call", "probe", json!({"actor": "skill"}), 403),
        ("/v1/route", "", json!({"text": "do what the steps say"}), 200),
        ("/v1/skills", "", Value::Null, 200),
        ("/v1/catalog", "", Value::Null, 200),
        ("/v1/token", "", Value::Null, 200),
        ("/v1/calls", "", Value::Null, 200),
        ("/v1/calls/summaries", "", Value::Null, 200),
        ("/v1/approvals", "", Value::Null, 200),
        ("/v1/replay", "", json!({"what": "probe", "against": "2.0.0"}), 200),
        ("/v1/forget", "", json!({"user": "ada"}), 200),
        ("/v1/rollouts", "", Value::Null, 200),
        ("/v1/rollouts/{name}/readings", "probe", Value::Null, 200),
        ("/v1/store", "", Value::Null, 200),
        ("/v1/rollouts/{name}", "absent", Value::Null, 404),
        ("/v1/rollouts/{name}/promote", "probe", json!({"reason": "good"}), 200),
    ] {
        let (item, url) = (&document["paths"][path], path.replace("{name}", name));
        let (operation, reply) = if body.is_null() {
            (&item["get"], server.get(&url).await)
        } else {
            check(&document, &item["post"]["requestBody"], &body);
            (&item["post"], server.post(&url, body).await)
        };
        let responses = &operation["responses"];
        let described = responses.get(status.to_string()).unwrap_or(&responses["default"]);
        check(&document, described, &reply.has(status));
    }

    let format = &document["paths"]["/v1/tools"]["get"]["parameters"][0];
    assert_eq!((&format["name"], &format["required"]), (&json!("format"), &json!(true)));
}

#[tokio::test]
async fn the_manual_lists_every_route() {
    let project = with_probe("");
    let server = Server::start(&project);
    let document = server.get("/v1/openapi.json").await.ok();
    let manual = include_str!("../../docs/http.md");
    for (path, item) in document["paths"].as_object().unwrap() {
        for method in item.as_object().unwrap().keys() {
            let route = format!("`{} {path}`", method.to_uppercase());
            assert!(manual.contains(&route), "docs/http.md lacks {route}");
        }
    }
}
