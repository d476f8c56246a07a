//! What the operator writes under a skill's name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::variable::Variable;
use super::{Destinations, Folder, Permissions, SecretUse};
use crate::manifest::Name;

/// `scripts` is no part of [`Permissions`], so no manifest can declare it and `--trust` cannot give it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "GrantKeys", into = "GrantKeys")]
#[schemars(description = "What a skill may touch, and whether its scripts run.")]
pub(crate) struct Grant {
    pub permissions: Permissions,
    pub scripts: bool,
}

impl Grant {
    /// What a skill's scripts get, from the grant under its name and the one for every skill.
    /// `None` if they may not run.
    ///
    /// A SKILL.md has no place to declare anything, so for a skill that declares nothing the
    /// operator's word is enough. A grant for every skill that does not mention scripts was not
    /// written with them in mind.
    pub fn for_scripts(
        declared: &Permissions,
        own: Option<&Self>,
        every: Option<&Self>,
    ) -> Option<Permissions> {
        let grants = || own.into_iter().chain(every.filter(|grant| grant.scripts));
        grants().find(|grant| grant.scripts)?;
        if *declared != Permissions::default() {
            return Some(declared.clone());
        }
        let mut given = Permissions::default();
        for Self { permissions, .. } in grants() {
            given.network.any_public |= permissions.network.any_public;
            add(&mut given.network.origins, &permissions.network.origins);
            add(&mut given.filesystem, &permissions.filesystem);
            add(&mut given.environment, &permissions.environment);
            for secret in &permissions.secrets {
                match given.secrets.iter_mut().find(|it| it.name == secret.name) {
                    Some(known) => add(&mut known.origins, &secret.origins),
                    None => given.secrets.push(secret.clone()),
                }
            }
        }
        Some(given)
    }
}

fn add<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    let new: Vec<_> = more.iter().filter(|item| !list.contains(item)).cloned().collect();
    list.extend(new);
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `network` and `filesystem`")]
struct GrantKeys {
    /// A list of origins, or `true` for any public address.
    network: Destinations,
    filesystem: Vec<Folder>,
    /// Variables whose real values the handler sees.
    environment: Vec<Variable>,
    /// Variables that hold a placeholder, which the host swaps for the real value in requests.
    secrets: Vec<SecretUse>,
    /// The skills that this one may call.
    skills: Vec<Name>,
    /// Durable key-value storage.
    state: bool,
    /// Whether an instruction skill's scripts may run.
    scripts: bool,
}

impl From<GrantKeys> for Grant {
    fn from(keys: GrantKeys) -> Self {
        let GrantKeys { network, filesystem, environment, secrets, skills, state, scripts } = keys;
        let permissions = Permissions { network, filesystem, environment, secrets, skills, state };
        Self { permissions, scripts }
    }
}

impl From<Grant> for GrantKeys {
    fn from(Grant { permissions, scripts }: Grant) -> Self {
        let Permissions { network, filesystem, environment, secrets, skills, state } = permissions;
        Self { network, filesystem, environment, secrets, skills, state, scripts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_scripts_get() {
        const NONE: &str = "{}";
        const ON: &str = "scripts: true";
        let (a, b) = ("environment: [A]", "{scripts: true, environment: [B], state: true}");
        for (declared, own, every, expected) in [
            (NONE, a, a, None),
            (NONE, ON, NONE, Some(NONE)),
            (NONE, ON, a, Some(NONE)),
            (NONE, a, ON, Some(a)),
            (NONE, a, b, Some("environment: [A, B]")),
            (NONE, b, b, Some("environment: [B]")),
            (a, b, NONE, Some(a)),
        ] {
            let read = |yaml| serde_yaml::from_str::<Permissions>(yaml).unwrap();
            let grants = [own, every].map(|yaml| serde_yaml::from_str::<Grant>(yaml).unwrap());
            let given = Grant::for_scripts(&read(declared), Some(&grants[0]), Some(&grants[1]));
            assert_eq!(given, expected.map(read), "{declared}, {own}, {every}");
        }
    }
}
