//! A guest that runs as a process does: with stdin, two streams of output and an exit code.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::DeflateEncoder;

use super::archive::Archive;
use super::packed::Mounted;
use crate::permissions::Mount;
use crate::scripts::Capture;

/// What a script gets besides its [`Job`](super::Job).
pub(crate) struct Process {
    pub stdin: Bytes,
    pub folders: Vec<ReadOnly>,
    /// They end with the call, so writing to them is no effect.
    pub private: Vec<Mount>,
}

pub(crate) struct Exited {
    pub code: u8,
    pub stdout: Capture,
    pub stderr: Capture,
}

/// A folder in memory, and the path at which a guest sees it.
#[derive(Clone)]
pub(crate) struct ReadOnly(pub(super) Arc<Mounted>);

impl ReadOnly {
    pub fn of_archive(path: String, bytes: Bytes) -> Self {
        Self(Arc::new(Mounted { path, archive: Archive::new(bytes).into() }))
    }

    pub fn of_files(path: String, files: Vec<(&String, &Bytes)>) -> Self {
        let (mut places, mut packed) = (BTreeMap::new(), Vec::new());
        for (name, bytes) in files {
            let offset = packed.len();
            let mut encoder = DeflateEncoder::new(&mut packed, Compression::none());
            let written = encoder.write_all(bytes).and_then(|()| encoder.finish());
            places.insert(
                name,
                (offset, written.expect("it writes to memory").len() - offset, bytes.len()),
            );
        }
        let index = serde_json::to_vec(&places).expect("it holds only text and numbers");
        let length = (index.len() as u32).to_le_bytes();
        Self::of_archive(path, [&length, &index[..], &packed].concat().into())
    }
}
