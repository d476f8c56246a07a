//! Who may ask for a skill. The host, the manifest and other hosts' fields can each only narrow.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::call::Actor;
use crate::manifest::{Manifest, Name};

/// Who may ask for skills on this host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `adapter` and `actors`")]
pub(crate) struct Policy {
    pub adapter: Adapter,
    pub actors: Actors,
    /// The skills that an application may call. Absent: all. Empty: none.
    #[serde(deserialize_with = "crate::yaml::present")]
    pub application_allowlist: Option<Vec<Name>>,
    /// The skills that tests and replays may call. Absent: all. Empty: none.
    #[serde(deserialize_with = "crate::yaml::present")]
    pub harness_allowlist: Option<Vec<Name>>,
    /// The skills that may call other skills. Absent: all. Empty: none.
    #[serde(deserialize_with = "crate::yaml::present")]
    pub skill_caller_allowlist: Option<Vec<Name>>,
}

/// What policy needs to know about a skill.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub manifest: &'a Manifest,
    pub extension: Extension,
}

impl Policy {
    pub fn decide(&self, target: Target<'_>, actor: Actor) -> Decision {
        let denial = self.host_denial(target, actor).or_else(|| self.skill_denial(target, actor));
        self.decision(actor, denial)
    }

    /// Whether `caller` may call `target`, in a chain that `first` began.
    pub fn decide_nested(&self, caller: &Manifest, target: Target<'_>, first: Actor) -> Decision {
        let waived = target.manifest.invocation.actors.skill == Some(Ruling::Allow);
        let denial = (self.decide_caller(caller, &target.manifest.name).denial())
            .or_else(|| self.host_denial(target, Actor::Skill))
            .or_else(|| self.skill_denial(target, Actor::Skill))
            .or_else(|| self.decide(target, first).denial().filter(|_| !waived));
        self.decision(Actor::Skill, denial)
    }

    /// The part of that which needs nothing of the target but its name.
    pub fn decide_caller(&self, caller: &Manifest, target: &str) -> Decision {
        let denial = if !caller.permissions.skills.iter().any(|it| it.as_str() == target) {
            Some("the caller's permissions.skills")
        } else {
            excludes(&self.skill_caller_allowlist, caller)
                .then_some("policy.skill_caller_allowlist")
        };
        self.decision(Actor::Skill, denial)
    }

    fn host_denial(&self, target: Target<'_>, actor: Actor) -> Option<&'static str> {
        let skill = target.manifest;
        self.actors.denial(actor, HOST_RULES).or(match actor {
            Actor::Application if excludes(&self.application_allowlist, skill) => {
                Some("policy.application_allowlist")
            }
            Actor::Harness if excludes(&self.harness_allowlist, skill) => {
                Some("policy.harness_allowlist")
            }
            _ => None,
        })
    }

    fn skill_denial(&self, target: Target<'_>, actor: Actor) -> Option<&'static str> {
        let extension = match self.adapter {
            Adapter::Extension => target.extension,
            Adapter::Core => Extension::default(),
        };
        target.manifest.invocation.actors.denial(actor, MANIFEST_RULES).or(match actor {
            Actor::Human if extension.no_user_invocation => Some("user-invocable: false"),
            _ if !actor.is_implicit() => None,
            _ if extension.no_model_invocation => Some("disable-model-invocation: true"),
            _ if extension.no_implicit_invocation => {
                Some("policy.allow_implicit_invocation: false")
            }
            _ => None,
        })
    }

    fn decision(&self, actor: Actor, denial: Option<&'static str>) -> Decision {
        Decision {
            allowed: denial.is_none(),
            actor,
            channel: actor.channel(),
            adapter: self.adapter.as_str(),
            rule: denial.unwrap_or("no rule denies it"),
        }
    }
}

/// A set's name stands for all of its tools.
fn excludes(allowlist: &Option<Vec<Name>>, skill: &Manifest) -> bool {
    allowlist
        .as_ref()
        .is_some_and(|names| !names.contains(&skill.name) && !names.contains(skill.owner()))
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub(crate) struct Decision {
    pub allowed: bool,
    pub actor: Actor,
    pub channel: &'static str,
    pub adapter: &'static str,
    /// The setting that decided, as it is written.
    pub rule: &'static str,
}

impl Decision {
    fn denial(self) -> Option<&'static str> {
        (!self.allowed).then_some(self.rule)
    }
}

/// Whether the fields that other hosts define in SKILL.md and `agents/openai.yaml` count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Adapter {
    /// They count.
    #[default]
    Extension,
    /// They are ignored.
    Core,
}

impl Adapter {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Extension => "extension",
            Self::Core => "core",
        }
    }
}

/// What other hosts' fields say about a skill.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Extension {
    /// `user-invocable: false`.
    pub no_user_invocation: bool,
    /// `disable-model-invocation: true`.
    pub no_model_invocation: bool,
    /// `policy.allow_implicit_invocation: false` in `agents/openai.yaml`.
    pub no_implicit_invocation: bool,
}

/// An actor that is not listed is allowed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a map such as {model: deny}")]
pub(crate) struct Actors {
    pub human: Option<Ruling>,
    pub model: Option<Ruling>,
    /// Follows `model` unless it is given.
    pub agent: Option<Ruling>,
    pub application: Option<Ruling>,
    /// In a manifest, `allow` lets other skills call this one for actors that may not call it.
    pub skill: Option<Ruling>,
    pub harness: Option<Ruling>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
// Editors and generated code know the published schemas by this name.
#[schemars(rename = "Verdict")]
pub(crate) enum Ruling {
    Allow,
    Deny,
}

/// The names of the rules, in the order of the fields of [`Actors`].
macro_rules! rules {
    ($prefix:literal) => {
        rules!($prefix: "human", "model", "agent", "application", "skill", "harness")
    };
    ($prefix:literal: $($actor:literal),*) => {
        [$(concat!($prefix, ".actors.", $actor, ": deny")),*]
    };
}
const HOST_RULES: [&str; 6] = rules!("policy");
const MANIFEST_RULES: [&str; 6] = rules!("invocation");

impl Actors {
    /// With each that it leaves out taken from `other`.
    pub fn or(&self, other: &Self) -> Self {
        Self {
            human: self.human.or(other.human),
            model: self.model.or(other.model),
            // A ruling on models covers agents, unless it has one on them beside it.
            agent: self
                .agent
                .or(other.agent.filter(|it| *it == Ruling::Deny || self.model.is_none())),
            application: self.application.or(other.application),
            skill: self.skill.or(other.skill),
            harness: self.harness.or(other.harness),
        }
    }

    fn denial(&self, actor: Actor, rules: [&'static str; 6]) -> Option<&'static str> {
        let [human, model, agent, application, skill, harness] = rules;
        let (ruling, rule) = match actor {
            Actor::Human => (self.human, human),
            Actor::Agent if self.agent.is_some() => (self.agent, agent),
            Actor::Model | Actor::Agent => (self.model, model),
            Actor::Application => (self.application, application),
            Actor::Skill => (self.skill, skill),
            Actor::Harness => (self.harness, harness),
        };
        (ruling == Some(Ruling::Deny)).then_some(rule)
    }
}

#[cfg(test)]
mod tests;
