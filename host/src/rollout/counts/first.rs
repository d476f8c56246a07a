//! The first time that a pin does something, and the key under which the store remembers it.

use super::{Counts, Mark};
use crate::bundle::Digest;
use crate::rollout::Arm;

/// Pins share this many slots, and only a slot's first run time is evidence. So a rollout stores
/// no more rows than this for calls that succeed.
pub(super) const SLOTS: u16 = 8_192;

/// Something that is evidence only the first time that a pin does it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct First {
    pub arm: Arm,
    pub percent: u8,
    pub what: What,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum What {
    Failure,
    Mark(Mark),
    RunTime { bucket: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Failure(Digest),
    Mark(Mark, Digest),
    Slot(u16),
}

impl First {
    pub fn key(self, pin: Digest) -> Key {
        // The arm comes from the pin's other end, so a slot favours neither.
        let [.., high, low] = pin.0;
        match self.what {
            What::Failure => Key::Failure(pin),
            What::Mark(mark) => Key::Mark(mark, pin),
            What::RunTime { .. } => Key::Slot(u16::from_be_bytes([high, low]) % SLOTS),
        }
    }

    pub fn counter(self) -> String {
        let (arm, percent) = (self.arm.as_str(), self.percent);
        match self.what {
            What::Failure => format!("{arm}.first_failures.{percent}"),
            What::Mark(mark) => format!("{arm}.first_{}.{percent}", mark.counter()),
            What::RunTime { bucket } => format!("{arm}.first_run_times.{percent}.{bucket}"),
        }
    }

    pub fn count_in(self, counts: &mut Counts) -> &mut u64 {
        let (arm, percent) = (&mut counts.arms[self.arm as usize], self.percent.into());
        match self.what {
            What::Failure => arm.first_failures.entry(percent).or_default(),
            What::Mark(mark) => arm.first_marks[mark as usize].entry(percent).or_default(),
            What::RunTime { bucket } => arm.first_run_times.entry((percent, bucket)).or_default(),
        }
    }
}

impl Key {
    pub fn name(self) -> String {
        match self {
            Self::Failure(pin) => pin.hex(),
            Self::Mark(mark, pin) => format!("{}.{}", mark.counter(), pin.hex()),
            Self::Slot(slot) => format!("slot.{slot}"),
        }
    }
}
