//! A call in the real sandbox against a pretended world, for tests and replays. It takes no lock,
//! needs no approval, and leaves nothing in the store.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde_json::Value;

use super::access::Access;
use super::{Dispatcher, entry, live, pipeline};
use crate::call::{self, Actor, Call, Failure, Level, Outcome, Progress, Stage};
use crate::catalog::{Skill, SkillKind};
use crate::sandbox::Job;
use crate::services::{
    Event, HttpRequest, HttpResponse, Identity, Refusal, Scope, Services, SkillRequest, StateOp,
    StateReply,
};

pub(crate) struct Rehearsal {
    pub services: Arc<dyn Services>,
    /// They come before the host's own variables, and need no grant.
    pub vars: BTreeMap<String, String>,
    /// What the guest is told, if not a new id.
    pub call_id: Option<String>,
}

impl Dispatcher {
    /// Policy is asked about `harness`. The call's own actor is only what the guest is told.
    pub async fn rehearse(
        &self,
        skill: &Arc<Skill>,
        mut call: Call,
        rehearsal: Rehearsal,
    ) -> Outcome {
        let started = Instant::now();
        let identity = Arc::new(Identity {
            call_id: rehearsal.call_id.unwrap_or_else(call::new_id),
            trace_id: call.trace_id.take().unwrap_or_else(call::new_id),
            actor: call.actor,
            user: call.user.take(),
            conversation: call.conversation.take(),
        });
        let mut stage = None;
        let mut result = async {
            let decision = self.config.policy.decide(skill.target(), Actor::Harness);
            if !decision.allowed {
                return Err(pipeline::not_eligible(skill.name(), Actor::Harness, decision.rule));
            }
            stage = Some(Stage::Selected);

            call.arguments = skill.parameters().bind(mem::take(&mut call.arguments))?.value;
            pipeline::locks(skill, &call.arguments)?;
            stage = Some(Stage::Bound);

            if skill.kind == SkillKind::Draft {
                return Err(pipeline::not_implemented(skill));
            }
            let mut access = self.access_with(skill, Some(&rehearsal.vars))?;
            let contents = self.contents(skill).await?;
            let handler = self.load(skill, &contents).await?;
            stage = Some(Stage::Activated);
            let Some(handler) = handler else {
                return self.instruct(skill, &call, access.limits.output).await;
            };

            stage = Some(Stage::Executing);
            let job = Job {
                arguments: call.arguments.to_string(),
                identity: identity.clone(),
                limits: access.limits,
                mounts: mem::take(&mut access.mounts),
                environment: mem::take(&mut access.environment),
                keep: None,
                services: Arc::new(Declared {
                    pretended: rehearsal.services,
                    skill: skill.clone(),
                    identity: identity.clone(),
                    access,
                }),
            };
            let result = pipeline::check_result(skill, self.sandbox.run(&handler, job).await?)?;
            stage = Some(Stage::Completed);
            Ok(result)
        }
        .await;
        entry::scrub_result(&self.secrets, &mut result);
        Outcome {
            skill: skill.name().to_string(),
            version: Some(skill.version().to_string()),
            call_id: identity.call_id.clone(),
            trace_id: identity.trace_id.clone(),
            verified: stage == Some(Stage::Completed) && skill.returns().is_some(),
            stage,
            duration: started.elapsed(),
            result,
        }
    }
}

/// Refuses what a live call would be refused, so that a passing test means a sufficient manifest.
struct Declared {
    pretended: Arc<dyn Services>,
    skill: Arc<Skill>,
    identity: Arc<Identity>,
    access: Access,
}

#[async_trait]
impl Services for Declared {
    async fn http(&self, request: HttpRequest) -> Result<HttpResponse, Refusal> {
        if let Err(refusal) = crate::egress::permit(&request, &self.access.network) {
            self.pretended.refused(Event::Http { request, reply: Err(refusal.clone()) });
            return Err(refusal);
        }
        self.pretended.http(request).await
    }

    async fn state(&self, scope: Scope, op: StateOp) -> Result<StateReply, Refusal> {
        if let Err(refusal) = self.access.check_state(scope, &op, &self.identity) {
            self.pretended.refused(Event::State { scope, op, reply: Err(refusal.clone()) });
            return Err(refusal);
        }
        self.pretended.state(scope, op).await
    }

    async fn call_skill(&self, request: SkillRequest) -> Result<Value, Failure> {
        let name = request.name.split('@').next().unwrap_or_default();
        let declared = self.skill.manifest.permissions.skills.iter().any(|it| it.as_str() == name);
        let expected = live::expected_schema(&request).and_then(|expected| match declared {
            true => Ok(expected),
            false => Err(pipeline::not_eligible(name, Actor::Skill, crate::policy::UNDECLARED)),
        });
        let expected = expected.inspect_err(|failure| {
            let (request, reply) = (request.clone(), Err(failure.clone()));
            self.pretended.refused(Event::Skill { request, reply });
        })?;
        live::as_expected(expected.as_ref(), self.pretended.call_skill(request).await?)
    }

    fn log(&self, level: Level, message: String) {
        self.pretended.log(level, message);
    }

    fn progress(&self, progress: Progress) {
        self.pretended.progress(progress);
    }

    fn wall_clock(&self) -> Duration {
        self.pretended.wall_clock()
    }

    fn monotonic_clock(&self) -> u64 {
        self.pretended.monotonic_clock()
    }

    fn seed(&self) -> [u8; 32] {
        self.pretended.seed()
    }
}
