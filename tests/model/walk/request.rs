//! The skills of a walk, and random requests to them.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use super::rig::{Ask, CARD, GATED, LOCKED, SCRIPT, SERVICE, ask, post};

pub const SKILLS: [&str; 3] = ["probe", "other", "child"];
/// The first serves at the start, and the others are canaries. Only a pin reaches version 1.
pub const VERSIONS: [u32; 4] = [2, 3, 4, 5];
/// Every sensitive value starts with it.
pub const SENSITIVE: &str = "4111-2222-3333-";
pub const FORGETTABLE: &str = "cy";

/// `probe` only calls the others. Both of those take a lock, and `child` needs approval, except in
/// their old versions.
pub fn skills() -> Vec<(String, String)> {
    let rules = [String::new(), LOCKED.to_owned(), format!("{LOCKED}{GATED}")];
    let mut skills = Vec::new();
    for (name, rules) in SKILLS.into_iter().zip(rules) {
        let card = if name == "probe" { "" } else { CARD };
        skills.push((format!("{name}@1"), card.to_owned()));
        skills.extend(VERSIONS.map(|it| (format!("{name}@{it}"), format!("{card}{rules}"))));
    }
    skills.extend(others());
    skills
}

/// A script and a remote handler. They take the lock too, and are never deployed.
fn others() -> Vec<(String, String)> {
    let remote = "handler: {http: '${SHOP}/service', headers: {X-Key: '${LENT}'}}
permissions: {network: ['${SHOP}'], secrets: [{name: LENT, for: ['${SHOP}']}]}";
    let versions = |(name, rest)| {
        [1, 2].map(|version| (format!("{name}@{version}"), format!("{CARD}{LOCKED}{rest}")))
    };
    [(SCRIPT, ""), (SERVICE, remote)].into_iter().flat_map(versions).collect()
}

/// The same three, with `other` and `child` as the tools of one set, which is named `other`.
pub fn skills_with_a_set() -> Vec<(String, String)> {
    let permissions = |skills| {
        format!(
            "permissions: {{network: ['${{SHOP}}'], environment: [SHOP], state: true, skills: [{skills}]}}\n"
        )
    };
    let tool = |name: &str, rules: &str| {
        let keys = format!("description: Pays.\n{CARD}{rules}");
        format!("  {name}:\n    {}\n", keys.trim_end().replace('\n', "\n    "))
    };
    let versions = || [1].into_iter().chain(VERSIONS);
    let sets = versions().map(|version| {
        let [locked, gated] = if version == 1 { ["", ""] } else { [LOCKED, GATED] };
        let tools = tool("other", locked) + &tool("child", &format!("{locked}{gated}"));
        (format!("other@{version}"), format!("{}tools:\n{tools}", permissions("child")))
    });
    let parents = versions()
        .map(|version| (format!("probe@{version}"), permissions("other, child, script, service")));
    parents.chain(sets).chain(others()).collect()
}

/// A skill, what it does itself, and the skill that it then calls, and so on.
type Chain = &'static [(&'static str, Deed)];

const CHAINS: &[Chain] = &[
    &[("other", Deed::Pay)],
    &[("child", Deed::Pay)],
    &[(SCRIPT, Deed::Pay)],
    &[("probe", Deed::Pay), (SCRIPT, Deed::Pay)],
    &[(SERVICE, Deed::Pay)],
    &[("probe", Deed::Pay), (SERVICE, Deed::Pay)],
    &[("other", Deed::PayAndFail)],
    &[("other", Deed::PayUnanswered)],
    &[("probe", Deed::Remember), ("other", Deed::Pay)],
    &[("probe", Deed::Nothing), ("child", Deed::Pay)],
    &[("probe", Deed::Pay), ("child", Deed::Pay)],
    &[("probe", Deed::Pay), ("other", Deed::Pay)],
    &[("probe", Deed::Pay), ("other", Deed::Pay), ("child", Deed::Pay)],
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deed {
    Nothing,
    Remember,
    Pay,
    PayAndFail,
    PayUnanswered,
}

/// One call, or a model's message of several.
#[derive(Clone)]
pub struct Request {
    pub id: usize,
    pub user: &'static str,
    pub keyed: bool,
    pub is_message: bool,
    pub calls: Vec<Call>,
}

#[derive(Clone)]
pub struct Call {
    /// Such as `r7.0`. It is in the arguments, and in the path of each effect.
    pub name: String,
    pub chain: Chain,
    pub order: u8,
    pub has_card: bool,
    ask: Ask,
}

/// A request that the shop may see once.
pub struct Effect {
    pub path: String,
    pub is_gated: bool,
    pub is_locked: bool,
}

impl Request {
    pub fn random(id: usize, rng: &mut StdRng) -> Self {
        let is_message = rng.random_bool(0.2);
        let count = if is_message { rng.random_range(1..=3) } else { 1 };
        Self {
            id,
            user: ["ada", "ada", "bob", "bob", FORGETTABLE].choose(rng).unwrap(),
            keyed: is_message || rng.random_bool(0.8),
            is_message,
            calls: (0..count)
                .map(|n| Call::random(format!("r{id}.{n}"), !is_message, rng))
                .collect(),
        }
    }

    pub fn is_forgettable(&self) -> bool {
        self.user == FORGETTABLE
    }

    pub fn asks(&self, conversation: &str) -> Vec<Ask> {
        let lends = self.calls.iter().flat_map(|call| call.chain).any(|it| it.0 == SERVICE);
        let asks = self.calls.iter().map(|call| {
            let mut ask = call.ask.clone().user(self.user).with("conversation", conversation);
            if lends {
                ask.body["secrets"] = json!({"LENT": format!("{SENSITIVE}of-{}", self.user)});
            }
            if self.keyed { ask.key(&format!("key-{}", self.id)) } else { ask }
        });
        asks.collect()
    }

    pub fn describe(&self) -> String {
        let calls = self.calls.iter().map(|Call { name, chain, order, has_card, ask }| {
            let card = if *has_card { ", with a card" } else { "" };
            format!("{name} is {} {chain:?} on order {order}{card}", ask.skill)
        });
        let (door, key) = (
            if self.is_message { "a message" } else { "a call" },
            if self.keyed { "a key" } else { "no key" },
        );
        format!("{door} by {} with {key}: {}", self.user, calls.collect::<Vec<_>>().join("; "))
    }
}

impl Call {
    fn random(name: String, may_pin: bool, rng: &mut StdRng) -> Self {
        let chain = *CHAINS.choose(rng).unwrap();
        let (order, has_card) = (rng.random_range(0..3), rng.random_bool(0.25));
        let mut below: Option<Ask> = None;
        for (depth, &(skill, deed)) in chain.iter().enumerate().rev() {
            let mut steps = deed.steps(&name, skill);
            steps.extend(below.map(|it| it.nested()));
            let pinned = (may_pin || depth > 0) && rng.random_bool(0.15);
            let target = match pinned {
                true => format!("{skill}@{}.0.0", rng.random_range(1..=2)),
                false => skill.to_owned(),
            };
            let mut call = ask(&target, steps).arg("name", &*name).arg("order", order);
            if has_card {
                let own = format!("{SENSITIVE}{}", rng.random_range(1000..10_000));
                call = call.arg("card", if depth == 0 { &own } else { "<arg:card>" });
            }
            below = Some(call);
        }
        Self { name, chain, order, has_card, ask: below.unwrap() }
    }

    pub fn effects(&self) -> impl Iterator<Item = Effect> {
        self.chain.iter().filter_map(|&(skill, deed)| {
            let path = deed.path(&self.name, skill)?;
            Some(Effect { path, is_gated: skill == "child", is_locked: skill != "probe" })
        })
    }

    /// What a repeat is told, once the call has run as far as it can.
    pub fn ending(&self) -> &'static str {
        match self.chain[self.chain.len() - 1].1 {
            Deed::PayAndFail => "skill_error",
            Deed::PayUnanswered => "outcome_unknown",
            _ => "ok",
        }
    }

    /// Whether it has an effect before it calls a skill, and so may have to resume.
    pub fn can_pause(&self) -> bool {
        self.chain[..self.chain.len() - 1].iter().any(|(_, deed)| *deed != Deed::Nothing)
    }

    pub fn needs_state(&self) -> bool {
        self.chain.iter().any(|(_, deed)| *deed == Deed::Remember)
    }

    /// Whether it holds a lock while it calls a skill.
    pub fn pauses_under_a_lock(&self) -> bool {
        self.chain[..self.chain.len() - 1].iter().any(|(skill, _)| *skill != "probe")
    }
}

impl Deed {
    fn path(self, call: &str, skill: &str) -> Option<String> {
        match self {
            Deed::Nothing | Deed::Remember => None,
            Deed::Pay | Deed::PayAndFail => Some(format!("slow/{call}/{skill}")),
            Deed::PayUnanswered => Some(format!("dropped/{call}/{skill}")),
        }
    }

    fn steps(self, call: &str, skill: &str) -> Vec<Value> {
        let then = match self {
            Deed::Remember => {
                Some(json!({"op": "state_set", "scope": "user", "key": call, "must": true}))
            }
            Deed::PayAndFail => Some(json!({"op": "fail", "message": "declined"})),
            _ => None,
        };
        self.path(call, skill).map(|path| post(&path)).into_iter().chain(then).collect()
    }
}
