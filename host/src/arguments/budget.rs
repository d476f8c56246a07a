//! A bound on the work of one schema check.
//!
//! Whatever looks at the value spends steps. Once they are used up the value seems empty, so every
//! walk ends soon, and its answer is thrown away. Steps are counted and not timed, so that every
//! host gives the same answer.

use std::cell::Cell;

/// About a millisecond, which an async worker can spare. Nearly every check takes less.
const QUICK_STEPS: u64 = 50_000;
/// Lets a small value meet a `oneOf` of thousands, or a pattern that needs much backtracking.
const BASE_STEPS: u64 = 4_000_000;
/// Lets each part of a large value be looked at by dozens of subschemas, and then be repaired.
const STEPS_PER_BYTE: u64 = 32;
/// A few seconds, and four steps for each byte of the largest result.
const MAX_STEPS: u64 = 64_000_000;
/// Scanning this much text takes about as long as a step.
const BYTES_PER_STEP: u64 = 16;
/// What a costly pattern of `patternProperties` may spend on even the shortest key.
const STEPS_PER_KEY: u64 = 1_000;

thread_local! {
    /// `None` outside a check.
    static LEFT: Cell<Option<u64>> = const { Cell::new(None) };
    static KEY_PATTERNS: Cell<u64> = const { Cell::new(0) };
    static MAY_STEP_ASIDE: Cell<bool> = const { Cell::new(false) };
}

/// Lets a long check on this thread hand the thread's other tasks to another. It is only for our
/// own runtime: in an embedder's `LocalSet`, Tokio would panic.
pub(crate) fn allow_stepping_aside() {
    MAY_STEP_ASIDE.set(true);
}

/// The answer of `check`, unless it takes more steps than a value of `bytes` is allowed.
/// `key_patterns` is how many costly patterns the schema may try on a key.
pub(super) fn run<T>(
    key_patterns: u64,
    bytes: impl FnOnce() -> usize,
    check: impl Fn() -> T,
) -> Option<T> {
    KEY_PATTERNS.set(key_patterns);
    within(QUICK_STEPS, &check).or_else(|| {
        let earned = STEPS_PER_BYTE.saturating_mul(bytes() as u64);
        let in_full = || within(BASE_STEPS.saturating_add(earned).min(MAX_STEPS), &check);
        if MAY_STEP_ASIDE.get() { tokio::task::block_in_place(in_full) } else { in_full() }
    })
}

fn within<T>(steps: u64, check: &impl Fn() -> T) -> Option<T> {
    LEFT.set(Some(steps));
    let answer = check();
    (LEFT.take() != Some(0)).then_some(answer)
}

/// Says whether the work may be done.
pub(super) fn spend(steps: u64) -> bool {
    let left = LEFT.get().map(|left| left.saturating_sub(steps));
    LEFT.set(left);
    left != Some(0)
}

pub(super) fn spend_on_text(text: &str) -> bool {
    spend(1 + text.len() as u64 / BYTES_PER_STEP)
}

/// The validator matches keys itself and cannot be interrupted, so they pay ahead for a bad case.
pub(super) fn spend_on_key(key: &str) -> bool {
    let worst = (key.len() as u64).saturating_pow(2).saturating_add(STEPS_PER_KEY);
    spend_on_text(key) && spend(KEY_PATTERNS.get().saturating_mul(worst))
}
