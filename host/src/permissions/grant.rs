//! Holds what a skill declares against what the operator granted.

use std::path::PathBuf;

use super::variable::{self, Variable};
use super::{Folder, Mount, Network, Origin, OriginPattern, Permissions, Reach, SecretUse};

/// What the rules need to know about the machine.
pub(crate) trait Surroundings {
    /// A variable's value, or a sentence on why it has none that a skill may use.
    fn variable(&self, name: &Variable) -> Result<String, String>;
    /// The absolute path, with links resolved, of a folder as it is written.
    fn locate(&self, path: &str) -> PathBuf;
}

/// What a skill declared, with its variables and paths resolved.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Granted {
    pub network: Network,
    pub mounts: Vec<Mount>,
    pub secrets: Vec<(Variable, Vec<Origin>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Denial {
    /// These are declared and not granted.
    Missing(Box<Permissions>),
    /// No grant would help, for this reason.
    Unresolved(String),
}

impl Permissions {
    /// A skill gets exactly what it declares, and only if `grants` cover all of it between them.
    pub fn grant(
        &self,
        grants: &[&Permissions],
        surroundings: &dyn Surroundings,
    ) -> Result<Granted, Denial> {
        let mut granting = Granting { grants, surroundings, unresolved: None };
        let mut granted = Granted::default();
        let mut missing = Permissions::default();

        let any_public = granting.any(|grant| grant.network.any_public);
        granted.network.any_public = self.network.any_public;
        missing.network.any_public = self.network.any_public && !any_public;
        for pattern in &self.network.origins {
            let origin = granting.origin(pattern);
            let named = granting.any(|it| granting.covers(&it.network.origins, pattern, &origin));
            if !named && !any_public {
                missing.network.origins.push(pattern.clone());
            }
            let reach = if named { Reach::Named } else { Reach::Public };
            granted.network.origins.extend(origin.map(|origin| (origin, reach)));
        }
        for folder in &self.filesystem {
            let Some(mount) = granting.mount(folder) else { continue };
            if !granting.any(|grant| grant.filesystem.iter().any(|it| granting.holds(it, &mount))) {
                missing.filesystem.push(Folder { seen_as: None, ..folder.clone() });
            }
            granted.mounts.push(mount);
        }
        for secret in &self.secrets {
            let origins: Vec<_> = secret.origins.iter().map(|it| granting.origin(it)).collect();
            let uses = || grants.iter().flat_map(|grant| &grant.secrets);
            let covered = secret.origins.iter().zip(&origins).all(|(pattern, origin)| {
                uses().any(|it| {
                    it.name == secret.name && granting.covers(&it.origins, pattern, origin)
                })
            });
            if !covered {
                missing.secrets.push(secret.clone());
            }
            granted.secrets.push((secret.name.clone(), origins.into_iter().flatten().collect()));
        }
        missing.environment = self.environment.clone();
        missing.environment.retain(|name| !granting.any(|grant| grant.environment.contains(name)));
        missing.skills = self.skills.clone();
        missing.skills.retain(|name| !granting.any(|grant| grant.skills.contains(name)));
        missing.state = self.state && !granting.any(|grant| grant.state);

        if missing != Permissions::default() {
            return Err(Denial::Missing(Box::new(missing)));
        }
        granting.unresolved.map_or(Ok(granted), |reason| Err(Denial::Unresolved(reason)))
    }

    /// The lines of a grant that holds both this and `more`, to stand below a skill's name.
    pub fn widened_yaml(&self, more: &Permissions) -> Vec<String> {
        // JSON is YAML, and quotes whatever needs it.
        fn list<T: serde::Serialize>(key: &str, a: &[T], b: &[T]) -> Option<String> {
            let items: Vec<_> =
                a.iter().chain(b).map(|it| serde_json::json!(it).to_string()).collect();
            (!items.is_empty()).then(|| format!("{key}: [{}]", items.join(", ")))
        }
        let mut secrets = self.secrets.clone();
        for SecretUse { name, origins } in &more.secrets {
            match secrets.iter_mut().find(|secret| secret.name == *name) {
                Some(secret) => secret.origins.extend(origins.iter().cloned()),
                None => secrets.push(SecretUse { name: name.clone(), origins: origins.clone() }),
            }
        }
        let network = match self.network.any_public || more.network.any_public {
            true => Some("network: true".to_owned()),
            false => list("network", &self.network.origins, &more.network.origins),
        };
        let lines = [
            network,
            list("filesystem", &self.filesystem, &more.filesystem),
            list("environment", &self.environment, &more.environment),
            list("secrets", &secrets, &[]),
            list("skills", &self.skills, &more.skills),
            (self.state || more.state).then(|| "state: true".to_owned()),
        ];
        lines.into_iter().flatten().collect()
    }
}

struct Granting<'a> {
    grants: &'a [&'a Permissions],
    surroundings: &'a dyn Surroundings,
    /// The first declared thing that could not be resolved.
    unresolved: Option<String>,
}

impl Granting<'_> {
    fn any(&self, test: impl Fn(&Permissions) -> bool) -> bool {
        self.grants.iter().any(|grant| test(grant))
    }

    fn origin(&mut self, pattern: &OriginPattern) -> Option<Origin> {
        let origin = pattern.resolve(|name| self.surroundings.variable(name));
        self.noted(origin)
    }

    fn mount(&mut self, folder: &Folder) -> Option<Mount> {
        let path = self.path(folder);
        let path = self.noted(path)?;
        let host = self.surroundings.locate(&path);
        Some(Mount {
            host,
            guest: folder.seen_as.clone().unwrap_or(path),
            writable: folder.writable,
        })
    }

    fn noted<T>(&mut self, resolved: Result<T, String>) -> Option<T> {
        resolved.map_err(|reason| self.unresolved.get_or_insert(reason)).ok()
    }

    fn path(&self, folder: &Folder) -> Result<String, String> {
        variable::expand(&folder.path, |name| self.surroundings.variable(name))
    }

    fn covers(
        &self,
        granted: &[OriginPattern],
        wanted: &OriginPattern,
        origin: &Option<Origin>,
    ) -> bool {
        granted.iter().any(|pattern| {
            let resolved = || pattern.resolve(|name| self.surroundings.variable(name)).ok();
            pattern == wanted || resolved().zip(origin.as_ref()).is_some_and(|(a, b)| a.covers(b))
        })
    }

    fn holds(&self, granted: &Folder, mount: &Mount) -> bool {
        let contains = |path: String| mount.host.starts_with(self.surroundings.locate(&path));
        (granted.writable || !mount.writable) && self.path(granted).is_ok_and(contains)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Machine;

    impl Surroundings for Machine {
        fn variable(&self, name: &Variable) -> Result<String, String> {
            (&**name == "API").then(|| "https://a.test".into()).ok_or(format!("no {name}"))
        }

        fn locate(&self, path: &str) -> PathBuf {
            PathBuf::from("/base").join(path)
        }
    }

    fn read(yaml: &str) -> Permissions {
        serde_yaml::from_str(yaml).unwrap()
    }

    const CASES: &[(&str, &str, bool)] = &[
        ("{}", "{}", true),
        ("state: true", "{}", false),
        ("state: true", "state: true", true),
        ("network: true", "network: ['https://a.test']", false),
        ("network: ['https://a.test']", "network: true", true),
        ("network: ['https://a.test']", "network: ['${API}']", true),
        ("network: ['${API}']", "network: ['https://a.test:444']", false),
        ("network: ['https://*.b.a.test']", "network: ['https://*.a.test']", true),
        ("network: ['https://*.a.test']", "network: ['https://b.a.test']", false),
        ("filesystem: [read: /srv/a]", "filesystem: [write: /srv]", true),
        ("filesystem: [write: /srv/a]", "filesystem: [read: /srv]", false),
        ("filesystem: [read: /srvx]", "filesystem: [read: /srv]", false),
        ("filesystem: [{write: 'my out', as: /o}]", "filesystem: [write: /base]", true),
        ("filesystem: [{write: 'a: \"b', as: /o}]", "{}", false),
        ("environment: [A, B]", "environment: [A]", false),
        ("skills: [a]", "skills: [a, b]", true),
        ("skills: [c]", "skills: [a, b]", false),
        (
            "secrets: [{name: K, for: ['${API}']}]",
            "secrets: [{name: K, for: ['https://a.test']}]",
            true,
        ),
        (
            "secrets: [{name: K, for: ['${API}']}]",
            "secrets: [{name: K, for: ['https://b.test']}]",
            false,
        ),
        ("secrets: [{name: K, for: ['${API}']}]", "secrets: [{name: L, for: ['${API}']}]", false),
    ];

    #[test]
    fn a_grant_must_cover_what_is_declared() {
        for (declared, grant, expected) in CASES {
            let granted = read(declared).grant(&[&read(grant)], &Machine);
            assert_eq!(granted.is_ok(), *expected, "{declared} under {grant}");
        }
    }

    #[test]
    fn the_suggested_grant_works_when_pasted() {
        for (declared, grant, _) in CASES.iter().filter(|(.., granted)| !granted) {
            let (declared, grant) = (read(declared), read(grant));
            let Err(Denial::Missing(missing)) = declared.grant(&[&grant], &Machine) else {
                panic!("{declared:?} lacks nothing");
            };
            let pasted = read(&grant.widened_yaml(&missing).join("\n"));
            assert!(declared.grant(&[&pasted], &Machine).is_ok(), "{declared:?}");
            assert!(pasted.faults().is_empty());
        }
    }

    #[test]
    fn only_a_grant_by_name_reaches_private_addresses() {
        let declared = read("network: ['https://a.test']");
        let reach = |grant: &str, url: &str| {
            declared.grant(&[&read(grant)], &Machine).unwrap().network.reach(&url.parse().unwrap())
        };
        assert_eq!(reach("network: true", "https://a.test"), Some(Reach::Public));
        assert_eq!(reach("network: ['${API}']", "https://a.test"), Some(Reach::Named));
        assert_eq!(reach("network: true", "https://b.test"), None);
    }

    #[test]
    fn an_unset_variable_is_named() {
        let declared = read("network: ['${OTHER}']");
        let denial = declared.grant(&[&declared], &Machine).unwrap_err();
        assert_eq!(denial, Denial::Unresolved("no OTHER".into()));
    }
}
