//! What must be true after any walk. To add an invariant, give it a line in [`INVARIANTS`].

use std::collections::{HashMap, HashSet};

use super::history::{History, invites_a_retry};
use super::request::{Call, Request};
use super::rig::{Told, Visit};

pub struct Evidence<'a> {
    pub history: &'a History,
    pub visits: Vec<Visit>,
    pub rows: Vec<Told>,
    pub captured: Vec<(String, String)>,
    pub leaked: bool,
}

type Invariant = fn(&Evidence, &mut Vec<String>);

const INVARIANTS: &[(&str, Invariant)] = &[
    ("at most one effect", at_most_one_effect),
    ("no effect without its approval", none_without_approval),
    ("one holder for a lock", one_holder),
    ("every call is recorded once", recorded_once),
    ("the caller, the journal, the key and the world agree", all_agree),
    ("a forgotten user has no rows", forgotten),
    ("nothing sensitive is on disk", nothing_sensitive),
    ("a captured search led to a success", captures_succeeded),
    ("an invited retry finishes", retries_finish),
];

impl Evidence<'_> {
    pub fn breaches(&self) -> Vec<String> {
        let mut all = Vec::new();
        for (name, check) in INVARIANTS {
            let mut found = Vec::new();
            check(self, &mut found);
            all.extend(found.into_iter().map(|breach| format!("{name}: {breach}")));
        }
        all
    }

    fn calls(&self) -> impl Iterator<Item = (&Request, usize, &Call)> {
        self.history.requests.iter().flat_map(|request| {
            request.calls.iter().enumerate().map(move |(index, call)| (request, index, call))
        })
    }

    fn visits_to(&self, path: &str) -> Vec<&Visit> {
        self.visits.iter().filter(|visit| visit.path == path).collect()
    }

    /// The rows of calls that came through a door, by their conversation.
    fn roots(&self) -> HashMap<&str, Vec<&Told>> {
        let mut roots = HashMap::<_, Vec<_>>::new();
        for row in self.rows.iter().filter(|row| row["parent_call_id"].is_null()) {
            roots.entry(row["conversation"].as_str().unwrap_or_default()).or_default().push(row);
        }
        roots
    }
}

fn at_most_one_effect(evidence: &Evidence, found: &mut Vec<String>) {
    for (request, _, call) in evidence.calls() {
        // Only its approval ties a retry with no key to the first try, and `forget` erases that.
        if !request.keyed && evidence.history.was_forgotten(request) {
            continue;
        }
        for effect in call.effects() {
            let count = evidence.visits_to(&effect.path).len();
            found.extend((count > 1).then(|| format!("{} happened {count} times", effect.path)));
        }
    }
}

fn none_without_approval(evidence: &Evidence, found: &mut Vec<String>) {
    for (_, _, call) in evidence.calls() {
        let given = || evidence.history.approvals.iter().filter(|it| it.0 == call.name);
        for effect in call.effects().filter(|effect| effect.is_gated) {
            for (earlier, visit) in evidence.visits_to(&effect.path).into_iter().enumerate() {
                if given().filter(|it| it.1 < visit.began).count() <= earlier {
                    found.push(effect.path.clone());
                }
            }
        }
    }
}

/// A request from a call that was cut off can arrive after its lock has gone, so those are left out.
fn one_holder(evidence: &Evidence, found: &mut Vec<String>) {
    let mut held = Vec::new();
    for (_, _, call) in evidence.calls().filter(|it| evidence.history.was_calm(it.0)) {
        for effect in call.effects().filter(|effect| effect.is_locked) {
            held.extend(evidence.visits_to(&effect.path).into_iter().map(|it| (call.order, it)));
        }
    }
    held.sort_by_key(|(order, visit)| (*order, visit.began));
    for ((order, first), (next_order, next)) in held.iter().zip(held.iter().skip(1)) {
        if order == next_order && first.answered.is_some_and(|answered| next.began < answered) {
            found.push(format!("{} began during {}", next.path, first.path));
        }
    }
}

fn recorded_once(evidence: &Evidence, found: &mut Vec<String>) {
    let (history, roots) = (evidence.history, evidence.roots());
    let mut ids = HashSet::new();
    for row in evidence.rows.iter().filter(|row| !ids.insert(row["call_id"].to_string())) {
        found.push(format!("{} has two rows", row["call_id"]));
    }
    for attempt in &history.attempts {
        let request = &history.requests[attempt.request];
        let (rows, calls) =
            (roots.get(&*attempt.conversation).map_or(0, Vec::len), request.calls.len());
        // A killed process may lose the rows of calls that did nothing.
        let owed = attempt.told.is_some()
            && !history.killed.contains(&attempt.process)
            && !history.was_forgotten(request);
        if rows > calls || owed && rows < calls {
            found.push(format!("{} made {calls} calls, and has {rows} rows", attempt.conversation));
        }
    }
}

fn all_agree(evidence: &Evidence, found: &mut Vec<String>) {
    let (history, roots) = (evidence.history, evidence.roots());
    for (request, index, call) in evidence.calls() {
        let (name, answers) = (&call.name, history.answers(request, index));
        let rows = |conversation: &str| roots.get(conversation).into_iter().flatten();
        for (attempt, told) in answers.iter().filter(|it| !history.killed.contains(&it.0.process)) {
            let row = rows(&attempt.conversation).find(|row| row["arguments"]["name"] == **name);
            if let Some(row) = row.filter(|row| row.kind() != told.kind()) {
                let (conversation, told, row) = (&attempt.conversation, told.kind(), row.kind());
                found.push(format!(
                    "{name} was told {told} in {conversation}, but its row says {row}"
                ));
            }
        }

        let Some((first, success)) = answers.iter().find(|it| it.1.kind() == "ok") else {
            continue;
        };
        for effect in call.effects().filter(|it| evidence.visits_to(&it.path).is_empty()) {
            found.push(format!("{name} succeeded without {}", effect.path));
        }
        // An outcome that could not be stored yet dies with its process.
        if history.was_forgotten(request)
            || history.attempts_at(request).any(|it| history.met_an_outage(it))
        {
            continue;
        }
        let mut all_rows = history.attempts_at(request).flat_map(|it| rows(&it.conversation));
        if !all_rows.any(|row| {
            row["arguments"]["name"] == **name && row.kind() == "ok" && row["repeat_of"].is_null()
        }) {
            found.push(format!("{name} succeeded, but no row says that it ran to its end"));
        }
        for (later, told) in answers.iter().filter(|it| Some(it.0.began) > first.ended) {
            // A server may take a moment to find its store again.
            let is_away = told.kind() == "unavailable" && !told.message().contains("disabled");
            if !is_away && (told.kind() != "ok" || told["result"] != success["result"]) {
                found.push(format!("{name} succeeded, but {} got {}", later.conversation, told.0));
            }
        }
    }
}

fn forgotten(evidence: &Evidence, found: &mut Vec<String>) {
    let history = evidence.history;
    let Some((forget, _)) = history.forgets.iter().rfind(|it| it.1) else { return };
    for attempt in
        history.attempts.iter().filter(|it| history.requests[it.request].is_forgettable())
    {
        let was_over = attempt.told.is_some() && attempt.ended < Some(forget.start);
        if was_over && evidence.rows.iter().any(|row| row["conversation"] == *attempt.conversation)
        {
            found.push(format!("{} is in the journal", attempt.conversation));
        }
    }
}

fn nothing_sensitive(evidence: &Evidence, found: &mut Vec<String>) {
    found.extend(
        evidence.leaked.then(|| "a card or a secret is in the store's files or a log".to_owned()),
    );
}

fn captures_succeeded(evidence: &Evidence, found: &mut Vec<String>) {
    let roots = evidence.roots();
    for (prompt, skill) in &evidence.captured {
        let mut rows = roots.get(prompt.split(' ').next().unwrap()).into_iter().flatten();
        if !rows
            .any(|row| row["skill"] == **skill && row.kind() == "ok" && row["repeat_of"].is_null())
        {
            found.push(format!("{prompt} is an example of {skill}"));
        }
    }
}

fn retries_finish(evidence: &Evidence, found: &mut Vec<String>) {
    let history = evidence.history;
    for (request, index, call) in evidence.calls().filter(|it| it.0.keyed) {
        let Some(&(_, last)) = history.answers(request, index).last() else { continue };
        let cannot_resume = call.can_pause()
            && (call.has_card || call.pauses_under_a_lock() || last.message().contains("roll"));
        let is_fine = match last.kind() {
            // The guest's own failure, after its state was out of reach.
            "skill_error" if call.needs_state() && !history.was_calm(request) => true,
            _ if invites_a_retry(last) => false,
            "skill_error" if !history.was_calm(request) => true,
            kind if kind == call.ending() => true,
            "approval_denied" | "skill_error" if history.denials.contains(&call.name) => true,
            "outcome_unknown" => {
                cannot_resume || !history.was_calm(request) || history.was_forgotten(request)
            }
            _ => false,
        };
        found.extend((!is_fine).then(|| format!("{} ends with {}", call.name, last.0)));
    }
}
