use crate::text::one_line;

/// Room for a paragraph and a link. Every host reads the document that holds it.
const MAX_NOTE_BYTES: usize = 2_000;

/// Who makes a change, and why. It goes into the skill's history.
///
/// ```
/// # use skillhost::Attribution;
/// let by = Attribution::new("ada").reason("refunds are rounded down");
/// ```
#[derive(Clone, Debug)]
pub struct Attribution {
    /// `None` for the host's own verdicts.
    who: Option<String>,
    pub(crate) reason: Option<String>,
    pub(crate) seen: Option<u64>,
}

impl Attribution {
    /// A change by this person or program.
    pub fn new(who: impl AsRef<str>) -> Self {
        Self { who: Some(one_line(who.as_ref(), MAX_NOTE_BYTES)), reason: None, seen: None }
    }

    /// Sets why the change is made.
    #[must_use]
    pub fn reason(mut self, reason: impl AsRef<str>) -> Self {
        self.reason =
            Some(one_line(reason.as_ref(), MAX_NOTE_BYTES)).filter(|reason| !reason.is_empty());
        self
    }

    /// Sets the [revision](crate::RolloutStatus::revision) that the change was decided on. If the
    /// skill has a later one, the change is refused as a conflict.
    #[must_use]
    pub fn seen(mut self, revision: u64) -> Self {
        self.seen = Some(revision);
        self
    }

    pub(crate) fn automatic(reason: String) -> Self {
        Self { who: None, reason: Some(reason), seen: None }
    }

    pub(crate) fn is_automatic(&self) -> bool {
        self.who.is_none()
    }

    pub(crate) fn who(&self) -> &str {
        self.who.as_deref().unwrap_or("skillhost")
    }

    /// Completes a clause such as "2.0.0 was promoted".
    pub(super) fn sign(&self, clause: &str) -> String {
        let by = self.who.as_ref().map_or("automatically".to_owned(), |who| format!("by {who}"));
        match &self.reason {
            Some(reason) => format!("{clause} {by}: {}.", reason.trim_end_matches('.')),
            None => format!("{clause} {by}."),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_stays_one_line_of_text() {
        let by = Attribution::new("ada").reason(" two\r\nlines\x1b[2J. ");
        assert_eq!(by.sign("It was disabled"), "It was disabled by ada: two lines\\u{1b}[2J.");
    }
}
