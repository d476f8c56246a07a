//! A call in the real sandbox against a pretended world, for tests and replays. It takes no lock,
//! needs no approval, and leaves nothing in the store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::Dispatcher;
use super::chain::{Chain, require_allowed};
use super::guard::Vet;
use super::steps::{self, Scene};
use crate::call::{self, Actor, Call, Failure, Outcome, Stage};
use crate::catalog::Skill;
use crate::locks::Held;
use crate::services::{Identity, Services};

pub(crate) struct Rehearsal {
    pub services: Arc<dyn Services>,
    /// They come before the host's own variables, and need no grant.
    pub vars: BTreeMap<String, String>,
    /// What the guest is told, if not a new id.
    pub call_id: Option<String>,
    /// Stops the guest, with that failure.
    pub cut: Option<(CancellationToken, Failure)>,
}

impl Dispatcher {
    /// Policy is asked about `harness`. The call's own actor is only what the guest is told.
    /// Also gives how long the guest ran.
    pub async fn rehearse(
        &self,
        skill: &Arc<Skill>,
        mut call: Call,
        rehearsal: Rehearsal,
    ) -> (Outcome, Option<Duration>) {
        let (started, Rehearsal { services, vars, call_id, cut }) = (Instant::now(), rehearsal);
        let skill = &skill.narrowed(&call.skill);
        let identity =
            Arc::new(Identity::take_from(&mut call, call_id.unwrap_or_else(call::new_id)));
        let (mut stage, mut run_time) = (None, None);
        let skill = &self.grants.offered(skill);
        let mut result = async {
            require_allowed(
                skill.name(),
                self.config.policy.decide(skill.target(), Actor::Harness),
            )?;
            stage = Some(Stage::Selected);

            skill.require(&call.skill)?;
            let bound = steps::bind(skill, &call.arguments)?;
            let arguments = bound.as_ref().map_or(&call.arguments, |bound| &bound.value);
            steps::locks(skill, arguments)?;
            stage = Some(Stage::Bound);

            let skill = skill.acting(arguments);
            let prepared =
                self.prepare(skill, arguments, Some(&vars)).await.map_err(|stop| stop.failure)?;
            // No child really runs, so its rules for `harness` have no say.
            let cast = prepared.cast(identity.clone(), Chain::root(skill, Actor::Skill));
            let [running, done] = cast.stages();
            stage = Some(running);

            let (raw_arguments, vet) = (call.raw_arguments.as_deref(), Some(self.vet()));
            let scene =
                Scene { arguments, raw_arguments, world: services, vet, held: &Held::default() };
            let (since, performance) = (Instant::now(), self.perform(cast, scene));
            let result = match cut {
                Some((cut, failure)) => {
                    cut.run_until_cancelled(performance).await.unwrap_or(Err(failure))
                }
                None => performance.await,
            };
            run_time = Some(since.elapsed());
            result.inspect(|_| stage = Some(done))
        }
        .await;
        let content = result.as_ref().is_ok_and(|result| skill.is_content(result));
        self.redaction.for_caller(&mut result);
        let outcome = Outcome {
            skill: skill.name().to_string(),
            version: Some(skill.version().to_string()),
            call_id: identity.call_id.clone(),
            trace_id: identity.trace_id.clone(),
            verified: content || stage == Some(Stage::Completed) && skill.returns().is_some(),
            content,
            stage,
            duration: started.elapsed(),
            result,
        };
        (outcome, run_time)
    }

    fn vet(&self) -> Vet {
        let (config, routes) = (self.config.clone(), self.rollouts.routes().clone());
        Box::new(move |chain, request| {
            let name = request.name.split('@').next().unwrap_or_default();
            let target = routes.tool(name).serving().map(|skill| &**skill);
            require_allowed(name, chain.decide(&config.policy, name, target, request.max_depth))
        })
    }
}
