//! Pairs a search with the successful call that follows it, as an example for the router.
//!
//! Invariant: a search waits in memory, and is stored only once a call has shown what is sensitive
//! in it.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::Dispatcher;
use crate::redaction::Masks;
use crate::store::{OnBehalf, Record, Writes};

/// Time for a question back or an approval. A later call is likely about something else.
const PATIENCE: Duration = Duration::from_secs(15 * 60);
/// A few sentences. A longer text is a pasted document, and a part of one could not be masked.
const MAX_BYTES: usize = 2 << 10;
/// With [`MAX_SEARCHES`] of the longest texts each, these take 64 MiB.
const MAX_CONVERSATIONS: usize = 4096;
/// More than a model makes for one message.
const MAX_SEARCHES: usize = 8;

pub(crate) struct Search<'a> {
    pub searcher: Searcher<'a>,
    pub text: &'a str,
    /// The candidates, best first.
    pub found: Vec<String>,
    pub since: SystemTime,
}

#[derive(Clone, Copy)]
pub(crate) struct Searcher<'a> {
    pub token: Option<&'a str>,
    /// None only where the process has one client, whose calls name none either.
    pub conversation: Option<&'a str>,
    pub user: Option<&'a str>,
}

/// The recent searches, oldest first, by token and conversation.
#[derive(Default)]
pub(super) struct Searches(Mutex<HashMap<[Option<String>; 2], Vec<Recent>>>);

struct Recent {
    text: String,
    user: Option<String>,
    found: Vec<String>,
    /// Its best candidate takes sensitive values, which a call to another skill would not mark.
    is_delicate: bool,
    since: SystemTime,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Waiting,
    /// A call went to another search, of which this may be an earlier wording.
    PassedOver,
    /// Under this call's id.
    Stored(String),
}

impl Dispatcher {
    pub fn note_search(&self, Search { searcher, text, found, since }: Search<'_>) {
        let Searcher { token, conversation, user } = searcher;
        let size =
            text.len() + [conversation, user].into_iter().flatten().map(str::len).sum::<usize>();
        if text.trim().is_empty() || size > MAX_BYTES {
            return;
        }
        let routes = self.rollouts.routes();
        let best = found.first().and_then(|name| routes.tool(name).serving().cloned());
        let is_delicate = best.is_some_and(|best| {
            let below = routes.reachable_from(&best);
            best.parameters().is_sensitive()
                || below.iter().any(|it| it.parameters().is_sensitive())
        });
        let (text, user) = (text.trim().to_owned(), user.map(str::to_owned));
        let search = Recent { text, user, found, is_delicate, since, state: State::Waiting };

        let mut all = self.searches.0.lock();
        let latest = |searches: &[Recent]| searches.last().map(|it| it.since);
        all.retain(|_, searches| latest(searches).is_some_and(|it| it + PATIENCE > since));
        if all.len() >= MAX_CONVERSATIONS {
            let oldest = all.values().map(|it| latest(it)).min().flatten();
            all.retain(|_, searches| latest(searches) != oldest);
        }
        let searches =
            all.entry([token, conversation].map(|it| it.map(str::to_owned))).or_default();
        if searches.len() == MAX_SEARCHES {
            searches.remove(0);
        }
        searches.push(search);
    }

    /// For each call that has ended and is on its way to the journal, however it went.
    pub(super) fn capture(&self, call: &Record, masks: &Masks) {
        if !self.config.router.capture || call.parent_call_id.is_some() {
            return;
        }
        // Held until the writes are queued, so that a removal cannot overtake what it removes.
        let mut all = self.searches.0.lock();
        let Some(searches) = all.get_mut(&[call.token.clone(), call.conversation.clone()]) else {
            return;
        };
        let mut changes = None::<Writes>;
        let has_succeeded = matches!(call.result, Some(Ok(_)));
        let mask = |text: &str| self.redaction.for_example(masks, text, has_succeeded);
        searches.retain_mut(|search| match (mask(&search.text), &search.state) {
            (Some(masked), _) if masked == search.text => true,
            (_, State::Stored(call_id)) => {
                changes.get_or_insert_default().drop_capture(call_id);
                false
            }
            (masked, _) => masked.map(|masked| search.text = masked).is_some(),
        });
        if has_succeeded
            && call.notes.repeat_of.is_none()
            && let Some(at) = answered(searches, call)
        {
            for search in searches.iter_mut().filter(|it| it.state == State::Waiting) {
                search.state = State::PassedOver;
            }
            let search = &mut searches[at];
            search.state = State::Stored(call.call_id.clone());
            let behalf = OnBehalf { user: call.user.as_deref(), since: search.since };
            changes.get_or_insert_default().capture(&call.call_id, &search.text, behalf);
        }
        if let Some(changes) = changes {
            // The journal tries until it succeeds, and no caller need wait for that.
            drop(self.journal.commit(None, changes, None));
        }
    }
}

/// The search that found the call's skill highest, or else the latest: a miss teaches the most.
fn answered(searches: &[Recent], call: &Record) -> Option<usize> {
    let places = searches.iter().enumerate().rev().filter_map(|(at, search)| {
        let place = search.found.iter().position(|skill| *skill == call.skill);
        let is_open = match search.state {
            State::Waiting => !search.is_delicate || place == Some(0),
            State::PassedOver => place == Some(0),
            State::Stored(_) => false,
        };
        let is_timely = (search.since..search.since + PATIENCE).contains(&call.since);
        let is_theirs = search.user.is_none() || search.user == call.user;
        (is_open && is_timely && is_theirs).then_some((at, place.unwrap_or(usize::MAX)))
    });
    places.min_by_key(|(_, place)| *place).map(|(at, _)| at)
}
