use super::*;
use crate::policy::Extension;

fn manifest(yaml: &str) -> Manifest {
    crate::yaml::parse("manifest.yaml".as_ref(), yaml).unwrap()
}

fn target(manifest: &Manifest) -> Target<'_> {
    Target { manifest, extension: Extension::default() }
}

/// Each case is put in place of the `@` in `frame`. It says whether the step from the first to
/// the second needs acceptance, and whether the step back does.
#[track_caller]
fn check(frame: &str, cases: &[(&str, &str, bool, bool)]) {
    for &(a, b, forth, back) in cases {
        for (old, new, expected) in [(a, b, forth), (b, a, back)] {
            let [before, after] = [old, new].map(|it| manifest(&frame.replace('@', it)));
            let changes = compare(Some(target(&before)), target(&after));
            assert!(!changes.is_empty(), "nothing is listed from `{old}` to `{new}`");
            let needed = changes.iter().any(|change| change.needs_acceptance);
            assert_eq!(needed, expected, "from `{old}` to `{new}`: {changes:?}");
        }
    }
}

#[test]
fn only_wider_permissions_need_acceptance() {
    let secret = |origin: &str| format!("secrets: [{{name: KEY, for: ['https://{origin}']}}]");
    check(
        "permissions: {@}",
        &[
            ("", "state: true", true, false),
            ("", "skills: [other]", true, false),
            ("", "environment: [HOME]", true, false),
            ("", &secret("a.test"), true, false),
            (&secret("a.test"), &secret("b.test"), true, true),
            ("network: ['https://a.test']", "network: true", true, false),
            ("network: ['https://a.b.test']", "network: ['https://*.b.test']", true, false),
            ("network: ['https://a.test']", "network: ['https://a.test:8443']", true, true),
            ("network: ['${A}']", "network: ['${A}', '${B}']", true, false),
            ("filesystem: [{read: data}]", "filesystem: [{write: data}]", true, false),
            ("filesystem: [{read: data/a}]", "filesystem: [{read: data}]", true, false),
            ("filesystem: [{read: data}]", "filesystem: [{read: data/../etc}]", true, true),
            ("filesystem: [{read: data}]", "filesystem: [{read: data2}]", true, true),
            ("filesystem: [{read: '${A}'}]", "filesystem: [{read: '${B}'}]", true, true),
        ],
    );
}

#[test]
fn only_a_narrower_argument_needs_acceptance() {
    check(
        "parameters: {type: object, properties: {a: {@}}}",
        &[
            ("", "type: string", true, false),
            ("type: number", "type: integer", true, false),
            ("type: [string, 'null']", "type: string", true, false),
            ("type: string", "type: integer", true, true),
            ("enum: [a, b]", "enum: [a]", true, false),
            ("minimum: 1", "minimum: 2", true, false),
            ("maxLength: 9", "maxLength: 8", true, false),
            ("", "maxItems: 8", true, false),
            ("maximum: 9, x-clamp: true", "maximum: 7, x-clamp: true", false, false),
            ("maximum: 9, x-clamp: true", "maximum: 9", true, false),
            ("", "const: null", true, false),
            ("pattern: a", "pattern: b", true, true),
            ("default: 1", "default: 2", false, false),
            ("x-sensitive: true", "", true, false),
            ("nullable: true", "", true, false),
            ("nullable: true", "nullable: false", true, false),
            ("const: 1", "const: 1, x-fill: false", false, false),
            ("items: {}", "items: {minimum: 0}", true, false),
            ("anyOf: [{type: string}, {type: array}]", "anyOf: [{type: string}]", true, false),
            ("not: {const: 1}", "not: {const: 2}", true, true),
        ],
    );
    check(
        "parameters: {type: object, @}",
        &[
            ("properties: {a: {}}", "properties: {a: {}}, required: [a]", true, false),
            ("properties: {a: {}}", "properties: {a: {}, b: {type: string}}", false, true),
            ("", "properties: {a: {default: 1}}, required: [a]", false, true),
            (
                "properties: {a: {default: 1}}, required: [a]",
                "properties: {a: {}}, required: [a]",
                true,
                false,
            ),
            (
                "properties: {a: {const: 1}}, required: [a]",
                "properties: {a: {const: 1, x-fill: false}}, required: [a]",
                true,
                false,
            ),
            ("", "additionalProperties: false", true, false),
            ("$defs: {n: {minimum: 0}}", "$defs: {n: {minimum: 1}}", true, false),
        ],
    );
}

#[test]
fn other_resources_and_rules_need_acceptance_either_way() {
    check(
        "{@}",
        &[
            ("", "resources: [ledger]", true, true),
            ("resources: [ledger]", "resources: [{read: ledger}]", true, true),
            ("", "invocation: {approval: required}", true, true),
            ("", "invocation: {actors: {model: deny}}", true, true),
            ("", "invocation: {max_depth: 1}", true, true),
            ("", "limits: {timeout: 1s}", false, false),
            ("", "returns: {type: object, required: [a]}", false, false),
            ("returns: {type: object}", "returns: content", true, true),
            ("", "returns: {properties: {card: {x-sensitive: true}}}", false, true),
        ],
    );
    let plain = Manifest::default();
    let extension = Extension { no_model_invocation: true, ..Extension::default() };
    let changes = compare(Some(Target { manifest: &plain, extension }), target(&plain));
    let lines: Vec<_> = changes.iter().map(ToString::to_string).collect();
    assert_eq!(lines, ["! invocation: disable-model-invocation was true, now false"]);
}

#[test]
fn wording_and_order_are_no_change() {
    let old = manifest("{resources: [a, b], parameters: {properties: {x: {description: One}}}}");
    let new = manifest("{resources: [b, a], parameters: {properties: {x: {description: Two}}}}");
    assert_eq!(compare(Some(target(&old)), target(&new)), []);
}

#[test]
fn a_first_version_shows_its_permissions_and_needs_no_acceptance() {
    let new = manifest("{permissions: {network: true}, parameters: {required: [a]}}");
    let lines: Vec<_> = compare(None, target(&new)).iter().map(ToString::to_string).collect();
    assert_eq!(lines, ["  permissions: adds network: any public address"]);
}
