//! Seeded rollouts through the real split, counts and verdict. The figures in the manual are what
//! `SKILLHOST_SIMULATION_RUNS=2000 cargo test --lib simulation -- --nocapture` prints.

use self::world::{End, PLAIN, Scenario, Version};
use super::Mark;

mod world;

/// Few enough for an unoptimised build.
const DEFAULT_RUNS: u64 = 80;
/// Enough to tell a rate from 1%.
const FULL_RUNS: u64 = 2_000;

const SOUND: Version = PLAIN.stable;
const CLEAN: Version = Version { trouble: (Mark::Fault, 0.0), ..SOUND };
const REFUSING: Version = Version { refusals: 0.3, ..SOUND };
const DOZEN: Scenario = Scenario { users: 12, ..PLAIN };
/// Every rule can roll this one back.
const WATCHED: Scenario = Scenario { max_slowdown: Some(1.0), scored: 0.3, ..PLAIN };

fn with(mark: Mark, rate: f64) -> Version {
    Version { trouble: (mark, rate), ..SOUND }
}

fn slower(slowdown: f64) -> Version {
    Version { slowdown, ..SOUND }
}

fn runs() -> u64 {
    std::env::var("SKILLHOST_SIMULATION_RUNS")
        .map_or(DEFAULT_RUNS, |runs| runs.parse().expect("a number of runs"))
}

/// The percentage points by which a short simulation may miss a bound: three runs' worth.
fn slack() -> f64 {
    if runs() < FULL_RUNS { 300.0 / runs() as f64 } else { 0.0 }
}

/// The percentage of runs that came to `end`, and the median of the canary's calls until then.
/// Runs in which no user fell to the canary are left out.
fn measure(name: &str, scenario: Scenario, end: End) -> (f64, u64) {
    let ends: Vec<_> = (0..runs()).map(|seed| scenario.run(seed)).filter(|it| it.1 > 0).collect();
    let mut calls: Vec<_> = ends.iter().filter(|it| it.0 == end).map(|it| it.1).collect();
    calls.sort_unstable();
    let percent = calls.len() as f64 * 100.0 / ends.len() as f64;
    let [median, p95] = [50, 95].map(|at| calls.get(calls.len() * at / 100).copied().unwrap_or(0));
    println!("{name}: {end:?} in {percent:.2}%, after {median} canary calls (p95 {p95})");
    (percent, median)
}

/// Each row has the least percentage of runs, and the greatest median of canary calls.
fn expect(end: End, rows: &[(&str, Scenario, f64, u64)]) {
    let is_missed = |&&(name, scenario, least, greatest): &&(&str, Scenario, f64, u64)| {
        let (percent, median) = measure(name, scenario, end);
        percent < least - slack() || median > greatest
    };
    let missed: Vec<_> = rows.iter().filter(is_missed).map(|row| row.0).collect();
    assert_eq!(missed, [""; 0]);
}

#[test]
fn sound_canaries_are_rolled_back_in_under_one_run_in_a_hundred() {
    let faulty = |rate| with(Mark::Fault, rate);
    let habits = Scenario { users: 12, habits: true, ..WATCHED };
    let percents = [
        ("1% faults", WATCHED),
        ("5% faults and 30% refusals", WATCHED.both(Version { refusals: 0.3, ..faulty(0.05) })),
        (
            "the same, at 10% and then 50%",
            Scenario {
                percents: &[10, 50],
                ..WATCHED.both(Version { refusals: 0.3, ..faulty(0.05) })
            },
        ),
        ("a dozen users with habits", habits.both(REFUSING)),
        (
            "the same, at 10% and then 50%",
            Scenario { percents: &[10, 50], ..habits.both(REFUSING) },
        ),
        ("retrying conversations, 2% faults", Scenario { turns: 8, ..WATCHED.both(faulty(0.02)) }),
        ("retrying conversations, 5% faults", Scenario { turns: 8, ..WATCHED.both(faulty(0.05)) }),
        ("heavy tails", WATCHED.both(Version { stalls: 0.1, ..SOUND })),
        (
            "just as slow as allowed",
            Scenario { canary: slower(1.5), max_slowdown: Some(1.5), ..WATCHED },
        ),
        ("an outage of both arms", Scenario { calls: 200, ..WATCHED.both(faulty(1.0)) }),
        ("every canary call scored", Scenario { favours_canary: true, ..WATCHED }),
    ]
    .map(|(name, scenario)| measure(name, scenario, End::RolledBack).0);
    assert!(percents.iter().all(|percent| *percent < 1.0 + slack()), "{percents:?}");
    assert!(percents.iter().sum::<f64>() / (percents.len() as f64) < 1.0, "{percents:?}");
}

#[test]
fn sound_canaries_are_promoted() {
    let stepped = Scenario { min_calls: Some(100), calls: 10_000, scored: 0.3, ..PLAIN };
    let quick = Version { milliseconds: 0.05, ..SOUND };
    expect(
        End::Promoted,
        &[
            ("1% faults", stepped, 97.0, 250),
            ("30% refusals", stepped.both(REFUSING), 97.0, 250),
            (
                "a dozen users, 30% refusals",
                Scenario { users: 12, ..stepped.both(REFUSING) },
                95.0,
                250,
            ),
            (
                "a dozen users with habits",
                Scenario { users: 12, habits: true, calls: 3_000, ..stepped.both(REFUSING) },
                30.0,
                400,
            ),
            ("heavy tails", stepped.both(Version { stalls: 0.1, ..SOUND }), 97.0, 250),
            ("5% slower", Scenario { canary: slower(1.05), ..stepped }, 97.0, 250),
            (
                "0.05 ms to 0.15 ms",
                Scenario { canary: Version { slowdown: 3.0, ..quick }, ..stepped.both(quick) },
                97.0,
                250,
            ),
        ],
    );
}

#[test]
fn worse_canaries_are_rolled_back() {
    let against = |stable, canary| Scenario { stable, canary, calls: 10_000, ..PLAIN };
    let of = |canary| against(SOUND, canary);
    let limited = |canary| Scenario { max_slowdown: Some(1.2), ..of(canary) };
    let broken = with(Mark::Fault, 1.0);
    expect(
        End::RolledBack,
        &[
            ("faults, 0% to 100%", against(CLEAN, broken), 100.0, 3),
            ("faults, 1% to 20%", of(with(Mark::Fault, 0.2)), 100.0, 30),
            ("faults, 1% to 5%", of(with(Mark::Fault, 0.05)), 90.0, 250),
            ("faults, 1% to 100%, at 50%", Scenario { percents: &[50], ..of(broken) }, 100.0, 10),
            (
                "faults, 1% to 100%, a dozen users",
                Scenario { users: 12, ..against(REFUSING, broken) },
                100.0,
                10,
            ),
            ("faults replace 30% refusals", against(REFUSING, with(Mark::Fault, 0.3)), 100.0, 20),
            (
                "10% faults on top of 30% refusals",
                against(REFUSING, Version { refusals: 0.3, ..with(Mark::Fault, 0.1) }),
                100.0,
                80,
            ),
            ("refusals, 0% to 100%", against(CLEAN, with(Mark::Refusal, 1.0)), 100.0, 4),
            ("half abandoned", of(with(Mark::Abandoned, 0.5)), 100.0, 10),
            ("half limited", of(with(Mark::Limited, 0.5)), 100.0, 10),
            ("half fail after a child", of(with(Mark::AfterChild, 0.5)), 100.0, 10),
            ("1.5 times slower, limit 1.2", limited(slower(1.5)), 99.0, 100),
            ("10 times slower, limit 1.2", limited(slower(10.0)), 100.0, 15),
            ("15% stall, limit 1.2", limited(Version { stalls: 0.15, ..SOUND }), 95.0, 200),
            (
                "scores, 0.8 to 0.5",
                Scenario { scored: 0.3, ..of(Version { score: 0.5, ..SOUND }) },
                99.0,
                200,
            ),
        ],
    );
}

#[test]
fn worse_canaries_are_held() {
    let of =
        |canary| Scenario { canary, stops_when_held: true, calls: 10_000, ..PLAIN.both(CLEAN) };
    expect(
        End::Held,
        &[
            ("1.5 times slower", of(Version { slowdown: 1.5, ..CLEAN }), 100.0, 20),
            ("15% stall", of(Version { stalls: 0.15, ..CLEAN }), 100.0, 50),
            (
                "scores, 0.8 to 0.5",
                Scenario { scored: 0.3, ..of(Version { score: 0.5, ..CLEAN }) },
                99.0,
                60,
            ),
        ],
    );
}

#[test]
fn worse_canaries_take_no_step_among_a_dozen_users() {
    let of = |canary, min_calls| Scenario {
        canary,
        min_calls: Some(min_calls),
        calls: 500,
        ..DOZEN.both(CLEAN)
    };
    let long = |canary| Scenario { calls: 1_500, ..of(canary, 100) };
    let missed = [
        ("half crash, 10 calls a step", of(with(Mark::Fault, 0.5), 10), 1.0),
        ("half hang, 10 calls a step", of(with(Mark::Abandoned, 0.5), 10), 1.0),
        ("half refused, 10 calls a step", of(with(Mark::Refusal, 0.5), 10), 1.0),
        ("10 times slower, 10 calls a step", of(Version { slowdown: 10.0, ..CLEAN }, 10), 1.0),
        ("10% crash", long(with(Mark::Fault, 0.1)), 1.0),
        ("1.5 times slower", long(Version { slowdown: 1.5, ..CLEAN }), 1.0),
        ("15% stall", long(Version { stalls: 0.15, ..CLEAN }), 3.0),
        // A dozen means of a few late thumbs each are little to go on.
        (
            "scores, 0.8 to 0.5",
            Scenario { scored: 0.3, ..long(Version { score: 0.5, ..CLEAN }) },
            30.0,
        ),
    ]
    .into_iter()
    .filter(|(name, scenario, most)| {
        measure(name, Scenario { stops_at_a_step: true, ..*scenario }, End::Stepped).0
            >= most + slack()
    });
    assert_eq!(missed.map(|row| row.0).collect::<Vec<_>>(), [""; 0]);
}
