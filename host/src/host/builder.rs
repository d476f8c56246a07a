//! Reads the files and the environment, and puts a [`Host`] together.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt, fs};

use tokio_util::sync::CancellationToken;

use super::regrant::read_config;
use super::{Host, Inner};
use crate::call::{ApprovalRequest, Approver};
use crate::catalog::{Catalog, Roots};
use crate::config::Config;
use crate::dispatch::{Dispatcher, Parts};
use crate::egress::Outbound;
use crate::error::Error;
use crate::grants::Machine;
use crate::handlers::Premises;
use crate::journal::Keeping;
use crate::problem::Problem;
use crate::sandbox::{Sandbox, Settings};
use crate::store::Retention;
use crate::{catalog, store};

/// Five times the bundle of every public authority.
const MAX_CERTIFICATES_BYTES: u64 = 1 << 20;

/// Sets up a [`Host`]. What is set here comes before what `skillhost.yaml` says.
#[derive(Default)]
#[must_use]
pub struct Builder {
    skills: Vec<PathBuf>,
    config: Option<PathBuf>,
    state: Option<String>,
    cache: Option<PathBuf>,
    environment: HashMap<String, String>,
    trust: bool,
    watch: bool,
    approver: Option<Approver>,
    one_shot: bool,
    compiles_apart: bool,
    tolerates: Tolerance,
}

/// Which faults do not stop the start.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) enum Tolerance {
    #[default]
    Nothing,
    /// For the commands that an operator needs most when something is broken.
    Manifests,
    /// For `check`, which is there to list them.
    Everything,
}

/// The configuration, with its paths made to start from the working folder.
pub(crate) struct Setup {
    pub config: Config,
    pub roots: Roots,
    file: PathBuf,
    problems: Vec<Problem>,
}

impl Builder {
    /// Adds a folder of skills. The first folder that has a name wins it.
    pub fn skills(mut self, folder: impl Into<PathBuf>) -> Self {
        self.skills.push(folder.into());
        self
    }

    /// Reads this file in place of `skillhost.yaml` in the working folder.
    pub fn config(mut self, file: impl Into<PathBuf>) -> Self {
        self.config = Some(file.into());
        self
    }

    /// Sets the store: a folder, or a `postgres://` URL.
    pub fn state(mut self, location: impl Into<String>) -> Self {
        self.state = Some(location.into());
        self
    }

    /// Sets the folder for compiled handlers, which must be private to this user. The default is
    /// `$SKILLHOST_CACHE`, or else `skillhost` in the user's cache folder.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache = Some(folder.into());
        self
    }

    /// Sets a variable, such as a secret, as if it were in the process's environment.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    /// Grants each skill what it declares, secrets apart. This is for development.
    pub fn trust(mut self, trust: bool) -> Self {
        self.trust = trust;
        self
    }

    /// Reloads the skill folders when they change.
    pub fn watch(mut self, watch: bool) -> Self {
        self.watch = watch;
        self
    }

    /// Sets who is asked when a skill has `approval: required`. If the answer is `false`, or
    /// there is nobody to ask, the call fails with an id for [`Host::approve`].
    pub fn approver<F>(self, ask: impl Fn(ApprovalRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        self.approved_by(Approver::new("application", ask))
    }

    pub(crate) fn approved_by(mut self, approver: Approver) -> Self {
        self.approver = Some(approver);
        self
    }

    /// Favours a quick start over quick calls, and does not follow the store.
    pub(crate) fn one_shot(mut self, tolerates: Tolerance) -> Self {
        (self.one_shot, self.tolerates) = (true, tolerates);
        self
    }

    /// For the `skillhost` command alone, which starts a copy of itself for each compilation.
    #[cfg(feature = "cli")]
    pub(crate) fn compile_apart(mut self) -> Self {
        self.compiles_apart = true;
        self
    }

    /// Reads the manifests and opens the store. No handler is read until it is called.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] lists every fault in the configuration, or else in the manifests.
    pub async fn build(self) -> Result<Host, Error> {
        let Setup { config, roots, file: config_file, problems: mut config_problems } =
            self.setup()?;
        if self.tolerates == Tolerance::Nothing {
            crate::router::check(&config.router)?;
        }
        let environment = self.environment();
        let outbound = read_outbound(&config, &environment);
        if config_problems.is_empty() {
            config_problems.extend(problems_of(&outbound, &config_file));
            if self.tolerates == Tolerance::Nothing && !config_problems.is_empty() {
                return Err(Problem::into_error(config_problems));
            }
        }
        let cache = self.cache_folder()?;

        let use_index = self.one_shot && self.tolerates < Tolerance::Everything;
        let catalog = Catalog::load(&roots, use_index.then_some(&*cache));
        if self.tolerates == Tolerance::Nothing && catalog.errors().next().is_some() {
            return Err(Problem::into_error(catalog.errors().cloned()));
        }
        if !self.one_shot {
            catalog.problems.iter().for_each(|problem| tracing::warn!("{problem}"));
        }

        let file = absolute(&config_file)?;
        let mut machine = Machine {
            base: file.parent().unwrap_or(&file).to_owned(),
            environment,
            trust: self.trust,
            cache: cache.clone(),
            store: (!is_url(&config.state)).then(|| absolute(config.state.as_ref())).transpose()?,
            guarded: roots.paths.iter().map(|root| absolute(root)).collect::<Result<_, _>>()?,
        };
        let keeping = Keeping {
            wanted: Retention {
                keep: config.journal.keep.0,
                by: file.display().to_string(),
                configured: config.journal.keep.0,
            },
            is_written: file.exists(),
            is_meant: !self.one_shot || config.journal.keep != Config::default().journal.keep,
        };
        machine.guarded.push(file.clone());
        for certificates in &config.outbound.root_certificates {
            machine.guarded.push(absolute(certificates)?);
        }
        let mut environment = machine.environment.clone();
        environment.retain(|name, _| !config.is_confidential(name));
        let command = env::current_exe().ok().filter(|_| self.compiles_apart);
        let command = command.unwrap_or_else(|| "skillhost".into());
        let premises = Premises { cache: cache.clone(), command, environment };
        let stopping = CancellationToken::new();
        let settings = Settings {
            cache,
            pooling: !self.one_shot,
            compiles_apart: self.compiles_apart,
            max_memory: config.max_limits.memory.0,
        };
        let dispatcher = Arc::new(Dispatcher::new(Parts {
            store: store::open(&config.state).await?,
            sandbox: Sandbox::new(settings),
            outbound: Arc::new(outbound),
            approver: self.approver,
            one_shot: self.one_shot,
            stopping: stopping.clone(),
            premises,
            keeping,
            config,
            machine,
            catalog,
        }));
        dispatcher.rollouts.refresh().await?;

        let host = Host {
            inner: Arc::new(Inner {
                dispatcher,
                stopping,
                roots,
                config_file,
                config_problems,
                routers: Default::default(),
            }),
        };
        if !self.one_shot {
            host.inner.dispatcher.rollouts.follow();
            if file.exists() {
                super::regrant::start(&host, file);
            }
        }
        if self.watch {
            super::watch::start(&host)?;
        }
        Ok(host)
    }

    /// The way out, for a command that needs no host.
    #[cfg(feature = "oci")]
    pub(crate) fn outbound(&self) -> Result<Outbound, Error> {
        let Setup { config, file, .. } = self.setup()?;
        let outbound = read_outbound(&config, &self.environment());
        match problems_of(&outbound, &file) {
            problems if problems.is_empty() => Ok(outbound),
            problems => Err(Problem::into_error(problems)),
        }
    }

    pub(crate) fn cache_folder(&self) -> Result<PathBuf, Error> {
        let environment = self.environment();
        let chosen =
            self.cache.clone().or_else(|| environment.get("SKILLHOST_CACHE").map(Into::into));
        let cache =
            chosen.or_else(|| Some(dirs::cache_dir()?.join("skillhost"))).ok_or_else(|| {
                Error::Invalid(
                    "there is no home folder; set SKILLHOST_CACHE to a folder".to_owned(),
                )
            })?;
        absolute(&cache)
    }

    /// A sandbox alone, for a build. It shares compiled code with the hosts on this machine.
    #[cfg(feature = "cli")]
    pub(crate) fn sandbox(&self) -> Result<Sandbox, Error> {
        Ok(Sandbox::new(Settings {
            cache: self.cache_folder()?,
            pooling: false,
            compiles_apart: self.compiles_apart,
            max_memory: Config::default().max_limits.memory.0,
        }))
    }

    fn environment(&self) -> HashMap<String, String> {
        let inherited = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        inherited.chain(self.environment.clone()).collect()
    }

    /// Reads the configuration, and nothing else.
    pub(crate) fn setup(&self) -> Result<Setup, Error> {
        let found = self.config.clone().or_else(find_config);
        let (mut config, problems) = found.as_deref().map(read_config).unwrap_or_default();
        if !problems.is_empty() && self.tolerates < Tolerance::Everything {
            return Err(Problem::into_error(problems));
        }
        let file = found.unwrap_or_else(|| Config::FILE.into());
        let base = file.parent().unwrap_or(&file);
        // Short paths read better in a command's messages, but a program may change its folder.
        let anchor = |path: PathBuf| if self.one_shot { Ok(path) } else { absolute(&path) };

        let implied = self.skills.is_empty() && config.skills == Config::default().skills;
        let paths = match &self.skills[..] {
            [] => config.skills.iter().map(|root| base.join(root)).collect(),
            given => given.to_vec(),
        };
        let paths = paths.into_iter().map(anchor).collect::<Result<_, _>>()?;

        for certificates in &mut config.outbound.root_certificates {
            *certificates = base.join(&*certificates);
        }

        let (state, base) =
            self.state.as_ref().map_or((&config.state, base), |it| (it, Path::new("")));
        config.state = match is_url(state) {
            true => state.clone(),
            false => anchor(base.join(state))?.into_os_string().into_string().map_err(|path| {
                Error::Invalid(format!("the store's path, {}, is not UTF-8", path.display()))
            })?,
        };
        Ok(Setup { config, roots: Roots { paths, implied }, file, problems })
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("skills", &self.skills).finish_non_exhaustive()
    }
}

/// Passing over a `Skillhost.yml` would silently drop its policy.
fn find_config() -> Option<PathBuf> {
    if Path::new(Config::FILE).symlink_metadata().is_ok() {
        return Some(Config::FILE.into());
    }
    let names = fs::read_dir(".").ok()?.flatten().map(|entry| entry.file_name());
    let spellings = [Config::FILE, "skillhost.yml"];
    names
        .filter(|name| spellings.iter().any(|it| name.eq_ignore_ascii_case(it)))
        .min()
        .map(PathBuf::from)
}

fn read_outbound(config: &Config, environment: &HashMap<String, String>) -> Outbound {
    let read = |file: &Path| catalog::read_file(file, MAX_CERTIFICATES_BYTES);
    Outbound::new(&config.outbound, environment, read)
}

fn problems_of(outbound: &Outbound, config_file: &Path) -> Vec<Problem> {
    outbound.faults.iter().map(|fault| Problem::error(config_file, None, fault.clone())).collect()
}

fn is_url(state: &str) -> bool {
    state.contains("://")
}

pub(super) fn absolute(path: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(path).map_err(|error| {
        Error::Invalid(format!("cannot use the path `{}`: {error}", path.display()))
    })
}
