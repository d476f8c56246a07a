//! Says whose fault it was: a plain sentence for the model, and the detail for the journal.

use std::time::Duration;

use wasmtime::component::ResourceTableError;
use wasmtime::{GcHeapOutOfMemory, PoolConcurrencyLimitError, Trap, WasmBacktrace};

use super::unavailable;
use crate::call::{ErrorKind, Failure};
use crate::manifest::Limits;
use crate::text::truncate;
use crate::units::{Size, Span};

/// Streams, pollables, headers and the like. A busy guest holds a few dozen.
pub(super) const MAX_HANDLES: usize = 2048;
/// Descriptors are the whole process's, and there are often only 1,024.
pub(super) const MAX_OPEN: usize = 64;
/// Twice a call's default memory: more than a tool saves, less than fills a disk.
pub(super) const MAX_WRITTEN_BYTES: u64 = 256 << 20;
/// In a script's own folders, which the host has to list and to remove.
pub(super) const MAX_CREATED_FILES: usize = 10_000;
/// Fewer, since removing them takes a descriptor for each level.
pub(super) const MAX_CREATED_FOLDERS: usize = 1_000;
/// A long paragraph for the user, and a deep traceback for the author.
const MAX_MESSAGE_BYTES: usize = 8 << 10;
const MAX_DETAIL_BYTES: usize = 16 << 10;

/// The trap that a limit raises. A refusal that the guest could see would surface as whatever
/// its language does when out of memory, which looks like any other crash.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a limit was exceeded")]
pub(super) enum Exceeded {
    Memory,
    Stack,
    Output,
    Handles,
    OpenFiles,
    Disk,
    Created,
    Transfer,
}

impl Exceeded {
    pub fn failure(self, limits: &Limits) -> Failure {
        let what = match self {
            Self::Memory => format!("needed more than its {} of memory", Size(limits.memory)),
            Self::Stack => "ran out of stack".to_owned(),
            Self::Output => format!("gave more than its {} of output", Size(limits.output)),
            Self::Handles => format!("held more than {} handles", MAX_HANDLES),
            Self::OpenFiles => format!("held more than {} open files", MAX_OPEN),
            Self::Disk => format!("wrote more than {} to files", Size(MAX_WRITTEN_BYTES)),
            Self::Created => format!(
                "made too many files or folders (the limits are {MAX_CREATED_FILES} and {MAX_CREATED_FOLDERS})"
            ),
            Self::Transfer => "handed the host too much at once".to_owned(),
        };
        Failure::new(ErrorKind::ResourceLimit, format!("The skill {what}, and was stopped."))
    }

    fn find(error: &wasmtime::Error) -> Option<Self> {
        if let Some(exceeded) = error.downcast_ref::<Self>() {
            return Some(*exceeded);
        }
        if let Some(trap) = error.downcast_ref::<Trap>() {
            return match trap {
                Trap::StackOverflow => Some(Self::Stack),
                Trap::AllocationTooLarge => Some(Self::Memory),
                _ => None,
            };
        }
        // The collector passes over the limiter's refusal, and fails only if collecting does not help.
        if error.is::<GcHeapOutOfMemory<()>>() {
            return Some(Self::Memory);
        }
        if let Some(ResourceTableError::Full) = error.downcast_ref() {
            return Some(Self::Handles);
        }
        // wasmtime has no public type for these.
        let cause = error.root_cause().to_string();
        [
            ("store handle limit exceeded", Self::Handles),
            ("fuel allocated for hostcalls", Self::Transfer),
            ("requested len", Self::Transfer),
            ("resource limit exceeded", Self::Memory),
        ]
        .into_iter()
        .find_map(|(text, exceeded)| cause.contains(text).then_some(exceeded))
    }
}

pub(super) fn of_guest(error: &wasmtime::Error, limits: &Limits) -> Failure {
    let mut detail = error.root_cause().to_string();
    if let Some(backtrace) = error.downcast_ref::<WasmBacktrace>() {
        detail = format!("{detail}\n{backtrace}");
    }
    match Exceeded::find(error) {
        Some(limit) => limit.failure(limits).with_detail(truncate(&detail, MAX_DETAIL_BYTES)),
        None => crashed(&detail),
    }
}

/// Instantiating runs the guest's own code too, but may also fail for want of the host's memory.
pub(super) fn of_start(error: &wasmtime::Error, limits: &Limits) -> Failure {
    if error.is::<PoolConcurrencyLimitError>() {
        let message = "The host is running all the calls that it has room for. Try again shortly.";
        Failure::new(ErrorKind::Busy, message).with_detail(format!("{error:#}"))
    } else if error.is::<Trap>() || error.is::<WasmBacktrace>() || Exceeded::find(error).is_some() {
        of_guest(error, limits)
    } else {
        unavailable(error)
    }
}

pub(super) fn timeout(limit: Duration) -> Failure {
    // What is left of a parent's deadline has nanoseconds that nobody needs.
    let limit = Span(Duration::from_millis(limit.as_millis() as u64));
    Failure::new(ErrorKind::Timeout, format!("The skill did not finish within {limit}."))
}

pub(super) fn crashed(detail: &str) -> Failure {
    Failure::new(ErrorKind::Crashed, "The skill failed with an internal error.")
        .with_detail(truncate(detail, MAX_DETAIL_BYTES))
}

pub(super) fn skill_error(message: &str) -> Failure {
    Failure::new(ErrorKind::SkillError, truncate(message, MAX_MESSAGE_BYTES))
}
