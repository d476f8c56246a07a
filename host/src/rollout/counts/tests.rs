use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn call(mark: Mark, key: u32) -> Observation {
    let (pin, duration) = (Digest::of(key.to_string()), Duration::from_millis(1));
    Observation {
        arm: Arm::Canary,
        percent: 10,
        phase: 0,
        pin,
        is_alone: false,
        mark,
        duration,
        run_time: Some(duration),
    }
}

fn tally(calls: impl IntoIterator<Item = Observation>) -> Tally {
    let mut pending = Pending::default();
    calls.into_iter().for_each(|call| pending.add(call));
    assert!(!pending.is_empty());
    pending.tally()
}

fn observation() -> impl Strategy<Value = Observation> {
    (0..2_usize, 0..3_u8, 0..Mark::ALL.len(), 0..8_u32, 0..5_000_u64).prop_map(
        |(arm, phase, mark, key, microseconds)| Observation {
            arm: Arm::BOTH[arm],
            percent: 10 * phase,
            phase: phase.into(),
            is_alone: key == 0,
            duration: Duration::from_micros(microseconds),
            run_time: (key != 1).then_some(Duration::from_micros(microseconds / 2)),
            ..call(Mark::ALL[mark], key)
        },
    )
}

#[test]
fn the_counters_of_release_1_keep_their_names_and_meaning() {
    let Tally { add, once, .. } = tally(Mark::ALL.map(|mark| call(mark, 1)));
    for (name, count) in
        [("canary.calls", 3), ("canary.failures", 2), ("canary.latency.79", 3), ("phase.0", 3)]
    {
        assert!(add.contains(&(name.to_owned(), count)), "{name} in {add:?}");
    }
    let first = vec![("canary.first_failures.10".to_owned(), 1)];
    assert!(once.contains(&(Digest::of("1").hex(), first)));
}

#[test]
fn a_call_on_its_own_needs_no_row() {
    for mark in Mark::ALL {
        assert_eq!(tally([Observation { is_alone: true, ..call(mark, 1) }]).once, []);
    }
}

#[test]
fn successes_need_few_rows() {
    let once = tally((0..1_000).map(|key| call(Mark::Success, key))).once;
    assert_eq!(once.len(), MAX_SLOTS_IN_A_TALLY);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    /// This is also what lets the simulation do without a store.
    #[test]
    fn batching_changes_no_count(
        batches in prop::collection::vec(prop::collection::vec(observation(), 0..6), 0..8),
    ) {
        let (mut whole, mut appended) = (Pending::default(), Pending::default());
        let (mut counters, mut seen) = (BTreeMap::new(), HashSet::new());
        for calls in batches {
            let mut batch = Pending::default();
            for call in calls {
                whole.add(call);
                batch.add(call);
            }
            let Tally { add, set, once } = batch.tally();
            counters.extend(set);
            let first = once.into_iter().filter(|(key, _)| seen.insert(key.clone()));
            for (name, count) in first.flat_map(|(_, add)| add).chain(add) {
                *counters.entry(name).or_default() += count;
            }
            appended.append(batch);
        }
        prop_assert_eq!(&Counts::from_counters(&counters), &whole.counts);
        prop_assert_eq!(appended, whole);
    }
}
