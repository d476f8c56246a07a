use super::*;
use crate::call::Actor::{Agent, Application, Harness, Human, Model};

fn manifest(rest: &str) -> Manifest {
    serde_yaml::from_str(&format!("name: target\n{rest}")).unwrap()
}

#[track_caller]
fn check(policy: &str, actors: &str, extension: Extension, actor: Actor, denial: Option<&str>) {
    let policy: Policy = serde_yaml::from_str(policy).unwrap();
    let manifest = &manifest(&format!("invocation: {{actors: {{{actors}}}}}"));
    assert_eq!(policy.decide(Target { manifest, extension }, actor).denial(), denial);
}

#[test]
fn each_source_only_narrows() {
    let none = Extension::default();
    for &actor in Actor::ALL {
        check("{}", "", none, actor, None);
        let rule = format!("invocation.actors.{actor}: deny");
        check(
            &format!("actors: {{{actor}: allow}}"),
            &format!("{actor}: deny"),
            none,
            actor,
            Some(&rule),
        );
        let rule = format!("policy.actors.{actor}: deny");
        check(
            &format!("actors: {{{actor}: deny}}"),
            &format!("{actor}: allow"),
            none,
            actor,
            Some(&rule),
        );
    }
}

#[test]
fn an_agent_follows_the_model_unless_it_is_named() {
    let none = Extension::default();
    check("{}", "model: deny", none, Agent, Some("invocation.actors.model: deny"));
    check("{}", "model: deny, agent: allow", none, Agent, None);
    check("{}", "agent: deny", none, Model, None);
}

#[test]
fn an_absent_allowlist_is_all_and_an_empty_one_is_none() {
    let none = Extension::default();
    for (key, actor) in [("application_allowlist", Application), ("harness_allowlist", Harness)] {
        let rule = format!("policy.{key}");
        check(&format!("{key}: [target]"), "", none, actor, None);
        check(&format!("{key}: [other]"), "", none, actor, Some(&rule));
        check(&format!("{key}: []"), "", none, actor, Some(&rule));
        check(&format!("{key}:"), "", none, actor, Some(&rule));
        check(&format!("{key}: []"), "", none, Human, None);
    }
}

#[test]
fn only_the_extension_adapter_heeds_other_hosts_fields() {
    let none = Extension::default();
    for (extension, denied, allowed, rule) in [
        (Extension { no_user_invocation: true, ..none }, Human, Model, "user-invocable: false"),
        (
            Extension { no_model_invocation: true, ..none },
            Agent,
            Human,
            "disable-model-invocation: true",
        ),
        (
            Extension { no_implicit_invocation: true, ..none },
            Model,
            Application,
            "policy.allow_implicit_invocation: false",
        ),
    ] {
        check("{}", "", extension, denied, Some(rule));
        check("{}", "", extension, allowed, None);
        check("adapter: core", "", extension, denied, None);
    }
}

#[test]
fn a_nested_call_answers_to_the_first_caller_too() {
    for (policy, declared, actors, denial) in [
        ("{}", "target", "", None),
        ("{}", "other", "", Some("the caller's permissions.skills")),
        ("skill_caller_allowlist: [caller]", "target", "", None),
        ("skill_caller_allowlist: [target]", "target", "", Some("policy.skill_caller_allowlist")),
        ("{}", "target", "skill: deny", Some("invocation.actors.skill: deny")),
        ("{}", "target", "model: deny", Some("invocation.actors.model: deny")),
        ("{}", "target", "model: deny, skill: allow", None),
        ("actors: {skill: deny}", "target", "skill: allow", Some("policy.actors.skill: deny")),
    ] {
        let policy: Policy = serde_yaml::from_str(policy).unwrap();
        let mut caller = manifest(&format!("permissions: {{skills: [{declared}]}}"));
        caller.name = "caller".parse().unwrap();
        let manifest = &manifest(&format!("invocation: {{actors: {{{actors}}}}}"));
        let target = Target { manifest, extension: Extension::default() };
        assert_eq!(policy.decide_nested(&caller, target, Model).denial(), denial, "{actors}");
    }
}
