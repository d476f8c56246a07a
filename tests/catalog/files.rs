//! Manifests and skillhost.yaml, as people write and save them.

use serde_json::{Value, json};

use crate::harness::{Project, assert_contains, repository};

const CLEAN: &str =
    "name: refund\nversion: 1.10\ndescription: |\n  退款 refund.\n  Twice.\ntags: [orders, 2024]\n";

fn list(manifest: impl AsRef<[u8]>) -> Value {
    Project::new().write("skills/a/manifest.yaml", manifest).cli(["list", "--json"]).ok().json()
}

#[track_caller]
fn refused(manifest: impl AsRef<[u8]>, message: &str) {
    let stderr =
        Project::new().write("skills/a/manifest.yaml", manifest).cli(["list"]).exits(2).stderr;
    assert_contains(&stderr, "skills/a/manifest.yaml");
    assert_contains(&stderr, message);
}

#[test]
fn a_manifest_reads_the_same_however_it_was_saved() {
    let expected = list(CLEAN);
    assert_eq!(expected[0]["version"], "1.10.0");
    assert_eq!(expected[0]["tags"], json!(["orders", "2024"]));
    assert_eq!(expected[0]["kind"], "draft");

    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        CLEAN.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{CLEAN}").into_bytes(),
        format!("\n# note\n---\n{CLEAN}\n\npermissions:\n").into_bytes(),
        utf16,
    ] {
        assert_eq!(list(saved), expected);
    }
    let project = Project::new();
    assert_eq!(
        project.write("skills/a/Manifest.YML", CLEAN).cli(["list", "--json"]).ok().json(),
        expected
    );
}

#[test]
fn what_could_be_misread_is_refused_with_its_line() {
    for (rest, message) in [
        ("permisions: {}", ":3: permisions: unknown key `permisions`; did you mean `permissions`?"),
        (
            "limits:\n  Timeout: 1s",
            ":4: limits.Timeout: unknown key `Timeout`; did you mean `timeout`?",
        ),
        ("limits: {timeout: 10}", ":3: limits.timeout: `10` is not a time with a unit"),
        ("limits: {memory: 128}", "`128` is not a size with a unit"),
        ("limits: {concurrency: 0}", "zero would let no call through"),
        ("name: again", ":3: `name` is given twice"),
        ("parameters:\n  properties:\n    a: {}\n    a: {}", ":6: `a` is given twice"),
        ("parameters: {<<: {type: object}}", "merge keys"),
        ("parameters: {type: array}", "use `type: object`"),
        ("parameters: {properties: {a: {type: strng}}}", ":3: parameters.properties.a.type:"),
        ("returns: {type: 3}", ":3: returns.type: 3 is not a type"),
        ("---\nname: b", "second document"),
        ("handler: ../other.wasm", "inside the skill's folder"),
        ("invocation: {approval: yes}", "unknown value `yes`"),
        ("invocation: {actors: {model: no}}", "unknown value `no`"),
        ("permissions: {state: 'no'}", "expected true or false"),
        (
            "permissions:\n  network:\n  - https://a.test\n  - a.test",
            ":6: permissions.network: `a.test` is not an origin",
        ),
        ("permissions: {filesystem: [{read: a, write: b}]}", "give one of"),
        (
            "permissions: {environment: [K], secrets: [{name: K, for: ['https://a.test']}]}",
            "also a secret",
        ),
        (
            "parameters: {properties: {order_id: {}}}\nresources: ['o:{orderid}']",
            "did you mean `order_id`?",
        ),
    ] {
        refused(format!("name: a\ndescription: b\n{rest}\n"), message);
    }
    refused("name: a\ndescription: Use when: asked\n", ":2: not valid YAML");
    refused("name:\u{a0}a\ndescription: b\n", "no-break spaces");
    refused("```yaml\nname: a\n```\n", "Markdown fence");
    refused("", "add `name: my_skill`");
    refused(b"name: a\ndescription: caf\xe9\n", "not valid UTF-8");
}

#[test]
fn input_past_a_limit_is_refused() {
    refused(format!("description: {}", "x".repeat(1 << 20)), "larger than 1MiB");
    refused(format!("tags: {}", "[".repeat(200_000)), "nested more than 64 levels");
    refused(format!("tags:\n{}x", "- ".repeat(200_000)), "nested more than 64 levels");
    refused("tags: &a [*a]", "aliases expand");
    let levels = (1..30).map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}, *a{m}]\n", m = n - 1));
    refused(format!("a0: &a0 x\n{}", levels.collect::<String>()), "aliases expand");

    let shared = "name: a\ndescription: b\nparameters: &s {type: object}\nreturns: *s\n";
    assert_eq!(list(shared)[0]["name"], "a");
}

#[test]
fn a_handler_past_the_limit_is_refused_unread() {
    let project = Project::new();
    project.probe("probe", "");
    let handler = std::fs::File::create(project.path("skills/probe/handler.wasm")).unwrap();
    handler.set_len(129 << 20).unwrap();
    assert_contains(project.cli(["call", "probe"]).exits(1).stderr, "larger than 128MiB");
}

#[test]
fn a_faulty_configuration_stops_the_start() {
    for (config, message) in [
        ("grant: {}", "skillhost.yaml:1: grant: unknown key `grant`; did you mean `grants`?"),
        ("router: {threshold: 40}", "from 0 to 1"),
        ("webhook: alerts.example", "http:// or https://"),
        ("tokens: [{name: a, env: T}, {name: a, env: U}]", "of its own"),
        (
            "tokens: [{name: a, env: T}]\nvars: {T: x}",
            ":2: vars.T: set a secret or token in the environment",
        ),
        ("skills: [absent]", "absent: cannot look for skills here"),
    ] {
        assert_contains(Project::new().config(config).cli(["list"]).exits(2).stderr, message);
    }
}

#[test]
fn paths_start_from_the_configuration_under_any_spelling() {
    let project = Project::new();
    project.write("etc/host.yaml", "skills: [mine]\nstate: kept").probe_in(
        "etc/mine/a",
        "probe",
        "",
    );
    project.cli(["call", "probe", "--config", "etc/host.yaml"]).ok();
    assert!(project.path("etc/kept").is_dir());

    std::fs::remove_file(project.path("skillhost.yaml")).unwrap();
    project.write("Skillhost.yml", "skills: [etc/mine]\npolicy: {actors: {human: deny}}");
    project.cli(["call", "probe"]).exits(3);
}

#[test]
fn the_published_schemas_are_current_and_accept_real_files() {
    let project = Project::new();
    for (file, sample) in
        [("manifest", "skills/refund_order/manifest.yaml"), ("config", "examples/skillhost.yaml")]
    {
        let read = |path: &str| std::fs::read_to_string(repository().join(path)).unwrap();
        let (generated, path) =
            (project.cli(["schema", file]).ok(), format!("docs/schemas/{file}.json"));
        assert!(generated.stdout == read(&path), "run `skillhost schema {file} > {path}`");

        let validator = jsonschema::validator_for(&generated.json()).unwrap();
        let mut sample: Value = serde_yaml::from_str(&read(sample)).unwrap();
        validator.validate(&sample).unwrap();
        sample["unknown"] = json!(1);
        assert!(!validator.is_valid(&sample));
    }
}
