//! The store's time, which no process's date can move.
//!
//! It is the machine's uptime plus an offset that the store supplies: Postgres from its own clock,
//! and an embedded store from the date on which it was first opened after the machine started.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use rustix::time::{ClockId, clock_gettime};

use super::sql::micros;

pub(super) const DAY: Duration = Duration::from_secs(86_400);

pub(crate) struct Clock {
    /// In microseconds.
    offset: AtomicI64,
    /// An embedded store cannot tell whether its own time or the machine's date is the wrong one.
    /// So nothing expires until it has by both.
    heeds_date: bool,
}

impl Clock {
    /// Starts from this process's date, until the store says otherwise.
    pub(super) fn new(heeds_date: bool) -> Self {
        Self { offset: AtomicI64::new(offset_of_date()), heeds_date }
    }

    /// To tell which of two things came first, on any hosts of this store.
    pub fn now(&self) -> SystemTime {
        let since = uptime().saturating_add(self.offset.load(Relaxed));
        SystemTime::UNIX_EPOCH + Duration::from_micros(since.try_into().unwrap_or(0))
    }

    /// The time to put on a row that expires.
    pub fn stamp(&self) -> SystemTime {
        if self.heeds_date { self.now().max(SystemTime::now()) } else { self.now() }
    }

    /// A stamp from before this is surely older than `span`.
    pub(super) fn ago(&self, span: Duration) -> SystemTime {
        let now = if self.heeds_date { self.now().min(SystemTime::now()) } else { self.now() };
        now.checked_sub(span).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// Idempotency keys and approvals from before this have expired.
    pub(super) fn a_day_ago(&self) -> SystemTime {
        self.ago(DAY)
    }

    /// Moves the offset no further than it has to, so that a slow reply makes no jump.
    pub(super) fn confine(&self, least: i64, greatest: i64) {
        self.offset.store(self.offset.load(Relaxed).clamp(least, greatest), Relaxed);
    }
}

/// Microseconds since the machine started. On Linux that includes the time that it slept.
pub(super) fn uptime() -> i64 {
    #[cfg(target_os = "linux")]
    let time = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec * 1_000_000 + time.tv_nsec / 1_000
}

pub(super) fn offset_of_date() -> i64 {
    micros(SystemTime::now()) - uptime()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_two_clocks_disagree_a_row_lasts_by_both() {
        const WEEK: i64 = 7 * 86_400_000_000;
        for skew in [-WEEK, WEEK] {
            let clock = Clock::new(true);
            clock.confine(offset_of_date() + skew, offset_of_date() + skew + 1_000_000);
            let by_either = [SystemTime::now(), clock.now()];
            assert!(
                by_either.iter().all(|time| (clock.a_day_ago()..=clock.stamp()).contains(time))
            );
        }
    }
}
