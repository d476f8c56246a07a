//! Facts from JSON Schemas: the keys of both YAML files, and the routes.
//!
//! References are followed, so the name of a definition is free to change.

use serde_json::{Value, json};

use super::facts::{Facts, ONLY_WITH};
use crate::harness::Project;
use crate::released::Release;

pub async fn keys(release: Release) -> Facts {
    let mut facts = Facts::default();
    for file in ["manifest", "config"] {
        let schema = release.ok(&Project::new(), &["schema", file]).json();
        Walk { document: &schema, subject: file, facts: &mut facts }.input("$", &schema);
    }
    facts
}

pub async fn routes(release: Release) -> Facts {
    let project = Project::new();
    project.write("skills/.keep", "");
    let document = &release.serve(&project).get("/v1/openapi.json").await.ok();
    let mut facts = Facts::default();
    for (path, item) in entries(&document["paths"]) {
        for (method, operation) in entries(item) {
            let subject = &format!("{} {path}", method.to_uppercase());
            Walk { document, subject, facts: &mut facts }.operation(operation);
        }
    }
    facts
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str)
}

fn words(schema: &Value) -> impl Iterator<Item = &Value> {
    items(&schema["enum"]).chain(schema.get("const"))
}

/// The schemas of what is inside a value, by path.
fn children<'a>(path: &str, schema: &'a Value) -> Vec<(String, &'a Value)> {
    let keys = entries(&schema["properties"]).map(|(key, it)| (format!("{path}.{key}"), it));
    let others = [("items", "[]"), ("additionalProperties", ".*")].map(|(keyword, step)| {
        schema.get(keyword).filter(|it| **it != false).map(|it| (format!("{path}{step}"), it))
    });
    keys.chain(others.into_iter().flatten()).collect()
}

struct Walk<'a> {
    document: &'a Value,
    subject: &'a str,
    facts: &'a mut Facts,
}

impl<'a> Walk<'a> {
    fn add(&mut self, fact: String) {
        self.facts.add(self.subject, fact);
    }

    fn operation(&mut self, operation: &'a Value) {
        let schema = |part: &'a Value| part.pointer("/content/application~1json/schema");
        self.add(format!("is named {}", operation["operationId"]));
        if items(&operation["tags"]).any(|tag| tag == "caller") {
            self.add("is open to any token".into());
        }
        self.add("takes a request".into());
        for parameter in items(&operation["parameters"]) {
            let name = ["in", "name"].map(|key| parameter[key].as_str().unwrap()).join(".");
            self.input(&name, &parameter["schema"]);
            if parameter["required"] == true {
                self.add(format!("takes a request{ONLY_WITH}{name}"));
            }
        }
        if let Some(body) = schema(&operation["requestBody"]) {
            self.input("body", body);
        }
        if operation["requestBody"]["required"] == true {
            self.add(format!("takes a request{ONLY_WITH}body"));
        }
        for (status, response) in entries(&operation["responses"]) {
            self.add(format!("answers {status}"));
            // The other statuses have one of these two bodies.
            if let Some(path) =
                [("200", "reply"), ("default", "failure")].iter().find(|it| it.0 == status)
            {
                self.output(path.1, schema(response).unwrap());
            }
        }
    }

    /// The schema itself, and all that it refers to or combines.
    fn parts(&self, schema: &'a Value) -> Vec<&'a Value> {
        let target = schema["$ref"].as_str().map(|it| self.document.pointer(&it[1..]).unwrap());
        let combined = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|it| items(&schema[it]));
        let inner = target.into_iter().chain(combined).flat_map(|it| self.parts(it));
        inner.chain([schema]).collect()
    }

    /// What a user sends may gain types and values, but no demands.
    fn input(&mut self, path: &str, schema: &'a Value) {
        let parts = self.parts(schema);
        if parts.iter().all(|part| types(part).next().is_none()) {
            self.add(format!("{path} takes anything"));
        }
        for part in parts {
            words(part).for_each(|word| self.add(format!("{path} takes {word}")));
            for kind in types(part).filter(|_| words(part).next().is_none()) {
                self.add(format!("{path} takes {kind}"));
                let keys = items(&part["required"]).map(Value::to_string);
                let bounds =
                    ["pattern", "minimum", "maximum", "minLength", "maxLength", "maxItems"]
                        .into_iter()
                        .filter_map(|bound| Some(format!("{bound} {}", part.get(bound)?)));
                let closed = (part["additionalProperties"] == false).then(|| "known keys".into());
                for demand in keys.chain(bounds).chain(closed).filter(|_| kind != "null") {
                    self.add(format!("{path} takes {kind}{ONLY_WITH}{demand}"));
                }
            }
            children(path, part).into_iter().for_each(|(path, it)| self.input(&path, it));
        }
    }

    /// What a user receives may gain keys and words, but keeps exactly its types.
    fn output(&mut self, path: &str, schema: &'a Value) {
        let parts = self.parts(schema);
        let kinds: std::collections::BTreeSet<_> = parts.iter().flat_map(|it| types(it)).collect();
        let kinds = Vec::from_iter(kinds).join(" or ");
        self.add(format!("{path} is {}", if kinds.is_empty() { "anything" } else { &kinds }));
        for part in parts {
            words(part).for_each(|word| self.add(format!("{path} may be {word}")));
            items(&part["required"]).for_each(|key| self.add(format!("{path} always has {key}")));
            children(path, part).into_iter().for_each(|(path, it)| self.output(&path, it));
        }
    }
}

#[test]
fn only_what_breaks_a_user_is_a_breach() {
    let released = json!({
        "type": "object", "required": ["a"],
        "properties": {"a": {"type": "string"}, "b": {"type": "string", "enum": ["x", "y"]}},
    });
    let facts = |schema: &Value| {
        let (mut input, mut output) = Default::default();
        Walk { document: schema, subject: "it", facts: &mut input }.input("$", schema);
        Walk { document: schema, subject: "it", facts: &mut output }.output("$", schema);
        [input, output]
    };
    for (parent, key, value, breaks_input_and_output) in [
        ("/properties", "c", json!({"type": "object", "required": ["d"]}), [false, false]),
        ("/properties/b", "enum", json!(["x", "y", "z"]), [false, false]),
        ("/properties/b", "enum", json!(["x"]), [true, true]),
        ("/properties/a", "type", json!("integer"), [true, true]),
        ("/properties/a", "type", json!(["string", "null"]), [false, true]),
        ("/properties/a", "maxLength", json!(5), [true, false]),
        ("", "properties", json!({"a": {"type": "string"}}), [true, true]),
        ("", "required", json!(["a", "b"]), [true, false]),
        ("", "required", json!([]), [false, true]),
    ] {
        let mut later = released.clone();
        later.pointer_mut(parent).unwrap()[key] = value;
        let (released, changed) = (facts(&released), facts(&later));
        let breaks = [0, 1].map(|side| !released[side].breaches(&changed[side]).is_empty());
        assert_eq!(breaks, breaks_input_and_output, "{later}");
    }
}
