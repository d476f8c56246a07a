//! The steps that a live call and a rehearsal share.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use serde_json::Value;

use super::Dispatcher;
use super::chain::Chain;
use super::guard::{Guarded, Role, Vet};
use crate::arguments::Bound;
use crate::call::{Blame, ErrorKind, Failure, Stage, Stop};
use crate::catalog::{Skill, SkillKind};
use crate::grants::Access;
use crate::handlers::Script;
use crate::locks::Held;
use crate::manifest::Lock;
use crate::permissions::Mount;
use crate::remote::{self, Client};
use crate::sandbox::{Handler, Job, Tool};
use crate::services::{Identity, Services};
use crate::{content, scripts};

/// `None` if the arguments are fit to run as they came.
pub(super) fn bind(skill: &Skill, arguments: &Value) -> Result<Option<Bound>, Failure> {
    let parameters = skill.parameters();
    (!parameters.is_bound(arguments)).then(|| parameters.bind(arguments.clone())).transpose()
}

pub(super) fn locks(skill: &Skill, bound: &Value) -> Result<Vec<Lock>, Failure> {
    skill.manifest.resources.iter().map(|resource| resource.lock(bound)).collect()
}

/// A version that this host can run.
pub(super) struct Prepared {
    pub access: Access,
    work: Work,
}

enum Work {
    Handler(Arc<Handler>),
    Script(Box<Script>),
    Remote,
    Instructions,
}

/// A guest that has its role, and lacks only a world.
pub(super) struct Cast {
    pub role: Arc<Role>,
    work: Work,
    mounts: Vec<Mount>,
    environment: Vec<(String, String)>,
}

impl Prepared {
    pub fn cast(self, identity: Arc<Identity>, chain: Chain) -> Cast {
        let Self { mut access, work } = self;
        let (mounts, environment) =
            (mem::take(&mut access.mounts), mem::take(&mut access.environment));
        Cast { role: Arc::new(Role { identity, chain, access }), work, mounts, environment }
    }
}

impl Cast {
    /// The stage that it is in while it runs, and the one that it reaches if it succeeds.
    pub fn stages(&self) -> [Stage; 2] {
        match self.work {
            Work::Handler(_) | Work::Script(_) | Work::Remote => {
                [Stage::Executing, Stage::Completed]
            }
            Work::Instructions => [Stage::Activated; 2],
        }
    }
}

/// What one run is given, besides its role.
pub(super) struct Scene<'a> {
    pub arguments: &'a Value,
    /// The text after the name in an explicit request.
    pub raw_arguments: Option<&'a str>,
    pub world: Arc<dyn Services>,
    pub vet: Option<Vet>,
    pub held: &'a Held,
}

impl Dispatcher {
    /// A rehearsal has `vars` of its own.
    pub(super) async fn prepare(
        &self,
        skill: &Arc<Skill>,
        arguments: &Value,
        vars: Option<&BTreeMap<String, String>>,
    ) -> Result<Prepared, Stop> {
        if skill.kind == SkillKind::Draft {
            let message = format!("`{}` is a draft: it has no handler yet.", skill.name());
            return Err(Blame::Version.of()(Failure::new(ErrorKind::NotImplemented, message)));
        }
        let access = self.grants.access(skill, &self.rollouts.routes().catalog, vars);
        let access = access.map_err(Blame::Host.of())?;
        let contents = self.handlers.contents(skill).await.map_err(Blame::Version.of())?;
        let work = if access.endpoint.is_some() {
            Work::Remote
        } else if skill.runs_scripts() && scripts::is_asked_for(arguments) {
            let script = Box::pin(self.handlers.script(skill, &contents, arguments)).await?;
            Work::Script(Box::new(script))
        } else {
            let handler = self.handlers.load(skill, &contents).await;
            handler.map_err(Blame::Version.of())?.map_or(Work::Instructions, Work::Handler)
        };
        Ok(Prepared { access, work })
    }

    /// Runs the guest, and checks what it answers.
    pub(super) async fn perform(&self, cast: Cast, scene: Scene<'_>) -> Result<Value, Failure> {
        let Cast { role, work, mounts, environment } = cast;
        let Scene { arguments, raw_arguments, world, vet, held } = scene;
        let (skill, limits) = (&role.chain.skill, role.access.limits);
        let job = || Job {
            tool: Tool { name: skill.name().clone(), is_in_set: skill.is_tool() },
            arguments: arguments.to_string(),
            identity: role.identity.clone(),
            limits,
            mounts,
            environment,
            services: Arc::new(Guarded::new(role.clone(), world, vet)),
            keep: (!held.is_empty()).then(|| Box::new(held.clone()) as _),
        };
        let mut result = match work {
            Work::Handler(handler) => self.handlers.run(&handler, job()).await?,
            Work::Script(script) => Box::pin(self.handlers.run_script(*script, job())).await?,
            Work::Remote => {
                let (remote, endpoint) = skill
                    .manifest
                    .remote()
                    .zip(role.access.endpoint.as_ref())
                    .expect("it was prepared as a remote one");
                let services = job().services;
                Box::pin(remote::call(
                    remote,
                    &skill.manifest,
                    Client::new(endpoint, &services),
                    arguments,
                    limits,
                ))
                .await?
            }
            Work::Instructions => {
                let instructions =
                    self.handlers.instruct(skill, arguments, raw_arguments, limits.output);
                return Box::pin(instructions).await;
            }
        };
        let checked = match skill.is_content(&result) {
            true => content::check(&mut result),
            false => skill.returns().map_or(Ok(()), |schema| schema.check(&result)),
        };
        if let Err(detail) = checked {
            let message = "The skill's result does not have the shape that it promises.";
            return Err(Failure::new(ErrorKind::InvalidOutput, message).with_detail(detail));
        }
        Ok(result)
    }
}
