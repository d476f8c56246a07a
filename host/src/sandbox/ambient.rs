//! Clocks and randomness. They come from [`Services`], so that a replay can repeat them.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

use super::{Job, Tool};
use crate::bundle::Digest;
use crate::call::{Actor, ErrorKind, Failure, Level, Progress};
use crate::manifest::{Limits, Name};
use crate::services::{
    HttpRequest, HttpResponse, Identity, Refusal, RefusalKind, Scope, Services, SkillRequest,
    StateOp, StateReply,
};

/// In one ask, which cannot be interrupted. This takes a few milliseconds.
const MAX_RANDOM_BYTES: u64 = 1 << 20;
const RESOLUTION: Duration = Duration::from_micros(1);

pub(super) fn lend(services: &Arc<dyn Services>, builder: &mut WasiCtxBuilder) {
    let mut random = StdRng::from_seed(services.seed());
    builder
        .wall_clock(Clock(services.clone()))
        .monotonic_clock(Clock(services.clone()))
        .insecure_random_seed(random.random())
        .insecure_random(StdRng::from_rng(&mut random))
        .secure_random(random)
        .max_random_size(MAX_RANDOM_BYTES);
}

struct Clock(Arc<dyn Services>);

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        RESOLUTION
    }

    fn now(&self) -> Duration {
        self.0.wall_clock()
    }
}

impl HostMonotonicClock for Clock {
    fn resolution(&self) -> u64 {
        RESOLUTION.as_nanos() as u64
    }

    fn now(&self) -> u64 {
        self.0.monotonic_clock()
    }
}

/// The world of an instance that is in no call: it is being built, or asked for its name.
#[derive(Default)]
pub(super) struct Isolated {
    start: Duration,
    /// The clocks advance by being read, so that they repeat, and yet a wait for them ends.
    reads: AtomicU32,
}

impl Isolated {
    #[cfg(feature = "cli")]
    pub fn at(start: Duration) -> Self {
        Self { start, ..Self::default() }
    }

    fn elapsed(&self) -> Duration {
        RESOLUTION * self.reads.fetch_add(1, Relaxed)
    }
}

const NOT_IN_A_CALL: &str = "this is only possible during a call";

#[async_trait]
impl Services for Isolated {
    async fn http(&self, _: HttpRequest) -> Result<HttpResponse, Refusal> {
        Err(Refusal::new(RefusalKind::PermissionDenied, NOT_IN_A_CALL))
    }

    async fn state(&self, _: Scope, _: StateOp) -> Result<StateReply, Refusal> {
        Err(Refusal::new(RefusalKind::PermissionDenied, NOT_IN_A_CALL))
    }

    async fn call_skill(&self, _: SkillRequest) -> Result<Value, Failure> {
        Err(Failure::new(ErrorKind::PermissionDenied, NOT_IN_A_CALL))
    }

    fn log(&self, _: Level, _: String) {}

    fn progress(&self, _: Progress) {}

    fn wall_clock(&self) -> Duration {
        self.start + self.elapsed()
    }

    fn monotonic_clock(&self) -> u64 {
        self.elapsed().as_nanos() as u64
    }

    fn seed(&self) -> [u8; 32] {
        Digest::of(self.start.as_nanos().to_le_bytes()).0
    }
}

impl Job {
    pub(super) fn isolated(world: Isolated, limits: Limits) -> Self {
        let identity = Identity {
            call_id: String::new(),
            trace_id: String::new(),
            actor: Actor::Harness,
            user: None,
            conversation: None,
        };
        Self {
            tool: Tool { name: Name::blank(), is_in_set: false },
            arguments: String::new(),
            identity: Arc::new(identity),
            limits,
            mounts: Vec::new(),
            environment: Vec::new(),
            services: Arc::new(world),
            keep: None,
        }
    }
}
