//! What holds where features meet. Each test has a row in docs/pairs.md.

mod approvals;
mod batches;
mod capture;
mod content;
mod doors;
mod forgetting;
mod judging;
mod keys;
mod load;
mod masking;
mod pins;
mod proxies;
mod rehearsals;
mod remote;
mod resuming;
mod retention;
mod scripts;
mod spelling;
mod steering;
mod table;
mod toolsets;
mod upkeep;

use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::harness::{Project, assert_contains, eventually};
use crate::http::Server;
use crate::model::rig::{Ask, BOT, CARD, GATED, LOCKED, RIVAL, Rig, Store, Told, ask, post};

const NUMBER: &str = "4111-2222-3333-4444";

fn pay(skill: &str) -> Ask {
    ask(skill, [post("pay")])
}

/// A call that stays in the middle of its effect until the shop lets it go.
fn held(skill: &str) -> Ask {
    ask(skill, [post("held")])
}

/// A parent that has an effect before it calls its child.
fn restock_and_pay() -> Ask {
    ask("probe", [post("restock"), pay("child").nested()])
}

fn fail() -> Value {
    json!({"op": "fail", "message": "declined"})
}

fn remember(key: &str, value: &str) -> Value {
    json!({"op": "state_set", "key": key, "value": value, "must": true})
}

/// The probe goes on if this step is refused.
fn optional(mut step: Value) -> Value {
    step["must"] = false.into();
    step
}

/// Aborting it hangs up.
type Caller = JoinHandle<Option<Told>>;

/// Starts a call, and returns once the shop holds it.
async fn hold(rig: &Rig, call: &Ask) -> Caller {
    let caller = tokio::spawn(rig.try_call(call));
    let is_held = || rig.shop.paths().iter().any(|path| path == "held");
    eventually("the call is held", async || is_held() || caller.is_finished()).await;
    assert!(is_held(), "the call ended first: {:?}", caller.await);
    caller
}

async fn finish(rig: &Rig, caller: Caller) -> Told {
    rig.shop.let_go();
    caller.await.unwrap().expect("the server answers")
}

/// A parent's failure after a descendant was refused with `kind`.
#[track_caller]
fn refused_below(told: Told, kind: &str) -> Told {
    assert_contains(told.message(), kind);
    told.is("skill_error")
}

fn kinds(told: &[Told]) -> Vec<&str> {
    told.iter().map(Told::kind).collect()
}
