//! A seeded mutation fuzzer for the parsers that are our own.
//!
//! Each target states what must hold for any input. It runs briefly with the other tests; for a
//! long run, set `FUZZ_RUNS`, and `FUZZ_SEED` for another sequence:
//!
//! ```sh
//! FUZZ_RUNS=200000 FUZZ_SEED=7 cargo test --lib fuzz
//! ```

mod calls;
mod files;

use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

/// Enough to reach every branch of a target, in about a second.
const QUICK_RUNS: u64 = 1500;

/// Faults show in small inputs too, and those run faster.
const MAX_INPUT_BYTES: usize = 2048;

/// How many accepted inputs are kept, to be mutated further.
const POOL: usize = 256;

/// Text that has broken other parsers.
const AWKWARD: &[&str] = &[
    " ",
    "\t",
    "\n",
    "\r\n",
    "\0",
    "\u{feff}",
    "\u{202e}",
    "\u{a0}",
    "\u{2028}",
    "é",
    "e\u{301}",
    "İ",
    "ß",
    "退",
    "。",
    "🦀",
    "\"",
    "'",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ":",
    ",",
    ".",
    "-",
    "#",
    "%",
    "*",
    "$",
    "/",
    "0",
    "1e999",
    "18446744073709551616",
    "null",
];

/// Runs `check` on mutations of `seeds`. It panics at a fault, and else says whether the parser
/// accepted the input.
fn fuzz<T: Clone + std::fmt::Debug>(
    seeds: Vec<T>,
    mutate: impl Fn(&mut StdRng, &mut T, &T) -> Option<()>,
    check: impl Fn(&T) -> bool,
) {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let runs = setting("FUZZ_RUNS").unwrap_or(QUICK_RUNS);
    let mut rng = StdRng::seed_from_u64(setting("FUZZ_SEED").unwrap_or(0));
    let check = |input: &T| {
        catch_unwind(AssertUnwindSafe(|| check(input)))
            .unwrap_or_else(|_| panic!("the input was {input:?}"))
    };
    seeds.iter().for_each(|seed| _ = check(seed));

    let mut pool = seeds.clone();
    let mut verdicts = [0; 2];
    for _ in 0..runs {
        // Half start afresh, or the pool would drift to inputs that have nothing left to parse.
        let parents = if rng.random() { &seeds } else { &pool };
        let mut input = parents.choose(&mut rng).unwrap().clone();
        let donor = seeds.choose(&mut rng).unwrap();
        if (0..rng.random_range(1..=3)).any(|_| mutate(&mut rng, &mut input, donor).is_none()) {
            continue;
        }
        let accepted = check(&input);
        verdicts[usize::from(accepted)] += 1;
        if accepted && pool.len() < POOL {
            pool.push(input);
        } else if accepted {
            pool[rng.random_range(0..POOL)] = input;
        }
    }
    assert!(verdicts.iter().all(|&count| count > runs / 50), "refused, accepted: {verdicts:?}");
}

fn fuzz_text(seeds: &[&str], words: &[&str], check: impl Fn(&str) -> bool) {
    let seeds = seeds.iter().map(|&seed| seed.to_owned()).collect();
    fuzz(seeds, |rng, text, donor| mutate_text(rng, text, donor, words), |text| check(text));
}

fn fuzz_json(seeds: Vec<Value>, check: impl Fn(&Value) -> bool) {
    fuzz(seeds, mutate_json, check);
}

/// `None` if the input has grown too large.
fn mutate_text(rng: &mut StdRng, text: &mut String, donor: &str, words: &[&str]) -> Option<()> {
    let mut span = |text: &str| {
        let start = text.floor_char_boundary(rng.random_range(0..=text.len()));
        let length = *[0, 0, 1, 1, 2, 4, 16, 64].choose(rng).unwrap();
        start..text.floor_char_boundary(start + length)
    };
    let (target, gift) = (span(text), span(donor));
    let replacement = match rng.random_range(0..7) {
        0 => String::new(),
        1 => text[target.clone()].repeat(2),
        2 => text[target.clone()].to_uppercase(),
        3 => donor[gift].to_owned(),
        4 => (*AWKWARD.choose(rng)?).to_owned(),
        _ => (*words.choose(rng)?).to_owned(),
    };
    text.replace_range(target, &replacement);
    (text.len() <= MAX_INPUT_BYTES).then_some(())
}

fn mutate_json(rng: &mut StdRng, root: &mut Value, donor: &Value) -> Option<()> {
    let mut donor = donor.clone();
    let gift = somewhere(rng, &mut donor).take();
    let value = somewhere(rng, root);
    match (rng.random_range(0..8), &mut *value) {
        (0, _) => *value = value.to_string().into(),
        (1, _) => *value = vec![value.take()].into(),
        (2, _) => {
            let scalars = ["null", "true", "0", "-1", "2.5", "3.0", "1e300", "\"\"", "[]", "{}"];
            *value = scalars.choose(rng)?.parse().ok()?;
        }
        (3 | 4, Value::String(text)) => mutate_text(rng, text, &gift.to_string(), AWKWARD)?,
        (3, Value::Object(map)) => map.retain(|_, _| rng.random_ratio(2, 3)),
        (4 | 5, Value::Object(map)) => map.extend(gift.as_object().cloned().unwrap_or_default()),
        (3..=5, Value::Array(items)) => items.push(gift),
        _ => *value = gift,
    }
    (root.to_string().len() <= MAX_INPUT_BYTES).then_some(())
}

fn somewhere<'a>(rng: &mut StdRng, value: &'a mut Value) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|map| map.len()));
    let index = match count {
        Some(count @ 1..) if rng.random_ratio(4, 5) => rng.random_range(0..count),
        _ => return value,
    };
    match value {
        Value::Array(items) => somewhere(rng, &mut items[index]),
        Value::Object(map) => somewhere(rng, map.values_mut().nth(index).unwrap()),
        scalar => scalar,
    }
}
