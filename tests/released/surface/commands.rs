//! The keys and types that each command prints with `--json`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use super::facts::Facts;
use crate::harness::Project;
use crate::released::handlers::{COMMAND, manifest, probe};
use crate::released::{Release, ran};

/// Keys under which the shape is the user's own.
const OPAQUE: [&str; 4] = ["arguments", "parameters", "input_schema", "parametersJsonSchema"];

/// `quote` 1.0.0 serves, and 2.0.0 is a canary with no share, so that no call's arm is chance.
pub fn with_a_canary(release: Release) -> Project {
    let project = Project::new();
    for version in ["1", "2", "3"] {
        let rest = format!("version: {version}.0.0\nlimits: {{timeout: 3{version}s}}");
        project.write(&format!("v{version}/manifest.yaml"), manifest("quote", &rest));
        project.write(&format!("v{version}/handler.wasm"), COMMAND);
    }
    project.write("skills/.keep", "");
    for line in ["deploy v1", "deploy v2 --steps 10,100", "rollout set quote --percent 0"] {
        release.ok(&project, &line.split(' ').collect::<Vec<_>>());
    }
    project
}

const PROBE: &str = "
version: 1.0.0
tags: [orders]
parameters: {type: object, properties: {n: {type: integer}}}
returns: {}
routing: {examples: [refund my kettle], not_for: [refund my parcel]}
invocation: {actors: {agent: deny}, max_depth: 2}
permissions:
  network: ['https://shop.example']
  filesystem: [{read: data, as: /data}]
  environment: [REGION]
  skills: [quote]
  state: true
resources: [orders, {read: prices}]
limits: {rate: 60/min, concurrency: 2}";

fn furnish(project: &mut Project) {
    let work = json!({"n": "1", "steps": [
        {"op": "log", "message": "hello"},
        {"op": "state_get", "key": "a"},
        {"op": "call", "skill": "quote", "reason": "to see", "must": true},
    ]});
    let skill = "---\nname: greeting\ndescription: Greets a customer.\n---\nHello, $ARGUMENTS.\n";
    let cases = "- {name: passes, arguments: {a: 1}, expect: {a: 1}}\n\
                 - {name: fails, arguments: {a: 1}, expect: {a: 2}}";
    let prompts = [
        json!({"prompt": "refund my kettle", "expected": "probe"}),
        json!({"prompt": "greet a customer", "expected": "probe"}),
        json!({"prompt": "what is the weather", "expected": null}),
    ];
    project
        .env("REGION", "eu")
        .skill(&manifest("probe", PROBE), probe("probe"))
        .skill(&manifest("guarded", "invocation: {approval: required}"), COMMAND)
        .write("data/.keep", "")
        .write("skills/greeting/SKILL.md", skill)
        .write("skills/greeting/note.txt", "A note.")
        .write("v1/tests.yaml", cases)
        .write("draft/manifest.yaml", manifest("quote", "version: 9.0.0"))
        .write("faulty/it/manifest.yaml", manifest("faulty", "colour: red"))
        .write("unbuilt/manifest.yaml", manifest("unbuilt", ""))
        .write("unbuilt/Cargo.toml", "[")
        .write("prompts.jsonl", prompts.map(|it| it.to_string()).join("\n"))
        .write("work", work.to_string())
        .write("crash", json!({"steps": [{"op": "crash"}]}).to_string());
    for name in ["quote", "absent"] {
        let function = json!({"name": name, "arguments": "{}"});
        for (format, call) in [
            ("openai", json!({"id": "c", "type": "function", "function": function})),
            (
                "openai-responses",
                json!({"type": "function_call", "call_id": "c", "name": name, "arguments": "{}"}),
            ),
            ("anthropic", json!({"type": "tool_use", "id": "c", "name": name, "input": {}})),
            ("gemini", json!({"functionCall": {"id": "c", "name": name, "args": {}}})),
        ] {
            project.write(&format!("{format}-{name}"), json!([call]).to_string());
        }
    }
}

pub async fn json(release: Release) -> Facts {
    let (mut project, mut facts) = (with_a_canary(release), Facts::default());
    furnish(&mut project);
    // `< FILE` gives stdin, and `ID` stands for `id`.
    let mut run = |line: &str, id: &Value| {
        let (words, stdin) = line.split_once(" < ").unwrap_or((line, "data/.keep"));
        let args = words.split(' ').map(|it| if it == "ID" { id.as_str().unwrap() } else { it });
        let args: Vec<_> = args.chain(["--json", "--trust"]).collect();
        let mut command = release.command(&project, &args);
        let ran = ran(command.stdin(File::open(project.path(stdin)).unwrap()).output().unwrap());
        facts.add(line, format!("exits {}", ran.code));
        shape(&mut facts, line, "$", &ran.json());
        ran.json()
    };
    let none = &Value::Null;

    for format in ["openai", "openai-responses", "anthropic", "gemini"] {
        run(&format!("tools --format {format}"), none);
        for name in ["quote", "absent"] {
            run(&format!("dispatch --format {format} < {format}-{name}"), none);
        }
    }
    let call = run("call probe - --user ada --conversation chat --idempotency-key k < work", none);
    run("call probe - --user ada --idempotency-key k < work", none);
    run("trace ID", &call["call_id"]);
    run("replay ID", &call["call_id"]);
    let refusal = run("call guarded --user ada", none);
    run("approve", none);
    run("approve ID", &refusal["error"]["approval_id"]);
    for line in [
        "call quote - < crash",
        "call greeting",
        "call greeting read_file=note.txt",
        "calls",
        "list",
        "show probe",
        "show greeting",
        "check --skills faulty",
        "route refund my kettle",
        "route refund my kettle --actor agent",
        "route /probe 1 --actor human",
        "eval prompts.jsonl",
        "test v1",
        "build unbuilt",
        "replay probe",
        "replay quote --against draft",
        "rollout status",
        "rollout status quote",
        "deploy v3 --dry-run",
        "rollout set quote --percent 5",
        "rollout rollback quote",
        "rollout start quote@2.0.0 --percent 5",
        "rollout promote quote",
        "disable quote --reason closed",
        "enable quote",
        "deploy v3",
        "undeploy quote",
        "forget --user ada",
        "new greet --lang none",
    ] {
        run(line, none);
    }

    let mut serve = release.command(&project, &["serve", "--json", "--listen", "127.0.0.1:0"]);
    let mut server = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let banner = BufReader::new(server.stdout.take().unwrap()).lines().next();
    server.kill().and_then(|()| server.wait()).unwrap();
    shape(&mut facts, "serve", "$", &serde_json::from_str(&banner.unwrap().unwrap()).unwrap());
    facts
}

/// Null stands for what is not known, so a later release may put a value in its place.
fn shape(facts: &mut Facts, subject: &str, path: &str, value: &Value) {
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(items) => {
            items.iter().for_each(|item| shape(facts, subject, &format!("{path}[]"), item));
            "array"
        }
        Value::Object(fields) => {
            if !OPAQUE.iter().any(|key| path.ends_with(&format!(".{key}"))) {
                for (key, field) in fields {
                    facts.add(subject, format!("{path}.{key}"));
                    shape(facts, subject, &format!("{path}.{key}"), field);
                }
            }
            "object"
        }
    };
    facts.add(subject, format!("{path} is {kind}"));
}
