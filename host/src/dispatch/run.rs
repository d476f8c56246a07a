//! The last step of a call: it gives the guest its world, and runs it while its locks hold.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Dispatcher;
use super::account::{Account, End};
use super::chain::Chain;
use super::lineage::{Lineage, Resumption};
use super::live::Live;
use super::request::Request;
use super::resume::Resume;
use super::steps::{Prepared, Scene};
use super::trail::Trail;
use crate::admission::Pass;
use crate::arguments::Schema;
use crate::bundle::Digest;
use crate::call::{Blame, ErrorKind, Failure, Stage};
use crate::catalog::Skill;
use crate::keys::KeyId;
use crate::locks::Held;
use crate::scripts;
use crate::services::{Identity, Services};

impl Dispatcher {
    pub(super) async fn run(
        self: &Arc<Self>,
        account: &mut Account<'_>,
        skill: &Arc<Skill>,
        mut prepared: Prepared,
        resumption: Option<Resumption>,
        pass: &Pass,
    ) -> End {
        let request = &account.request;
        let limits = &mut prepared.access.limits;
        limits.timeout = request.within_deadline(limits.timeout);
        let started = Instant::now();
        let deadline = started + limits.timeout;
        let chain = match &request.parent {
            Some(parent) => parent.lineage.role.chain.then(skill, parent.request.max_depth),
            None => Chain::root(skill, request.call.actor),
        };
        let is_remote = prepared.access.endpoint.is_some();
        let has_mounts = !prepared.access.mounts.is_empty();
        let cast = prepared.cast(identity_told(request, resumption.as_ref()), chain);
        let [running, done] = cast.stages();

        account.row.masks.mark(account.arguments());
        let lineage = Arc::new(Lineage {
            role: cast.role.clone(),
            identity: request.identity.clone(),
            token: request.call.token.clone(),
            standing: pass.standing,
            secrets: request.call.secrets.clone(),
            key: is_remote
                .then(|| KeyId::of(&request.call, request.user()))
                .flatten()
                .map(|id| Digest::of_parts([&b"remote"[..], &id.key.0])),
            traceparent: request
                .traceparent()
                .or_else(|| is_remote.then(|| request.own_traceparent())?),
            since: request.since,
            started,
            deadline,
            masks: account.row.masks.for_children(),
            seed: OnceLock::new(),
            trail: Mutex::new(trail(skill, pass.held.clone(), resumption.is_some(), is_remote)),
        });
        (account.row.stage, account.stake.lineage) = (Some(running), Some(lineage.clone()));

        let progress = request.call.progress.clone();
        let live = Live { dispatcher: self.clone(), lineage, progress };
        let halted = resumption.as_ref().map(|_| CancellationToken::new());
        let world: Arc<dyn Services> = match resumption.zip(halted.clone()) {
            Some((resumption, halted)) => Arc::new(Resume::new(live, resumption, halted)),
            None => Arc::new(live),
        };
        let (arguments, raw_arguments) =
            (account.arguments(), request.call.raw_arguments.as_deref());
        let scene = Scene { arguments, raw_arguments, world, vet: None, held: &pass.held };
        let key = account.stake.key.as_ref().map(|key| &key.held);
        let result: Result<Value, Failure> = tokio::select! {
            biased;
            result = self.perform(cast, scene) => result,
            () = pass.held.lost() => Err(lock_lost()),
            () = when(key.map(Held::lost)) => Err(lock_lost()),
            // The trail says why.
            () = when(halted.as_ref().map(CancellationToken::cancelled)) => Ok(Value::Null),
        };
        // The sandbox did not start, as it will not without a folder that the version mounts.
        let lacks_a_mount =
            has_mounts && result.as_ref().is_err_and(|it| it.kind == ErrorKind::Unavailable);
        let mut end = account.ran(result);
        let exited_badly =
            skill.runs_scripts() && end.ending.result.as_ref().is_ok_and(scripts::has_failed);
        if lacks_a_mount || exited_badly {
            end.ending.blame = Blame::Refusal;
        }
        if let Ok(result) = &end.ending.result {
            let content = skill.is_content(result);
            (account.row.stage, account.row.content) = (Some(done), content);
            account.row.verified = content || done == Stage::Completed && skill.returns().is_some();
        }
        end
    }
}

fn identity_told(request: &Request<'_>, resumption: Option<&Resumption>) -> Arc<Identity> {
    let Some(Resumption { frame, .. }) = resumption else { return request.identity.clone() };
    let (call_id, trace_id) = (frame.call_id.clone(), frame.trace_id.clone());
    Arc::new(Identity { call_id, trace_id, ..Identity::clone(&request.identity) })
}

fn trail(skill: &Skill, held: Held, is_resumed: bool, is_remote: bool) -> Trail {
    let mut trail = Trail::new(held, is_resumed);
    trail.is_remote = is_remote;
    if skill.manifest.permissions.writes_files() {
        trail.recorder.skip("it has a writable mount");
    } else if skill.returns().is_some_and(Schema::is_sensitive) {
        // Even if it fails, since the recording could make the result again.
        trail.recorder.skip("its result is masked");
    }
    trail
}

async fn when(event: Option<impl Future<Output = ()>>) {
    match event {
        Some(event) => event.await,
        None => std::future::pending().await,
    }
}

fn lock_lost() -> Failure {
    Failure::new(ErrorKind::Cancelled, "The call was stopped, because the host lost its locks.")
}
