//! What a walk can do next. To add a step, write a method and give it a line in [`STEPS`].
//!
//! An operator's request may be refused, since the walk does not look before it acts.

use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use super::Walk;
use super::request::{FORGETTABLE, Request, VERSIONS};
use super::rig::ask;

type Step = for<'a> fn(&'a mut Walk) -> LocalBoxFuture<'a, ()>;

/// Each with its number of copies in the deck.
pub const STEPS: &[(usize, Step)] = &[
    (30, |walk| walk.request().boxed_local()),
    (28, |walk| walk.retry().boxed_local()),
    (4, |walk| walk.duplicate().boxed_local()),
    (4, |walk| walk.hang_up().boxed_local()),
    (1, |walk| walk.flood().boxed_local()),
    (14, |walk| walk.approve().boxed_local()),
    (2, |walk| walk.deny().boxed_local()),
    (6, |walk| walk.move_traffic().boxed_local()),
    (3, |walk| walk.rate().boxed_local()),
    (2, |walk| walk.disable_briefly().boxed_local()),
    (2, |walk| walk.forget().boxed_local()),
    (2, |walk| walk.crash().boxed_local()),
    (1, |walk| walk.outage().boxed_local()),
];

/// Retries go to recent requests, so that they meet the first attempt and its circumstances.
const RECENT: usize = 12;

impl Walk {
    fn invent(&mut self) -> Request {
        let mut history = self.history.lock();
        let request = Request::random(history.requests.len(), &mut self.rng);
        history.tell(request.describe());
        history.requests.push(request.clone());
        request
    }

    async fn request(&mut self) {
        let request = self.invent();
        self.send(&request, None).await;
    }

    async fn retry(&mut self) {
        let back = self.rng.random_range(0..RECENT);
        let request = self.history.lock().requests.iter().rev().nth(back).cloned();
        if let Some(request) = request.filter(|request| self.may_retry(request)) {
            self.send(&request, None).await;
        }
    }

    async fn duplicate(&mut self) {
        let request = self.invent();
        for _ in 0..if request.keyed { 3 } else { 1 } {
            self.send(&request, None).await;
        }
    }

    async fn hang_up(&mut self) {
        let patience = Duration::from_millis(self.rng.random_range(1..60));
        let request = self.invent();
        self.send(&request, Some(patience)).await;
    }

    /// More sleeping calls than a token may run, whose caller then hangs up.
    async fn flood(&mut self) {
        let replica = self.some_replica();
        let sleepers = vec![ask("probe", [json!({"op": "sleep", "ms": 5_000})]); 160];
        let flood = tokio::spawn(self.rig.replicas[replica].try_dispatch(&sleepers));
        self.history.lock().tell("a flood begins".into());
        self.traffic().await;
        flood.abort();
        self.history.lock().tell("the flood ends".into());
    }

    /// The id of a pending approval, and the call that it is for.
    async fn some_pending(&mut self) -> Option<(String, String)> {
        let pick = self.rng.random_range(0..RECENT);
        let pending = self.look("/v1/approvals").await;
        let pending = pending.as_array().filter(|it| !it.is_empty())?;
        let it = &pending[pick % pending.len()];
        Some((it["id"].as_str()?.to_owned(), it["arguments"]["name"].as_str()?.to_owned()))
    }

    async fn approve(&mut self) {
        if let Some((id, call)) = self.some_pending().await {
            self.consent(&id, call).await;
        }
    }

    pub async fn consent(&mut self, id: &str, call: String) {
        self.history.lock().tell(format!("{id} is for {call}"));
        let began = Instant::now();
        // A commit may have been made although the store was lost before it said so.
        if !(400..500).contains(&self.operate(&format!("/v1/approvals/{id}"), json!({})).await) {
            self.history.lock().approvals.push((call, began));
        }
    }

    async fn deny(&mut self) {
        if let Some((id, call)) = self.some_pending().await {
            self.history.lock().tell(format!("{id} is for {call}"));
            self.operate(&format!("/v1/approvals/{id}/deny"), json!({"reason": "no"})).await;
            self.history.lock().denials.insert(call);
        }
    }

    /// Starts a canary or a shadow, or else ends the one that runs. It never goes back to the old version.
    async fn move_traffic(&mut self) {
        let path = format!("/v1/rollouts/{}", self.owners.choose(&mut self.rng).unwrap());
        let version = format!("{}.0.0", VERSIONS[1..].choose(&mut self.rng).unwrap());
        let ending = ["promote", "rollback"].choose(&mut self.rng).unwrap();
        let is_shadow = self.rng.random_ratio(1, 3);
        let status = self.look(&path).await;
        let (action, body) = match status["state"] == "canary" {
            true => (*ending, json!({"rollout": status["id"]})),
            false if is_shadow => ("start", json!({"version": version, "shadow": true})),
            false => ("start", json!({"version": version, "percent": 50})),
        };
        self.operate(&format!("{path}/{action}"), body).await;
    }

    /// A score may take a canary back at any moment.
    async fn rate(&mut self) {
        let (back, score) = (self.rng.random_range(0..RECENT), self.rng.random_range(0..=1));
        if let Some(id) = self.look("/v1/calls").await[back].get("call_id") {
            self.operate("/v1/feedback", json!({"call_id": id, "score": score})).await;
        }
    }

    async fn disable_briefly(&mut self) {
        let path = format!("/v1/skills/{}", self.owners.choose(&mut self.rng).unwrap());
        self.operate(&format!("{path}/disable"), json!({})).await;
        self.traffic().await;
        self.operate(&format!("{path}/enable"), json!({})).await;
    }

    async fn forget(&mut self) {
        // It rewrites the store, and would take the evidence with it.
        self.look_for_leaks();
        let began = Instant::now();
        let code = self.rig.project.cli(["forget", "--user", FORGETTABLE]).run().code;
        let mut history = self.history.lock();
        history.forgets.push((began..Instant::now(), code == 0));
        history.tell(format!("forget {FORGETTABLE}: exit {code}"));
    }

    async fn crash(&mut self) {
        let replica = self.some_replica();
        let process = self.processes[replica];
        self.history.lock().tell(format!("kill -9 process {process}"));
        self.history.lock().killed.insert(process);
        self.look_for_leaks();
        self.rig.crash(replica).await;
        self.processes[replica] = self.processes.iter().max().unwrap() + 1;
    }

    async fn outage(&mut self) {
        let began = Instant::now();
        self.history.lock().tell("the store goes away".into());
        self.rig.break_store();
        self.traffic().await;
        self.rig.mend_store().await;
        let mut history = self.history.lock();
        history.outages.push(began..Instant::now());
        history.tell("the store is back".into());
    }

    async fn traffic(&mut self) {
        for _ in 0..3 {
            self.request().await;
            self.retry().await;
            self.breathe().await;
        }
    }

    /// Null if the server cannot say.
    async fn look(&mut self, path: &str) -> Value {
        let replica = self.some_replica();
        let reply = self.rig.replicas[replica].get(path).await;
        if reply.status == 200 { reply.ok() } else { Value::Null }
    }

    pub async fn operate(&mut self, path: &str, body: Value) -> u16 {
        let replica = self.some_replica();
        let status = self.rig.replicas[replica].post(path, body.clone()).await.status;
        self.history.lock().tell(format!("POST {path} {body}: {status}"));
        status
    }
}
