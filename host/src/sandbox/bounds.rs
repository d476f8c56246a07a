//! Refuses a handler whose parts would take too much memory, before any of them is unpacked.

use bytes::Bytes;

use super::archive::{Archive, MAX_INDEX_BYTES};
use super::changes::Changes;
use super::invalid_handler;
use crate::call::Failure;
use crate::parts::Parts;
use crate::units::Size;

/// Of all its archives. They are read into the host's memory, outside any call's limit.
const MAX_INDEXES_BYTES: usize = 2 * MAX_INDEX_BYTES;

pub(super) fn check<'a>(
    handler: &[u8],
    archives: impl IntoIterator<Item = &'a Bytes>,
    max_memory: u64,
) -> Result<(), Failure> {
    let memory = Parts::read(handler).and_then(|(_, changes)| Changes::memory_of(changes));
    if let Some(memory) = memory.filter(|it| *it > max_memory) {
        let [memory, most] = [memory, max_memory].map(Size);
        return Err(invalid_handler(format!(
            "it starts with {memory} of memory, and `max_limits.memory` is {most}"
        )));
    }
    let indexes = archives.into_iter().map(|it| Archive::new(it.clone()).index_bytes());
    if indexes.sum::<usize>() > MAX_INDEXES_BYTES {
        let most = Size(MAX_INDEXES_BYTES as u64);
        return Err(invalid_handler(format!("the lists of its files take more than {most}")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bundle::Digest;

    fn handler(pages: u32) -> Vec<u8> {
        let parts = Parts { runtime: Digest::of("runtime"), archives: Vec::new() };
        parts.write(&pages.to_le_bytes())
    }

    #[test]
    fn a_handler_starts_within_the_most_that_a_call_may_have() {
        assert!(check(&handler(16), [], 1 << 20).is_ok());
        assert!(
            check(&handler(17), [], 1 << 20).unwrap_err().message.contains("max_limits.memory")
        );
    }

    #[test]
    fn the_indexes_of_a_handler_count_together() {
        let length = (MAX_INDEX_BYTES as u32).to_le_bytes();
        let archive = Bytes::from([&length[..], &vec![b' '; MAX_INDEX_BYTES]].concat());
        let with = |count| check(&handler(1), vec![&archive; count], 1 << 20);
        assert!(with(2).is_ok());
        assert!(with(3).unwrap_err().message.contains("the lists of its files"));
    }
}
