//! Settings for the GNU allocator, whose defaults do not suit a long-lived host.

use rustix::process::{Resource, getrlimit};

/// Must be called before any other thread starts.
pub(super) fn configure() {
    // SAFETY: no other thread is allocating.
    let set = |parameter, value| unsafe { libc::mallopt(parameter, value) };
    // Left to adapt, it would keep twice the largest handler's size in each of its arenas for good.
    set(libc::M_MMAP_THRESHOLD, 1 << 20);
    set(libc::M_TRIM_THRESHOLD, 1 << 20);
    // Each arena reserves 64 MiB of addresses, and there would be eight for each core.
    if getrlimit(Resource::As).current.is_some() {
        set(libc::M_ARENA_MAX, 4);
    }
}
