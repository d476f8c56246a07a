//! Keeps Go's heap off the preview 1 adapter's memory.
//!
//! The adapter takes its two pages with `memory.grow`, before Go allocates anything. Since 1.24,
//! Go assumes that all memory past the end of its data is its own, and would overwrite them. It
//! reads that end from a table in its data, so moving the end past those pages is enough.

use std::borrow::Cow;

/// Go's linker writes this custom section first.
const BUILD_ID: &[u8] = b"go:buildid";
/// The initial memory reaches at most 1 MiB past the data. The adapter's two pages come next.
const SKIPPED: u64 = (1 << 20) + 2 * (64 << 10);
/// The start and end of `noptrdata`, `data`, `bss`, `noptrbss` and `covctrs`, and then `end`.
const ADDRESSES: usize = 11;
/// No section is aligned to more.
const MAX_PADDING: u64 = 64;

/// Any other module comes back as it is. `None` is a Go module whose table cannot be found.
pub(super) fn make_room(module: &[u8]) -> Option<Cow<'_, [u8]>> {
    if memchr::memmem::find(&module[..module.len().min(32)], BUILD_ID).is_none() {
        return Some(module.into());
    }
    let mut tables = module.windows(8 * ADDRESSES).enumerate().filter(|(_, bytes)| is_table(bytes));
    let (Some((start, table)), None) = (tables.next(), tables.next()) else { return None };
    let end = address(table, ADDRESSES - 1) + SKIPPED;
    let mut module = module.to_vec();
    module[start + 8 * (ADDRESSES - 1)..][..8].copy_from_slice(&end.to_le_bytes());
    Some(module.into())
}

/// Whether these are sections that follow one another, of which only the last may be empty.
fn is_table(bytes: &[u8]) -> bool {
    bytes[4..8] == [0; 4]
        && (1..ADDRESSES).all(|index| {
            let next = address(bytes, index);
            let step = next.checked_sub(address(bytes, index - 1));
            next <= u32::MAX.into()
                && step.is_some_and(|step| match index {
                    2 | 4 | 6 | 8 | 10 => step < MAX_PADDING,
                    9 => true,
                    _ => step > MAX_PADDING,
                })
        })
}

fn address(table: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(table.as_chunks().0[index])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(section: &[u8], end: u64) -> Vec<u8> {
        let sections = [0x18b5a0, 0x1938e0, 0x1938e0, 0x198850, 0x198860, 0x1a6e68, 0x1a6e80];
        let table = sections.into_iter().chain([0x1bc8e0; 3]).chain([end]);
        [b"\0asm\x01\0\0\0", section, &table.flat_map(u64::to_le_bytes).collect::<Vec<_>>()]
            .concat()
    }

    #[test]
    fn only_the_end_of_a_go_module_moves() {
        let (go, other) = (module(BUILD_ID, 0x1bc8e0), module(b"name", 0x1bc8e0));
        assert_eq!(*make_room(&go).unwrap(), module(BUILD_ID, 0x2dc8e0));
        assert_eq!(*make_room(&other).unwrap(), other);
        assert_eq!(make_room(&module(BUILD_ID, 0)), None);
    }
}
