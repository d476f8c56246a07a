//! The mistakes and refusals that golden.txt shows.

use crate::harness::Project;

/// Commands that run one after another in a project of their own.
pub struct Scene {
    pub title: &'static str,
    pub set: fn(&Project) -> &Project,
    /// `$ID` is the last approval id. `| /pointer` keeps that part of the JSON. `&` leaves a call
    /// running once it has written `data/started`, until `^C`.
    pub commands: &'static [&'static str],
}

pub const SCENES: &[Scene] = &[
    Scene {
        title: "Asking for the wrong thing",
        set: |project| {
            let parameters = "{properties: {days: {type: integer, minimum: 1}}, required: [days]}";
            project.probe("probe", &format!("parameters: {parameters}"))
        },
        commands: &[
            "call prboe",
            "call probe@9",
            "call probe@latest",
            "call probe",
            "call probe days=soon",
            "call probe days=0",
            "call probe days=1 days=2",
            "call probe days=1 tomorrow",
            "call probe '{days'",
            "call probe days=1 --user ''",
            "show prboe",
        ],
    },
    Scene {
        title: "Policy, grants and disable",
        set: |project| {
            project.probe("probe", "invocation: {actors: {model: deny}}");
            project.probe("other", "permissions: {state: true, network: ['https://shop.test']}");
            project.probe("child", "limits: {timeout: 20s}").config("max_limits: {timeout: 10s}")
        },
        commands: &[
            "call probe --actor model",
            "call probe --actor skill",
            "call other",
            "call child",
            "disable probe --reason 'the shop is down' --json | /disabled",
            "call probe",
        ],
    },
    Scene {
        title: "Handlers that fail",
        set: |project| {
            project.probe("probe", "returns: {type: object}\nlimits: {output: 1KiB}");
            project.probe("other", "limits: {timeout: 50ms}");
            project.probe("child", "permissions: {skills: [absent]}");
            project.write("skills/draft/manifest.yaml", "name: draft\ndescription: Not yet.");
            project.skill("name: broken\ndescription: Is no handler.", "text")
        },
        // A model is not shown traps, whose addresses change with each build of the guest.
        commands: &[
            r#"call probe '{"steps": [{"op": "fail", "message": "No such order."}]}'"#,
            r#"call probe '{"steps": [{"op": "crash", "message": "bug"}]}' --actor model"#,
            r#"call probe '{"steps": [{"op": "echo", "value": 1}]}'"#,
            r#"call probe '{"steps": [{"op": "flood", "bytes": 2000}]}' --actor model"#,
            r#"call other '{"steps": [{"op": "spin"}]}' --actor model"#,
            "call child --trust",
            "call draft",
            "call broken --actor model",
        ],
    },
    Scene {
        title: "Rates, locks and a caller who leaves",
        set: |project| {
            project.probe("probe", "permissions: {skills: [child]}");
            project.probe("child", "limits: {rate: 1/hour}");
            project.write("data/.keep", "").probe(
                "other",
                "permissions: {filesystem: [{write: data, as: /data}]}
resources: [till]
limits: {wait: 50ms, timeout: 60s}
parameters: {properties: {steps: {default: [
  {op: write, path: /data/started, text: ''}, {op: wait_for, path: /data/never}]}}}",
            )
        },
        commands: &[
            r#"call probe '{"steps": [{"op": "call", "skill": "child", "arguments": {}, "times": 2}]}' --trust"#,
            "call other --trust --user ada --idempotency-key k &",
            "call other --trust",
            "^C",
            "calls --user ada --json | /0/error",
            "call other --trust --user ada --idempotency-key k",
        ],
    },
    Scene {
        title: "Keys",
        set: |project| project.probe("probe", ""),
        commands: &[
            "call probe order=A1 --idempotency-key k",
            "call probe order=A2 --idempotency-key k",
            "call probe --idempotency-key ''",
        ],
    },
    Scene {
        title: "Approvals",
        set: |project| project.probe("probe", "invocation: {approval: required}"),
        commands: &[
            "call probe order=A1",
            "approve $ID",
            "approve $ID",
            "call probe order=A1",
            "call probe order=A2",
            "call probe order=A3",
            "approve --limit 1 --json | /0/arguments",
            "approve --limit 0",
            "deny $ID --reason 'That order is closed.'",
            "deny $ID",
            "call probe order=A3",
        ],
    },
    Scene {
        title: "The deploy gate, and rollouts",
        set: |project| {
            project.probe("probe", "version: 1").probe_in(
                "edited",
                "probe",
                "version: 1\ntags: [x]",
            );
            let stricter = "parameters: {properties: {id: {type: string}}, required: [id]}";
            project.probe_in(
                "wider",
                "probe",
                &format!("version: 2\npermissions: {{state: true}}\n{stricter}"),
            );
            project.probe_in("fresh", "other", "")
        },
        commands: &[
            "deploy wider",
            "deploy edited",
            "deploy nowhere",
            "deploy fresh --canary 10",
            "rollout start probe@3 --percent 10",
            "rollout promote probe",
            "rollout rollback probe",
        ],
    },
    Scene {
        title: "The journal, and a server",
        set: |project| project.probe("probe", "").probe_in("wrong", "other", ""),
        commands: &[
            "trace nothing",
            "replay prboe",
            "replay probe",
            "replay probe --against 9",
            "replay probe --against wrong",
            "forget --user ''",
            "serve --allow-host skills.test",
        ],
    },
    Scene {
        title: "Faults in the configuration",
        set: |project| {
            project.write("misspelt.yaml", "grant: {}").write("syntax.yaml", "skills: [a");
            project.write("tokens.yaml", "tokens: [{name: desk, env: DESK_TOKEN, aprover: true}]");
            project.write("values.yaml", "router: {threshold: 2}\nwebhook: ftp://shop.test")
        },
        commands: &[
            "list --config absent.yaml",
            "list --config misspelt.yaml",
            "list --config syntax.yaml",
            "list --config tokens.yaml",
            "list --config values.yaml",
            "list --skills absent",
        ],
    },
    Scene {
        title: "Faults in a manifest",
        set: |project| project.probe("probe", "permisions: {state: true}\nlimits: {timeout: soon}"),
        commands: &["call probe"],
    },
];
