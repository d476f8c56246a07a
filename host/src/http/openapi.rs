//! The OpenAPI 3.1 document of a route table.

use std::collections::BTreeSet;

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::endpoint::Endpoint;
use super::error::ErrorBody;
use super::tokens::Access;
use crate::call::ErrorKind;

pub(super) fn document(endpoints: &[Endpoint]) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.definitions_path = "/components/schemas".into();
    });
    let mut schemas = settings.into_generator();
    let mut paths = json!({});
    for endpoint in endpoints {
        let method = endpoint.method.as_str().to_lowercase();
        paths[endpoint.path][method] = operation(endpoint, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "skillhost",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Calls an agent's skills, and manages their versions. \
                Objects in replies may gain keys.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas.take_definitions(true),
        },
    })
}

fn operation(endpoint: &Endpoint, schemas: &mut SchemaGenerator) -> Value {
    let mut operation = json!({
        "operationId": endpoint.id,
        "summary": endpoint.summary,
        "tags": [if endpoint.access == Access::Caller { "caller" } else { "admin" }],
        "parameters": parameters(endpoint, schemas),
        "responses": responses(endpoint, schemas),
    });
    if let Some(body) = endpoint.body {
        operation["requestBody"] = json!({"content": content(body(schemas).into())});
    }
    operation
}

fn parameters(endpoint: &Endpoint, schemas: &mut SchemaGenerator) -> Vec<Value> {
    let in_path = endpoint.path.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<_> = in_path
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}))
        .collect();
    let query = Value::from((endpoint.query)(schemas));
    for (name, schema) in query["properties"].as_object().into_iter().flatten() {
        let required = query["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        parameters
            .push(json!({"name": name, "in": "query", "required": required, "schema": schema}));
    }
    let header = |name| json!({"name": name, "in": "header", "schema": {"type": "string"}});
    parameters.extend(endpoint.headers.iter().map(header));
    parameters
}

fn responses(endpoint: &Endpoint, schemas: &mut SchemaGenerator) -> Map<String, Value> {
    let reply = Value::from((endpoint.reply)(schemas));
    let error = Value::from(schemas.subschema_for::<ErrorBody>());
    let response = |text: &str, schema| json!({"description": text, "content": content(schema)});
    let mut responses = Map::new();
    responses.insert("200".into(), response("Done.", reply.clone()));
    if endpoint.replies_with_outcome {
        for status in ErrorKind::ALL.iter().map(|it| it.http_status()).collect::<BTreeSet<_>>() {
            let kinds = ErrorKind::ALL.iter().filter(|kind| kind.http_status() == status);
            let kinds = kinds.map(|kind| format!("`{kind}`")).collect::<Vec<_>>().join(", ");
            let described = match status {
                200 => {
                    response(&format!("A result, or the skill's failure: {kinds}."), reply.clone())
                }
                _ => response(&format!("Not run: {kinds}."), json!({"anyOf": [reply, error]})),
            };
            responses.insert(status.to_string(), described);
        }
    }
    responses.insert("default".into(), response("The request failed.", error));
    responses
}

fn content(schema: Value) -> Value {
    json!({"application/json": {"schema": schema}})
}
