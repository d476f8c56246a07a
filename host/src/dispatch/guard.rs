//! What a guest may do, whichever world answers it.
//!
//! So a test that passes means a manifest that suffices, and a replay is refused what the live
//! call would be.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::chain::Chain;
use crate::arguments::Schema;
use crate::call::{ErrorKind, Failure, Level, Progress};
use crate::egress;
use crate::grants::Access;
use crate::services::{
    Event, HttpRequest, HttpResponse, Identity, Refusal, Scope, Services, SkillRequest, StateOp,
    StateReply, Turn,
};

/// Each nested call is a row in the journal, which one handler should not be able to flood.
const MAX_CHILDREN: usize = 1000;
/// An expected schema is compiled on the host's time, which no timeout interrupts.
const MAX_SCHEMA_BYTES: usize = 16 << 10;

/// One running guest, and what it has been given.
pub(super) struct Role {
    pub identity: Arc<Identity>,
    pub chain: Chain,
    pub access: Access,
}

/// Applies the rules of the chain for a world that makes no real calls. A real one meets them at
/// its own first step, where the refusal becomes its row.
pub(super) type Vet = Box<dyn Fn(&Chain, &SkillRequest) -> Result<(), Failure> + Send + Sync>;

pub(super) struct Guarded {
    role: Arc<Role>,
    world: Arc<dyn Services>,
    vet: Option<Vet>,
    children: AtomicUsize,
}

impl Guarded {
    pub fn new(role: Arc<Role>, world: Arc<dyn Services>, vet: Option<Vet>) -> Self {
        Self { role, world, vet, children: AtomicUsize::new(0) }
    }

    /// Gives the shape that the guest expects.
    fn permit_child(&self, request: &SkillRequest) -> Result<Option<Schema>, Failure> {
        let expected = expected_schema(request)?;
        if self.children.fetch_add(1, Relaxed) >= MAX_CHILDREN {
            let message = format!("One call may make at most {MAX_CHILDREN} others.");
            return Err(Failure::new(ErrorKind::ResourceLimit, message));
        }
        self.vet.as_ref().map_or(Ok(()), |vet| vet(&self.role.chain, request))?;
        Ok(expected)
    }
}

#[async_trait]
impl Services for Guarded {
    async fn http(&self, request: HttpRequest) -> Result<HttpResponse, Refusal> {
        if let Err(refusal) = egress::permit(&request, &self.role.access.network) {
            self.world.refused(Event::Http { request, reply: Err(refusal.clone()) });
            return Err(refusal);
        }
        self.world.http(request).await
    }

    async fn state(&self, scope: Scope, op: StateOp) -> Result<StateReply, Refusal> {
        if let Err(refusal) = self.role.access.check_state(scope, &op, &self.role.identity) {
            self.world.refused(Event::State { scope, op, reply: Err(refusal.clone()) });
            return Err(refusal);
        }
        self.world.state(scope, op).await
    }

    async fn call_skill(&self, mut request: SkillRequest) -> Result<Value, Failure> {
        // A skill may pass on what a model asked for, and every world has to see the same name.
        request.name = crate::call::unqualified(&request.name).to_owned();
        let expected = self.permit_child(&request).inspect_err(|failure| {
            let (request, reply) = (request.clone(), Err(failure.clone()));
            self.world.refused(Event::Skill { request, reply });
        })?;
        let result = self.world.call_skill(request).await?;
        if let Some(Err(fault)) = expected.map(|schema| schema.check(&result)) {
            let message = format!("The result does not fit the expected schema: {fault}");
            return Err(Failure::new(ErrorKind::InvalidOutput, message));
        }
        Ok(result)
    }

    fn refused(&self, event: Event) {
        self.world.refused(event);
    }

    fn turn(&self, under_way: &[&HttpRequest], patience: Option<Duration>) -> Turn {
        self.world.turn(under_way, patience)
    }

    fn waited(&self, patience: Duration) {
        self.world.waited(patience);
    }

    fn changing_files(&self) {
        self.world.changing_files();
    }

    fn log(&self, level: Level, message: String) {
        self.world.log(level, message);
    }

    fn progress(&self, progress: Progress) {
        self.world.progress(progress);
    }

    fn wall_clock(&self) -> Duration {
        self.world.wall_clock()
    }

    fn monotonic_clock(&self) -> u64 {
        self.world.monotonic_clock()
    }

    fn seed(&self) -> [u8; 32] {
        self.world.seed()
    }
}

pub(super) fn expected_schema(request: &SkillRequest) -> Result<Option<Schema>, Failure> {
    let Some(json) = &request.expected_schema else { return Ok(None) };
    let schema = match json.len() {
        ..=MAX_SCHEMA_BYTES => serde_json::from_str(json).map_err(|error| error.to_string()),
        _ => Err("it is larger than 16KiB".to_owned()),
    };
    let schema =
        schema.and_then(|schema| Schema::compile_for_guest(&schema).map_err(|it| it.to_string()));
    schema.map(Some).map_err(|fault| {
        Failure::new(ErrorKind::InvalidArguments, format!("The expected schema is faulty: {fault}"))
    })
}
