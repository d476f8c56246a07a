//! Turns what a skill declares into what one call gets, on this machine.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::ArcSwap;

use crate::call::{ErrorKind, Failure};
use crate::catalog::{Catalog, Skill, SkillKind};
use crate::config::{Config, SecretSource};
use crate::manifest::{Endpoint, Limits, Remote};
use crate::permissions::{Denial, Grant, Mount, Network, Permissions, Surroundings, Variable};
use crate::secrets::{Pending, Secret};
use crate::services::{Identity, Refusal, RefusalKind, Scope, StateOp};

/// Keys are identifiers, and have to fit a database index.
const MAX_STATE_KEY_BYTES: usize = 1024;
/// State is for records. Larger things belong in files or behind an API.
const MAX_STATE_VALUE_BYTES: usize = 1 << 20;

/// What the builder found out about the machine.
#[derive(Clone)]
pub(crate) struct Machine {
    /// Where relative paths start.
    pub base: PathBuf,
    pub environment: HashMap<String, String>,
    /// Each skill is granted what it declares, secrets apart.
    pub trust: bool,
    /// For compiled handlers, models and the like. No guest may see it.
    pub cache: PathBuf,
    /// The embedded store's folder, which no guest may see either.
    pub store: Option<PathBuf>,
    /// The configuration and the skill roots, which no guest may change.
    pub guarded: Vec<PathBuf>,
}

impl Machine {
    /// The folders that the host itself writes to.
    pub fn private(&self) -> impl Iterator<Item = &PathBuf> {
        self.store.iter().chain([&self.cache])
    }
}

#[derive(Default)]
pub(crate) struct Access {
    pub limits: Limits,
    pub network: Network,
    pub mounts: Vec<Mount>,
    /// With a placeholder for each secret.
    pub environment: Vec<(String, String)>,
    pub secrets: Vec<Secret>,
    /// Those that come from elsewhere than the environment.
    pub pending: Vec<Pending>,
    /// For a remote handler.
    pub endpoint: Option<Endpoint>,
    state: bool,
}

pub(crate) struct Grants {
    config: ArcSwap<Config>,
    revision: AtomicU64,
    pub machine: Machine,
}

impl Grants {
    pub fn new(config: Arc<Config>, machine: Machine) -> Self {
        Self { config: ArcSwap::new(config), revision: AtomicU64::new(0), machine }
    }

    /// Counts the times that the grants were replaced.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    /// Takes the grants, variables and secrets of `new`. Says whether they differ from those in force.
    pub fn replace(&self, new: Config) -> bool {
        let old = self.config.load_full();
        let differs =
            (&new.grants, &new.vars, &new.secrets) != (&old.grants, &old.vars, &old.secrets);
        if differs {
            let config = Config {
                grants: new.grants,
                vars: new.vars,
                secrets: new.secrets,
                ..Config::clone(&old)
            };
            self.config.store(Arc::new(config));
            self.revision.fetch_add(1, Ordering::Release);
        }
        differs
    }

    pub fn config(&self) -> arc_swap::Guard<Arc<Config>> {
        self.config.load()
    }

    /// For a manifest that the operator has just dictated.
    pub fn as_if_granted(&self, skill: &Skill) -> Self {
        let grant = Grant { permissions: skill.manifest.permissions.clone(), scripts: false };
        let grants = [(skill.owner().to_string(), grant)].into();
        Self::new(
            Arc::new(Config { grants, ..Config::clone(&self.config.load()) }),
            self.machine.clone(),
        )
    }

    /// The values of every secret and token that a configuration names.
    pub fn confidential(&self, config: &Config) -> impl Iterator<Item = String> {
        let variables = self.machine.environment.iter();
        variables.filter(|(name, _)| config.is_confidential(name)).map(|(_, it)| it.clone())
    }

    /// What its scripts get, if it is an instruction skill and they may run.
    pub fn for_scripts(&self, skill: &Skill) -> Option<Permissions> {
        (skill.kind == SkillKind::Instructions)
            .then(|| self.config.load().for_scripts(&skill.manifest))?
    }

    /// The skill with the arguments and the permissions of its scripts, if they may run.
    pub fn scripted(&self, skill: &Skill) -> Option<Arc<Skill>> {
        skill.with_scripts(self.for_scripts(skill)?)
    }

    /// The skill as it is called on this host.
    pub fn offered(&self, skill: &Arc<Skill>) -> Arc<Skill> {
        self.scripted(skill).unwrap_or_else(|| skill.clone())
    }

    /// Decided for each call, since a link in a mount's path may have changed since the last. In a
    /// rehearsal, which has `vars` of its own, only what is real needs a grant.
    pub fn access(
        &self,
        skill: &Skill,
        catalog: &Catalog,
        rehearsal: Option<&BTreeMap<String, String>>,
    ) -> Result<Access, Failure> {
        let (name, declared) = (skill.owner(), &skill.manifest.permissions);
        let denied = |why: String| Failure::new(ErrorKind::PermissionDenied, why);
        let cannot_run = |why: String| denied(format!("`{name}` cannot run: {why}."));
        let config = self.config.load();
        let here = Here { config: &config, machine: &self.machine, rehearsal };

        let limits = skill.manifest.limits.within(&config.max_limits).map_err(|over| {
            denied(format!(
                "`{name}` asks for more than this host's limits. To allow it, put in \
                 skillhost.yaml:\n\nmax_limits:\n  {}",
                over.join("\n  ")
            ))
        })?;
        if *declared == Permissions::default() && skill.manifest.remote().is_none() {
            return Ok(Access { limits, ..Access::default() });
        }
        let implied = here.implied_grant(declared);
        let written = [name.as_str(), Config::EVERY_SKILL].map(|key| config.grants.get(key));
        let grants: Vec<_> =
            written.into_iter().flatten().map(|it| &it.permissions).chain(&implied).collect();
        let granted = declared.grant(&grants, &here).map_err(|denial| match denial {
            Denial::Missing(missing) => denied(here.suggest_grant(skill, &missing)),
            Denial::Unresolved(why) => cannot_run(why),
        })?;
        for mount in &granted.mounts {
            self.check_mount(mount, catalog).map_err(cannot_run)?;
        }

        let mut environment = Vec::new();
        for variable in &declared.environment {
            let value = here.lookup(variable).map_err(cannot_run)?;
            environment.extend(value.map(|value| (variable.to_string(), value.clone())));
        }
        let (mut secrets, mut pending) = (Vec::new(), Vec::new());
        for (variable, origins) in granted.secrets {
            let secret = Secret::new(&variable, String::new(), origins);
            environment.push((variable.to_string(), secret.placeholder().to_string()));
            let mut login = String::new();
            let source = match config.secrets.get(&variable).unwrap_or(&SecretSource::Environment) {
                _ if rehearsal.is_some() => continue,
                SecretSource::Environment => {
                    secrets.push(secret.with_value(here.secret(&variable).map_err(cannot_run)?));
                    continue;
                }
                SecretSource::File(file) => SecretSource::File(self.machine.base.join(file)),
                source @ SecretSource::OAuth(oauth) => {
                    here.secret(&oauth.client_secret_env)
                        .map_err(cannot_run)?
                        .trim_end_matches(['\r', '\n'])
                        .clone_into(&mut login);
                    source.clone()
                }
                SecretSource::Caller => SecretSource::Caller,
            };
            pending.push(Pending { secret, source, login });
        }
        let endpoint = skill
            .manifest
            .remote()
            .map(|remote| here.endpoint(remote, declared, &environment, &granted.network));
        Ok(Access {
            limits,
            pending,
            endpoint: endpoint.transpose().map_err(cannot_run)?,
            network: granted.network.public_if(skill.keeps_to_public()),
            mounts: granted.mounts,
            environment,
            secrets,
            state: declared.state,
        })
    }

    fn check_mount(&self, mount: &Mount, catalog: &Catalog) -> Result<(), String> {
        let overlaps = |path: &&PathBuf| {
            let path = real_path(path);
            path.starts_with(&mount.host) || mount.host.starts_with(&path)
        };
        let folder = mount.host.display();
        // Through `/proc`, a guest would read the host's environment and memory.
        if mount.host.starts_with("/proc") {
            return Err(format!("the folder {folder} is the host's own, and is never mounted"));
        }
        let config = self.config.load();
        let files = config.secrets.values().filter_map(|source| match source {
            SecretSource::File(file) => Some(self.machine.base.join(file)),
            _ => None,
        });
        if let Some(path) = self.machine.private().chain(&Vec::from_iter(files)).find(overlaps) {
            let path = path.display();
            return Err(format!("the folder {folder} overlaps {path}, which no skill may see"));
        }
        let mut guarded = self.machine.guarded.iter().chain(&catalog.linked);
        if mount.writable
            && let Some(path) = guarded.find(overlaps)
        {
            let path = path.display();
            return Err(format!("the folder {folder} overlaps {path}, which no skill may change"));
        }
        Ok(())
    }
}

impl Access {
    pub fn check_state(
        &self,
        scope: Scope,
        op: &StateOp,
        identity: &Identity,
    ) -> Result<(), Refusal> {
        if !self.state {
            let message = "the manifest does not declare `permissions.state`";
            return Err(Refusal::new(RefusalKind::PermissionDenied, message));
        }
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        let (key, value) = match op {
            StateOp::Get { key } | StateOp::Delete { key } => (key.len(), 0),
            StateOp::Set { key, value } => (key.len(), value.len()),
            StateOp::Swap { key, old, new } => (key.len(), length(old).max(length(new))),
            StateOp::Keys { prefix, after } => (prefix.len().max(length(after)), 0),
        };
        if key > MAX_STATE_KEY_BYTES || value > MAX_STATE_VALUE_BYTES {
            let message = "a key may have at most 1KiB, and a value at most 1MiB";
            return Err(Refusal::new(RefusalKind::TooLarge, message));
        }
        if scope == Scope::User && identity.user.is_none() {
            return Err(Refusal::new(RefusalKind::NoUser, "this call names no user"));
        }
        Ok(())
    }
}

struct Here<'a> {
    config: &'a Config,
    machine: &'a Machine,
    rehearsal: Option<&'a BTreeMap<String, String>>,
}

impl Here<'_> {
    fn lookup(&self, name: &str) -> Result<Option<&String>, String> {
        if let Some(value) = self.rehearsal.and_then(|vars| vars.get(name)) {
            return Ok(Some(value));
        }
        if self.config.is_confidential(name) {
            return Err(format!("{name} holds a secret or a token, which no skill may read"));
        }
        Ok(self.config.vars.get(name).or_else(|| self.machine.environment.get(name)))
    }

    /// The host's environment is open to it only as far as the grants have seen.
    fn endpoint(
        &self,
        remote: &Remote,
        declared: &Permissions,
        environment: &[(String, String)],
        network: &Network,
    ) -> Result<Endpoint, String> {
        let endpoint = remote.resolve(|name| {
            let is_in_network = declared
                .network
                .origins
                .iter()
                .any(|it| it.to_string().contains(&format!("${{{name}}}")));
            let is_written = self
                .rehearsal
                .into_iter()
                .chain([&self.config.vars])
                .any(|vars| vars.contains_key(&**name));
            match environment.iter().find(|it| it.0 == **name) {
                Some((_, value)) => Ok(value.clone()),
                None if is_in_network || is_written || declared.environment.contains(name) => {
                    self.variable(name)
                }
                None => Err(format!(
                    "its handler has {name}, which is not under `vars` and not in its `permissions`"
                )),
            }
        })?;
        let url = url::Url::parse(&endpoint.url)
            .map_err(|error| format!("its handler's URL is faulty ({error})"))?;
        match network.reach(&url) {
            Some(_) => Ok(endpoint),
            None => Err(format!(
                "{} is not in its `permissions.network`",
                url.origin().ascii_serialization()
            )),
        }
    }

    fn secret(&self, name: &str) -> Result<String, String> {
        let value = self.machine.environment.get(name).filter(|value| !value.is_empty());
        value.cloned().ok_or_else(|| format!("set the secret {name} in the host's environment"))
    }

    fn suggest_grant(&self, skill: &Skill, missing: &Permissions) -> String {
        let (name, grants) = (skill.owner(), &self.config.grants);
        let existing = grants.get(name.as_str());
        let how = match existing {
            _ if grants.is_empty() => "add to skillhost.yaml:\n\ngrants:",
            None => "add under `grants` in skillhost.yaml:\n",
            Some(_) => "replace its entry under `grants` in skillhost.yaml with:\n",
        };
        let existing = existing.cloned().unwrap_or_default();
        let mut lines = existing.permissions.widened_yaml(missing);
        lines.extend(existing.scripts.then(|| "scripts: true".to_owned()));
        format!(
            "`{name}` declares permissions that it is not granted. To grant them, {how}\n  {name}:\n    {}",
            lines.join("\n    ")
        )
    }

    /// What a skill has without the operator writing it down.
    fn implied_grant(&self, declared: &Permissions) -> Option<Permissions> {
        match (self.rehearsal, self.machine.trust) {
            (None, false) => None,
            (None, true) => Some(Permissions { secrets: Vec::new(), ..declared.clone() }),
            (Some(_), true) => Some(declared.clone()),
            (Some(vars), false) => {
                let mut grant = Permissions { filesystem: Vec::new(), ..declared.clone() };
                grant.environment.retain(|name| vars.contains_key(&**name));
                Some(grant)
            }
        }
    }
}

impl Surroundings for Here<'_> {
    fn variable(&self, name: &Variable) -> Result<String, String> {
        let unset = || format!("set {name} under `vars` in skillhost.yaml, or in the environment");
        self.lookup(name)?.filter(|value| !value.is_empty()).cloned().ok_or_else(unset)
    }

    fn locate(&self, path: &str) -> PathBuf {
        real_path(&self.machine.base.join(path))
    }
}

/// Like `canonicalize`, but also for an absolute path whose end does not exist yet.
fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        let mut real = path.parent().map(real_path).unwrap_or_default();
        match path.components().next_back() {
            Some(Component::ParentDir) => drop(real.pop()),
            last => real.extend(last),
        }
        // `absent/../link` has only now become a path that exists.
        real.canonicalize().unwrap_or(real)
    })
}
