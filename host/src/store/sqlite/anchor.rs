//! Ties an embedded store's time to the machine's uptime, so that a wrong date erases nothing.

use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use crate::store::clock::{self, Clock};

/// A date that is off by less has merely been corrected, and does no harm.
const TOLERANCE_MICROS: i64 = 60_000_000;
/// A new date is believed once it has lasted as long as a key does.
const PROBATION_MICROS: i64 = 86_400_000_000;

/// All times are in microseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Anchor {
    /// Changes whenever the machine starts.
    boot: String,
    offset: i64,
    /// The uptime since which every process has had another date.
    doubted_since: Option<i64>,
}

impl Anchor {
    /// `dated` is the anchor that this process's own date would make.
    fn meet(self, dated: Self, uptime: i64) -> Self {
        if self.boot != dated.boot {
            dated
        } else if (self.offset - dated.offset).abs() <= TOLERANCE_MICROS {
            Self { doubted_since: None, ..self }
        } else if self.doubted_since.is_some_and(|since| uptime - since > PROBATION_MICROS) {
            dated
        } else {
            Self { doubted_since: self.doubted_since.or(Some(uptime)), ..self }
        }
    }
}

/// Where the system does not name its boots, the date is all there is.
pub(super) fn set(clock: &Clock, db: &Connection) -> rusqlite::Result<()> {
    let offset = clock::offset_of_date();
    let Ok(boot) = std::fs::read_to_string("/proc/sys/kernel/random/boot_id") else {
        clock.confine(offset, offset);
        return Ok(());
    };
    let dated = Anchor { boot: boot.trim().to_owned(), offset, doubted_since: None };
    let find = "SELECT value FROM settings WHERE name = 'clock'";
    let stored: Option<String> = db.query_row(find, [], |row| row.get(0)).optional()?;
    let stored = stored.and_then(|json| serde_json::from_str::<Anchor>(&json).ok());
    let anchor = stored.clone().map_or(dated.clone(), |it| it.meet(dated, clock::uptime()));
    clock.confine(anchor.offset, anchor.offset);
    if stored.as_ref() != Some(&anchor) {
        // A store on a full disk can still be read, and a later process writes this.
        let json = serde_json::json!(anchor).to_string();
        _ = db.execute("REPLACE INTO settings VALUES ('clock', ?1)", [json]);
        // With the time set back, these would pass for later than every new call.
        _ = db.execute("DELETE FROM forgotten WHERE at > ?1", [anchor.offset + clock::uptime()]);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_date_is_believed_after_a_restart_or_once_it_has_lasted() {
        let anchor =
            |boot: &str, offset, doubted_since| Anchor { boot: boot.into(), offset, doubted_since };
        let (far, late) = (TOLERANCE_MICROS + 1, PROBATION_MICROS + 6);
        for (doubted, dated, uptime, expected) in [
            (None, anchor("a", 9, None), 5, anchor("a", 0, None)),
            (None, anchor("a", far, None), 5, anchor("a", 0, Some(5))),
            (Some(5), anchor("a", -far, None), 99, anchor("a", 0, Some(5))),
            (Some(5), anchor("a", 9, None), late, anchor("a", 0, None)),
            (Some(5), anchor("a", far, None), late, anchor("a", far, None)),
            (None, anchor("b", far, None), 5, anchor("b", far, None)),
        ] {
            assert_eq!(anchor("a", 0, doubted).meet(dated, uptime), expected);
        }
    }
}
