//! A random walk through the features, by two servers on one store.
//!
//! The seed decides what is tried, and the machine how it interleaves. So the invariants are judged
//! afterwards from what was seen, and hold for any timing.

mod history;
mod invariants;
mod request;
mod steps;

use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tokio::task::JoinSet;

use self::history::{Attempt, History, invites_a_retry};
use self::invariants::Evidence;
use self::request::{Request, SENSITIVE, SKILLS, VERSIONS};
use super::rig::{self, Rig, Store};
use crate::harness::eventually;

/// Enough to contend for three locks, and few enough that none waits until it is `busy`.
const IN_FLIGHT: usize = 6;
/// A chain needs one approval, and a second if the first was voided.
const QUIET_ROUNDS: usize = 4;

struct Walk {
    rig: Rig,
    /// What is deployed and disabled. With an odd seed, two of the skills are one set.
    owners: &'static [&'static str],
    rng: StdRng,
    history: Arc<Mutex<History>>,
    in_flight: JoinSet<()>,
    /// The number of each replica's process.
    processes: [usize; 2],
    leaked: bool,
}

/// How much a walk did.
pub struct Tally {
    pub attempts: usize,
    pub effects: usize,
    pub approvals: usize,
    pub kills: usize,
    pub outages: usize,
}

/// Fails with the story of the walk, the invariants that it broke, and its seed.
pub async fn run(store: Store, seed: u64, steps: usize) -> Result<Tally, String> {
    let began = Instant::now();
    let mut walk = Walk::start(store, seed).await;
    let (mut dealer, mut deck) = (StdRng::seed_from_u64(seed), Vec::new());
    for _ in 0..steps {
        // Dealt from a deck, so that even a short walk has every kind of step.
        if deck.is_empty() {
            deck.extend(steps::STEPS.iter().flat_map(|&(copies, step)| vec![step; copies]));
            deck.shuffle(&mut dealer);
        }
        let step = deck.pop().unwrap();
        // How much a step draws depends on timing, which must not change the later steps.
        walk.rng = StdRng::seed_from_u64(dealer.random());
        step(&mut walk).await;
        walk.breathe().await;
    }
    walk.finish_quietly().await;

    // Stopping writes the rows that wait in memory.
    walk.look_for_leaks();
    for replica in &mut walk.rig.replicas {
        replica.stop().await;
    }
    walk.look_for_leaks();
    walk.rig.replicas.clear();
    let rig = walk.rig.serve();
    let (rows, visits, history) = (rig.rows().await, rig.shop.visits(), walk.history.lock());
    let evidence =
        Evidence { history: &history, visits, rows, captured: rig.captured(), leaked: walk.leaked };
    let breaches = evidence.breaches();
    if breaches.is_empty() {
        return Ok(Tally {
            attempts: history.attempts.len(),
            effects: evidence.visits.len(),
            approvals: history.approvals.len(),
            kills: history.killed.len(),
            outages: history.outages.len(),
        });
    }

    let visits = evidence.visits.iter().map(|it| (it.began, format!("the shop sees {}", it.path)));
    let mut story: Vec<_> = history.story.iter().cloned().chain(visits).collect();
    story.sort();
    let mut report = String::new();
    for (at, line) in story {
        writeln!(report, "{:7.3} {line}", (at - began).as_secs_f64()).unwrap();
    }
    Err(format!(
        "{report}\n{}\n\non {store:?}, with seed {seed} and {steps} steps",
        breaches.join("\n")
    ))
}

impl Walk {
    async fn start(store: Store, seed: u64) -> Self {
        let (skills, owners) = match seed % 2 {
            0 => (request::skills(), &SKILLS[..]),
            _ => (request::skills_with_a_set(), &SKILLS[..2]),
        };
        let skills: Vec<_> = skills.iter().map(|(name, rest)| (&**name, &**rest)).collect();
        let rig = Rig::idle(store, &skills);
        rig.configure("router: {capture: true}");
        let rig = rig.serve();
        for skill in owners {
            rig.roll_out(skill, VERSIONS[0], 100).await;
        }
        Self {
            // Only now, so that it never serves the old versions.
            rig: rig.serve(),
            owners,
            rng: StdRng::seed_from_u64(seed),
            history: Arc::default(),
            in_flight: JoinSet::new(),
            processes: [0, 1],
            leaked: false,
        }
    }

    fn some_replica(&mut self) -> usize {
        self.rng.random_range(0..self.processes.len())
    }

    async fn breathe(&mut self) {
        tokio::time::sleep(Duration::from_millis(self.rng.random_range(0..10))).await;
    }

    fn look_for_leaks(&mut self) {
        self.leaked |= self.rig.leaks(SENSITIVE);
    }

    /// With no key, only a pending approval makes it safe to ask again.
    fn may_retry(&self, request: &Request) -> bool {
        let history = self.history.lock();
        let last = history.attempts_at(request).last().and_then(|it| it.told.as_ref());
        request.keyed || last.is_some_and(|told| told[0]["error"]["approval_id"].is_string())
    }

    /// Starts an attempt, whose caller hangs up when its `patience` is over.
    async fn send(&mut self, request: &Request, patience: Option<Duration>) {
        self.until_in_flight(IN_FLIGHT - 1).await;
        let replica = self.some_replica();
        let (process, replica) = (self.processes[replica], &self.rig.replicas[replica]);
        let index = self.history.lock().attempts.len();
        let conversation = format!("r{}-try{index}", request.id);
        let asks = request.asks(&conversation);
        if !request.is_message && index.is_multiple_of(3) {
            let card = asks[0].arguments()["card"].as_str().unwrap_or_default();
            let text = format!("{conversation} {card}");
            let search = json!({"text": text, "user": request.user, "conversation": conversation});
            replica.post("/v1/route", search).token(rig::BOT).await.ok();
        }
        let mut history = self.history.lock();
        let answer = match request.is_message {
            true => replica.try_dispatch(&asks).boxed(),
            false => replica.try_call(&asks[0]).map(|told| Some(vec![told?])).boxed(),
        };
        history.tell(format!("{conversation} goes to process {process}"));
        let (request, began) = (request.id, Instant::now());
        history.attempts.push(Attempt {
            request,
            conversation,
            process,
            began,
            ended: None,
            told: None,
        });

        let history = self.history.clone();
        self.in_flight.spawn(async move {
            let told = match patience {
                Some(patience) => tokio::time::timeout(patience, answer).await.ok().flatten(),
                None => answer.await,
            };
            let heard = told.iter().flatten().map(|it| format!("{} {}", it.kind(), it.message()));
            let heard: Vec<_> = heard.collect();
            let mut history = history.lock();
            let attempt = &mut history.attempts[index];
            (attempt.ended, attempt.told) = (Some(Instant::now()), told);
            let line = format!("{} hears {heard:?}", attempt.conversation);
            history.tell(line);
        });
    }

    async fn until_in_flight(&mut self, at_most: usize) {
        while self.in_flight.len() > at_most {
            self.in_flight.join_next().await.unwrap().unwrap();
        }
    }

    /// Repeats every keyed request, and then approves and retries those that invite it.
    async fn finish_quietly(&mut self) {
        self.until_in_flight(0).await;
        self.history.lock().tell("things are quiet".into());
        for skill in self.owners {
            self.operate(&format!("/v1/skills/{skill}/enable"), json!({})).await;
            for replica in &self.rig.replicas {
                let idle = rig::ask(skill, []).arg("order", "none");
                let is_enabled = async || replica.call(&idle).await.kind() != "unavailable";
                eventually("the skill is enabled", is_enabled).await;
            }
        }
        let mut open = self.history.lock().requests.clone();
        open.retain(|request| request.keyed);
        for round in 0..=QUIET_ROUNDS {
            for request in &open {
                self.send(request, None).await;
            }
            self.until_in_flight(0).await;
            for pending in self.rig.pending().await {
                if let Some(call) = pending["arguments"]["name"].as_str() {
                    self.consent(pending["id"].as_str().unwrap(), call.to_owned()).await;
                }
            }
            // The first round's answers may be first outcomes, which differ from their repeats'.
            let history = self.history.lock();
            open.retain(|request| {
                let last = history.attempts_at(request).last().and_then(|it| it.told.as_ref());
                last.is_none_or(|told| {
                    told.iter().any(|it| invites_a_retry(it) || round == 0 && it.kind() != "ok")
                })
            });
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { attempts, effects, approvals, kills, outages } = self;
        write!(f, "{attempts} attempts, {effects} effects, {approvals} approvals, ")?;
        write!(f, "{kills} kills, {outages} outages")
    }
}
