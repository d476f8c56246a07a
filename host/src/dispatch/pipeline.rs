//! The steps of a call, in order.
//!
//! A step that most calls skip boxes its work, since a call's future is copied whole on its way in.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Dispatcher;
use super::access::Access;
use super::entry::Entry;
use super::idempotency::Key;
use super::live::Live;
use super::routes::Routes;
use crate::call::{Actor, Call, ErrorKind, Failure, Outcome, Stage, milliseconds};
use crate::catalog::{Skill, SkillKind};
use crate::locks::Held;
use crate::manifest::{Lock, MissingDependency, Name, parse_version};
use crate::sandbox::{Handler, Job};
use crate::text;

impl Dispatcher {
    /// Dropping the future cancels the call, and the journal says so.
    pub fn call(
        self: &Arc<Self>,
        call: Call,
        parent: Option<Parent<'_>>,
    ) -> impl Future<Output = Outcome> {
        self.call_in_turn(call, parent, &[])
    }

    /// Starts once all of `earlier` are cancelled, which is how the calls of a batch say that they
    /// have ended.
    pub(super) async fn call_in_turn(
        self: &Arc<Self>,
        call: Call,
        parent: Option<Parent<'_>>,
        earlier: &[CancellationToken],
    ) -> Outcome {
        let mut entry = Entry::open(self, call, parent);
        for rival in earlier {
            rival.cancelled().await;
        }
        // Even a refusal is a row, so back-pressure comes before anything else.
        let room = if entry.parent.is_none() { self.journal.admit().await } else { Ok(()) };
        let result = match room {
            Ok(()) => self.pipeline(&mut entry).await,
            Err(error) => Err(Failure::store(error)),
        };
        let ticket = entry.ticket.take();
        let outcome = entry.close(result);
        if let Some(ticket) = ticket
            && let Some(failed) = entry.verdict(&outcome)
        {
            self.observe(ticket, failed, outcome.duration).await;
        }
        outcome
    }

    async fn pipeline(self: &Arc<Self>, entry: &mut Entry<'_>) -> Result<Value, Failure> {
        let routes = self.routes.load_full();

        let serving = self.eligible(&routes, entry)?;
        entry.stage = Some(Stage::Eligible);

        let skill = self.select(&routes, serving, entry).await?;
        entry.stage = Some(Stage::Selected);
        let contents = self.contents(&skill).await;
        entry.digest = contents.as_ref().ok().map(|contents| contents.digest);

        entry.bind(&skill, serving)?;
        let locks = locks(&skill, &entry.call.arguments)?;
        entry.stage = Some(Stage::Bound);

        if skill.kind == SkillKind::Draft {
            return Err(not_implemented(&skill));
        }
        let access = self.access(&skill)?;
        let granted = skill.manifest.permissions.lines().into_iter();
        entry.notes.permissions.extend(granted.map(|line| format!("granted {line}")));
        self.require_dependencies(&routes, &skill)?;
        // A call may wait long, and must not keep replaced versions alive meanwhile.
        drop(routes);
        // The key's lock is held from here on, so a duplicate waits and then finds the outcome.
        let key = self.lock_key(entry, &skill, &access).await?;
        if let Some(key) = &key
            && let Some(outcome) = self.earlier_outcome(entry, key).await?
        {
            return outcome;
        }
        let contents = contents?;
        let handler = self.load(&skill, &contents).await?;
        let approval = self.seek_approval(entry, &skill, contents.digest).await?;
        self.throttle.rate(&skill)?;
        let patience = Instant::now() + entry.within_deadline(access.limits.wait);
        let held = self.take_locks(entry, &locks, patience).await?;
        let _slot = self.throttle.slot(&skill, entry.parent.is_none(), patience).await?;
        require_enabled(&self.routes.load(), skill.name())?;
        if skill.manifest.permissions.can_change_things() {
            let durable = self.journal.begin(&entry.begun());
            durable.await.map_err(Failure::store)?;
        }
        self.spend_approval(approval).await?;
        self.claim_key(entry, key.as_ref()).await?;
        entry.stage = Some(Stage::Activated);

        let result = match handler {
            None => self.instruct(&skill, &entry.call, access.limits.output).await,
            Some(handler) => {
                entry.stage = Some(Stage::Executing);
                let result =
                    self.execute(entry, &skill, &handler, access, held, key.as_ref()).await;
                result.and_then(|value| check_result(&skill, value)).inspect(|_| {
                    entry.stage = Some(Stage::Completed);
                    entry.verified = skill.returns().is_some();
                })
            }
        };
        self.settle_key(entry, key, &result).await;
        result
    }

    /// The version that speaks for the name, if this actor may ask for it.
    fn eligible<'r>(
        &self,
        routes: &'r Routes,
        entry: &mut Entry<'_>,
    ) -> Result<&'r Arc<Skill>, Failure> {
        let Some(serving) = routes.serving(entry.name()) else {
            return Err(self.unknown_skill(entry, &routes.skills()));
        };
        entry.mask_by(serving);
        entry.check_labels()?;
        self.admit(entry, serving)?;
        Ok(serving)
    }

    fn admit(&self, entry: &mut Entry<'_>, skill: &Skill) -> Result<(), Failure> {
        let policy = &self.config.policy;
        let decision = match &entry.parent {
            None => policy.decide(skill.target(), entry.call.actor),
            Some(Parent { live, .. }) => {
                policy.decide_nested(&live.skill.manifest, skill.target(), live.chain.first)
            }
        };
        entry.notes.rule = Some(decision.rule.into());
        entry.notes.adapter = Some(decision.adapter.into());
        let denial = match &entry.parent {
            _ if !decision.allowed => Some(decision.rule),
            Some(parent) => parent.live.chain.denial(skill, parent.max_depth),
            // Only a running skill has permissions to be checked against.
            None if entry.call.actor == Actor::Skill => Some("no skill is calling"),
            None if entry.call.actor.is_implicit() && entry.version().is_some() => {
                Some("a model or agent cannot choose a version")
            }
            None => None,
        };
        let Some(rule) = denial else { return Ok(()) };
        entry.notes.rule = Some(rule.into());
        Err(not_eligible(skill.name(), entry.call.actor, rule))
    }

    fn unknown_skill(&self, entry: &Entry<'_>, skills: &[Arc<Skill>]) -> Failure {
        let name = entry.name();
        let declared = entry.parent.as_ref().map(|it| &it.live.skill.manifest.permissions.skills);
        if declared.is_some_and(|declared| declared.iter().any(|it| it.as_str() == name)) {
            return Failure::new(
                ErrorKind::MissingDependency,
                format!("`{name}` is not installed."),
            );
        }
        let usable = skills.iter().filter(|skill| {
            declared.is_none_or(|declared| declared.contains(skill.name()))
                && self.config.policy.decide(skill.target(), entry.call.actor).allowed
        });
        let mut message = format!("There is no skill named `{}`.", text::truncate(name, 64));
        if let Some(nearest) = text::nearest(name, usable.map(|skill| skill.name().as_str())) {
            message += &format!(" Did you mean `{nearest}`?");
        }
        Failure::new(ErrorKind::UnknownSkill, message)
    }

    async fn select(
        &self,
        routes: &Routes,
        serving: &Arc<Skill>,
        entry: &mut Entry<'_>,
    ) -> Result<Arc<Skill>, Failure> {
        let name = serving.name();
        require_enabled(routes, name)?;
        let skill = if let Some(version) = entry.version() {
            let unknown = |message| Failure::new(ErrorKind::UnknownSkill, message);
            let version = parse_version(text::truncate(version, 64)).map_err(unknown)?;
            let found = self.version(name, &version).await.map_err(Failure::store)?;
            let skill =
                found.ok_or_else(|| unknown(format!("`{name}` has no version {version}.")))?;
            entry.mask_by(&skill);
            self.admit(entry, &skill)?;
            skill
        } else if let Some((skill, ticket)) = routes.select(name, entry.pin()) {
            entry.mask_by(&skill);
            entry.notes.arm = Some(ticket.arm().into());
            entry.ticket = Some(ticket);
            skill
        } else {
            serving.clone()
        };
        entry.served_by = Some(skill.version().to_string());
        Ok(skill)
    }

    /// The first skill in `permissions.skills` that is absent.
    pub fn missing_dependency<'s>(&self, routes: &Routes, skill: &'s Skill) -> Option<&'s Name> {
        skill.manifest.permissions.skills.iter().find(|name| routes.serving(name).is_none())
    }

    fn require_dependencies(&self, routes: &Routes, skill: &Skill) -> Result<(), Failure> {
        match (skill.manifest.invocation.missing_dependency, self.missing_dependency(routes, skill))
        {
            (MissingDependency::Stop, Some(missing)) => {
                let message =
                    format!("`{}` needs `{missing}`, which is not installed.", skill.name());
                Err(Failure::new(ErrorKind::MissingDependency, message))
            }
            _ => Ok(()),
        }
    }

    /// The call's own locks together with its ancestors', if there are any.
    async fn take_locks(
        &self,
        entry: &mut Entry<'_>,
        locks: &[Lock],
        patience: Instant,
    ) -> Result<Option<Held>, Failure> {
        let inherited = entry.parent.as_ref().and_then(|parent| parent.live.held());
        if locks.is_empty() {
            return Ok(inherited);
        }
        let since = Instant::now();
        let wait = patience.duration_since(since);
        let held = Box::pin(self.locks.acquire(locks, inherited.as_ref(), wait)).await;
        entry.notes.lock_wait_ms = Some(milliseconds(since.elapsed()));
        held.map(Some)
    }

    async fn execute(
        self: &Arc<Self>,
        entry: &mut Entry<'_>,
        skill: &Arc<Skill>,
        handler: &Handler,
        mut access: Access,
        held: Option<Held>,
        key: Option<&Key>,
    ) -> Result<Value, Failure> {
        let mut limits = access.limits;
        limits.timeout = entry.within_deadline(limits.timeout);
        entry.hurried = limits.timeout < access.limits.timeout;
        let (mounts, environment) =
            (mem::take(&mut access.mounts), mem::take(&mut access.environment));
        let live = Arc::new(Live::new(self, entry, skill, access, held.clone(), limits.timeout));
        entry.live = Some(live.clone());
        let job = Job {
            arguments: entry.call.arguments.to_string(),
            identity: entry.identity.clone(),
            limits,
            mounts,
            environment,
            services: live,
            keep: held.clone().map(|held| Box::new(held) as _),
        };
        tokio::select! {
            biased;
            result = self.sandbox.run(handler, job) => result,
            () = lost(held.as_ref()) => Err(lock_lost()),
            () = lost(key.map(|key| &key.held)) => Err(lock_lost()),
        }
    }
}

/// The running call that makes a nested one, and what it asks of it.
pub(crate) struct Parent<'a> {
    pub(super) live: &'a Live,
    pub(super) reason: Option<String>,
    pub(super) max_depth: Option<u32>,
}

impl Entry<'_> {
    pub fn within_deadline(&self, limit: Duration) -> Duration {
        let left = |parent: &Parent<'_>| parent.live.deadline.duration_since(Instant::now());
        self.parent.as_ref().map_or(limit, |parent| limit.min(left(parent)))
    }
}

pub(super) fn locks(skill: &Skill, arguments: &Value) -> Result<Vec<Lock>, Failure> {
    skill.manifest.resources.iter().map(|resource| resource.lock(arguments)).collect()
}

pub(super) fn check_result(skill: &Skill, result: Value) -> Result<Value, Failure> {
    match skill.returns().map(|schema| schema.check(&result)) {
        Some(Err(detail)) => {
            let message = "The skill's result does not have the shape that it promises.";
            Err(Failure::new(ErrorKind::InvalidOutput, message).with_detail(detail))
        }
        _ => Ok(result),
    }
}

pub(super) fn not_eligible(name: &str, actor: Actor, rule: &str) -> Failure {
    let message = format!("`{name}` is not available to `{actor}` ({rule}).");
    Failure::new(ErrorKind::NotEligible, message)
}

pub(super) fn not_implemented(skill: &Skill) -> Failure {
    let message = format!("`{}` is a draft: it has no handler yet.", skill.name());
    Failure::new(ErrorKind::NotImplemented, message)
}

fn require_enabled(routes: &Routes, name: &str) -> Result<(), Failure> {
    let message = match routes.disabled(name) {
        None => return Ok(()),
        Some("") => format!("`{name}` is disabled."),
        Some(reason) => format!("`{name}` is disabled: {reason}"),
    };
    Err(Failure::new(ErrorKind::Unavailable, message))
}

async fn lost(held: Option<&Held>) {
    match held {
        Some(held) => held.lost().await,
        None => std::future::pending().await,
    }
}

fn lock_lost() -> Failure {
    Failure::new(ErrorKind::Cancelled, "The call was stopped, because the host lost its locks.")
}
