//! What a skill's top-level code did to the memory of the runtime that it ran in.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use flate2::bufread::DeflateDecoder;

use crate::units::Size;

pub(super) const WASM_PAGE: usize = 64 << 10;
/// Four times the memory that a call has by default.
pub(super) const MAX_MEMORY_BYTES: usize = 512 << 20;
/// A run's address and length.
pub(super) const RUN_HEADER_BYTES: usize = 8;

pub(super) struct Changes {
    /// The size of the memory afterwards.
    pub pages: u32,
    /// For each run of bytes, its address and length, in four bytes each, and then the run. They
    /// are in order, and within the memory.
    pub encoded: Vec<u8>,
}

impl Changes {
    /// The size of the memory, without unpacking them.
    pub fn memory_of(packed: &[u8]) -> Option<u64> {
        Some(u64::from(u32::from_le_bytes(*packed.first_chunk()?)) * WASM_PAGE as u64)
    }

    pub fn unpack(packed: &[u8]) -> Result<Self> {
        let (pages, deflated) = packed.split_first_chunk().context("it is cut short")?;
        let pages = u32::from_le_bytes(*pages);
        let size = pages as usize * WASM_PAGE;
        ensure!(size <= MAX_MEMORY_BYTES, "it starts with over {}", Size(MAX_MEMORY_BYTES as u64));
        // Between two runs lies more than a header takes.
        let changes = Self { pages, encoded: inflate(deflated, size + RUN_HEADER_BYTES)? };

        let (mut read, mut end) = (0, 0);
        for (address, run) in changes.runs() {
            ensure!(address >= end && !run.is_empty(), "its changes are out of order");
            (read, end) = (read + RUN_HEADER_BYTES + run.len(), address + run.len());
        }
        ensure!(read == changes.encoded.len() && end <= size, "its changes are damaged");
        Ok(changes)
    }

    pub fn runs(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let mut rest = &self.encoded[..];
        std::iter::from_fn(move || {
            let (address, after) = rest.split_first_chunk()?;
            let (length, after) = after.split_first_chunk()?;
            let run;
            (run, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            Some((u32::from_le_bytes(*address) as usize, run))
        })
    }

    /// How much memory becomes an instance's own when they are written to it.
    pub fn dirtied_bytes(&self) -> usize {
        const PAGE: usize = 4 << 10;
        let (mut pages, mut next) = (0, 0);
        for (address, run) in self.runs() {
            let end = (address + run.len()).div_ceil(PAGE);
            pages += end - (address / PAGE).max(next);
            next = end;
        }
        pages * PAGE
    }
}

#[cfg(any(feature = "cli", test))]
impl Changes {
    /// A memory never shrinks, and is zero where it has grown.
    pub fn between(before: &[u8], after: &[u8]) -> Self {
        /// A few objects. Smaller blocks would save little, and make for more runs.
        const BLOCK: usize = 256;
        let before = before.chunks(BLOCK).chain(std::iter::repeat(&[0; BLOCK][..]));
        let differs: Vec<_> = after.chunks(BLOCK).zip(before).map(|(a, b)| a != b).collect();

        let (mut encoded, mut address) = (Vec::new(), 0);
        for blocks in differs.chunk_by(|a, b| a == b) {
            let length = blocks.len() * BLOCK;
            if blocks[0] {
                encoded.extend([address, length].map(|it| (it as u32).to_le_bytes()).concat());
                encoded.extend_from_slice(&after[address..][..length]);
            }
            address += length;
        }
        Self { pages: (after.len() / WASM_PAGE) as u32, encoded }
    }

    pub fn pack(&self) -> Vec<u8> {
        [&self.pages.to_le_bytes()[..], &deflate(&self.encoded)].concat()
    }
}

pub(super) fn inflate(deflated: &[u8], limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    DeflateDecoder::new(deflated).take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limit, "it unpacks to more than {}", Size(limit as u64));
    Ok(bytes)
}

#[cfg(any(feature = "cli", test))]
pub(super) fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut deflated = Vec::new();
    let mut encoder = flate2::bufread::DeflateEncoder::new(bytes, flate2::Compression::new(2));
    encoder.read_to_end(&mut deflated).expect("it reads from memory");
    deflated
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_changes_turn_one_memory_into_the_other(
            writes in prop::collection::vec((0..3 * WASM_PAGE, any::<u8>()), 0..40),
        ) {
            let mut memory = vec![7; 2 * WASM_PAGE];
            let mut after = [&memory[..], &[0; WASM_PAGE]].concat();
            writes.iter().for_each(|&(address, byte)| after[address] = byte);

            let changes = Changes::unpack(&Changes::between(&memory, &after).pack()).unwrap();
            memory.resize(changes.pages as usize * WASM_PAGE, 0);
            for (address, run) in changes.runs() {
                memory[address..][..run.len()].copy_from_slice(run);
            }
            prop_assert!(memory == after);
            prop_assert!(changes.dirtied_bytes() <= writes.len() * 4096);
        }
    }

    #[test]
    fn changes_outside_the_memory_or_cut_short_are_refused() {
        let run = |address: u32, length: u32| [address, length, 0].map(u32::to_le_bytes).concat();
        let check = |pages, encoded| Changes::unpack(&Changes { pages, encoded }.pack()).is_ok();
        assert!(check(1, run(65532, 4)));
        assert!(!check(1, run(65533, 4)));
        assert!(!check(1, run(0, 5)));
        assert!(!check(1, [run(8, 4), run(0, 4)].concat()));
        assert!(!check(u32::MAX, Vec::new()));
    }
}
