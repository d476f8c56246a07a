//! What a live call lends to the calls that it makes.

use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::guard::Role;
use super::trail::Trail;
use crate::admission::Standing;
use crate::bundle::Digest;
use crate::call::Lent;
use crate::keys::Frame;
use crate::redaction::Masks;
use crate::services::{Identity, SkillRequest};

pub(super) struct Lineage {
    pub role: Arc<Role>,
    /// That of its row. A resumed guest is told the first call's ids instead.
    pub identity: Arc<Identity>,
    pub token: Option<String>,
    pub secrets: Lent,
    /// For a remote handler, the key that stands for the call's.
    pub key: Option<Digest>,
    pub standing: Standing,
    pub traceparent: Option<String>,
    /// When the first call of the chain arrived, by the store's clock.
    pub since: SystemTime,
    /// When its guest was started.
    pub started: Instant,
    pub deadline: Instant,
    /// What its children's start as.
    pub masks: Masks,
    pub seed: OnceLock<[u8; 32]>,
    pub trail: Mutex<Trail>,
}

/// The running call that makes a nested one, and what it asks of it.
pub(crate) struct Parent<'a> {
    pub(super) lineage: &'a Lineage,
    pub(super) request: &'a SkillRequest,
    pub(super) resumption: Option<Resumption>,
}

/// A call's part in resuming a pause.
#[derive(Clone)]
pub(super) struct Resumption {
    /// The store's name for the pause.
    pub key: Digest,
    pub frame: Frame,
    below: Vec<Frame>,
}

impl Resumption {
    pub fn new(key: Digest, mut frames: Vec<Frame>) -> Option<Self> {
        (!frames.is_empty()).then(|| Self { key, frame: frames.remove(0), below: frames })
    }

    /// The part of the call that was refused, if that had an effect of its own.
    pub fn child(self) -> Option<Self> {
        Self::new(self.key, self.below)
    }
}
