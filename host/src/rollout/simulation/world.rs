//! The callers and versions of a simulated rollout.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::bundle::Digest;
use crate::rollout::canary::Schedule;
use crate::rollout::scores::Scores;
use crate::rollout::verdict::hold;
use crate::rollout::{Arm, Canary, Mark, Observation, Pending, Verdict, verdict};

/// The conversations that go on at any one time.
const OPEN: usize = 50;
/// The calls that go by before a score comes.
const SCORE_DELAY: u32 = 200;
/// The standard deviation of a run time's logarithm. The 95th percentile is about twice the median.
const SPREAD: f64 = 0.4;

#[derive(Clone, Copy)]
pub struct Version {
    /// How calls end badly, and how often.
    pub trouble: (Mark, f64),
    /// How often the other calls are refused.
    pub refusals: f64,
    pub milliseconds: f64,
    pub slowdown: f64,
    /// How often a call takes five times as long or more, with a Pareto tail that has no mean.
    pub stalls: f64,
    /// How often a thumb is up.
    pub score: f64,
}

#[derive(Clone, Copy)]
pub struct Scenario {
    pub stable: Version,
    pub canary: Version,
    pub calls: u32,
    /// The run is split evenly among these, unless it has steps.
    pub percents: &'static [u8],
    /// Gives it the steps 10, 50 and 100.
    pub min_calls: Option<u64>,
    pub max_slowdown: Option<f64>,
    /// The calls in a conversation. One that has failed goes on failing, as when a model retries.
    pub turns: u32,
    /// If not 0, this many users make all the calls.
    pub users: usize,
    /// Users differ in how often they fail, how long their calls take and how they score.
    pub habits: bool,
    /// The share of calls that get a score.
    pub scored: f64,
    /// Every call of the canary gets one.
    pub favours_canary: bool,
    pub stops_when_held: bool,
    pub stops_at_a_step: bool,
}

const SOUND: Version = Version {
    trouble: (Mark::Fault, 0.01),
    refusals: 0.0,
    milliseconds: 20.0,
    slowdown: 1.0,
    stalls: 0.0,
    score: 0.8,
};

pub const PLAIN: Scenario = Scenario {
    stable: SOUND,
    canary: SOUND,
    calls: 1_000,
    percents: &[10],
    min_calls: None,
    max_slowdown: None,
    turns: 1,
    users: 0,
    habits: false,
    scored: 0.0,
    favours_canary: false,
    stops_when_held: false,
    stops_at_a_step: false,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    RolledBack,
    Promoted,
    Held,
    Stepped,
    Running,
}

#[derive(Clone, Copy)]
struct Caller {
    id: u32,
    pin: Digest,
    turns_left: u32,
    stuck: Option<Mark>,
    /// Multiplies its rates of trouble and its run times. The mean is 1.
    habit: f64,
}

impl Scenario {
    pub fn both(self, version: Version) -> Self {
        Self { stable: version, canary: version, ..self }
    }

    /// How it ended, and after how many calls of the canary.
    pub fn run(self, seed: u64) -> (End, u64) {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let schedule = self.min_calls.map(|min_calls| Schedule {
            steps: vec![10, 50, 100],
            min_calls,
            min_time: Duration::ZERO,
            unknown: Default::default(),
        });
        let mut canary =
            Canary { schedule, max_slowdown: self.max_slowdown, ..Canary::example(10) };
        let (mut pending, mut ratings) = (Pending::default(), Ratings::default());
        let mut callers = vec![None::<Caller>; if self.users > 0 { self.users } else { OPEN }];
        let mut end = End::Running;
        for call in 0..self.calls {
            if canary.schedule.is_none() {
                canary.percent =
                    self.percents[call as usize * self.percents.len() / self.calls as usize];
            }
            let index = random.random_range(0..callers.len());
            let caller = callers[index].get_or_insert_with(|| self.caller(call, &mut random));
            let (percent, arm) = (canary.percent, canary.arm(&caller.pin));
            let version = if arm == Arm::Canary { self.canary } else { self.stable };
            let mark = caller.stuck.unwrap_or_else(|| version.mark(caller.habit, &mut random));
            let duration = version.run_time(caller.habit, &mut random);
            let (pin, is_alone) = (caller.pin, self.users == 0 && self.turns == 1);
            let (phase, run_time) = (canary.phase, Some(duration));
            pending.add(Observation {
                arm,
                percent,
                phase,
                pin,
                is_alone,
                mark,
                duration,
                run_time,
            });
            if random.random_bool(self.scored) || (self.favours_canary && arm == Arm::Canary) {
                let is_up = random.random::<f64>() >= (1.0 - version.score) * caller.habit;
                ratings.coming.push_back((call + SCORE_DELAY, caller.id, arm, percent, is_up));
            }
            if self.users == 0 {
                caller.stuck = Some(mark).filter(|mark| *mark != Mark::Success);
                caller.turns_left -= 1;
                callers[index].take_if(|caller| caller.turns_left == 0);
            }

            // A look after each canary call sees every rise in the evidence that matters.
            if arm == Arm::Stable {
                continue;
            }
            let (counts, scores) = (&pending.counts, ratings.at(call));
            let just_failed = matches!(mark, Mark::Fault | Mark::Refusal);
            end = match verdict(&canary, counts, scores, just_failed, canary.started_at) {
                Verdict::RollBack(_) => End::RolledBack,
                Verdict::Advance(..) if self.stops_at_a_step => End::Stepped,
                Verdict::Advance(100, _) => End::Promoted,
                Verdict::Advance(percent, _) => {
                    (canary.percent, canary.phase) = (percent, canary.phase + 1);
                    continue;
                }
                Verdict::Stay
                    if self.stops_when_held && hold(&canary, counts, scores).is_some() =>
                {
                    End::Held
                }
                Verdict::Stay => continue,
            };
            break;
        }
        (end, pending.counts.of(Arm::Canary).attempts())
    }

    fn caller(self, id: u32, random: &mut Xoshiro256PlusPlus) -> Caller {
        let habit = if self.habits { 3.0 * random.random::<f64>().powi(2) } else { 1.0 };
        // A hash is as good as random, and takes longer.
        let mut pin = [0; 32];
        random.fill(&mut pin);
        Caller { id, pin: Digest(pin), turns_left: self.turns, stuck: None, habit }
    }
}

impl Version {
    fn mark(self, habit: f64, random: &mut Xoshiro256PlusPlus) -> Mark {
        let mut happens = |rate: f64| random.random::<f64>() < rate * habit;
        match self.trouble {
            (mark, rate) if happens(rate) => mark,
            _ if happens(self.refusals) => Mark::Refusal,
            _ => Mark::Success,
        }
    }

    fn run_time(self, habit: f64, random: &mut Xoshiro256PlusPlus) -> Duration {
        let mut uniform = || 1.0 - random.random::<f64>();
        let normal = (-2.0 * uniform().ln()).sqrt() * (std::f64::consts::TAU * uniform()).cos();
        let stall = if uniform() < self.stalls { 5.0 / uniform() } else { 1.0 };
        let factor = self.slowdown * habit * stall * (SPREAD * normal).exp();
        Duration::from_secs_f64(self.milliseconds * factor / 1e3)
    }
}

/// Thumbs that come late, and each of which changes its caller's mean.
#[derive(Default)]
struct Ratings {
    /// When it comes, whose it is, the call's arm and percentage, and whether it is up.
    coming: VecDeque<(u32, u32, Arm, u8, bool)>,
    /// The first arm and percentage of each caller, its thumbs up there, and all its thumbs.
    callers: HashMap<u32, (Arm, u8, u32, u32)>,
    /// The callers by arm, percentage and twentieths.
    cells: HashMap<(usize, u8, u8), u64>,
    scores: Scores,
}

impl Ratings {
    fn at(&mut self, now: u32) -> &Scores {
        let twentieths = |ups: u32, all: u32| ((ups * 20 + all / 2) / all) as u8;
        while let Some(&(at, id, arm, percent, is_up)) = self.coming.front()
            && at <= now
        {
            self.coming.pop_front();
            let (first_arm, percent, ups, all) =
                self.callers.entry(id).or_insert((arm, percent, 0, 0));
            if *first_arm != arm {
                continue;
            }
            let cell = |ups, all| (arm as usize, *percent, twentieths(ups, all));
            if *all > 0 {
                *self.cells.entry(cell(*ups, *all)).or_default() -= 1;
            }
            (*ups, *all) = (*ups + u32::from(is_up), *all + 1);
            *self.cells.entry(cell(*ups, *all)).or_default() += 1;
        }
        self.cells.retain(|_, pins| *pins > 0);
        self.scores = Scores::default();
        for (&(arm, percent, twentieths), &pins) in &self.cells {
            self.scores.add(Arm::BOTH[arm], percent, twentieths, pins);
        }
        &self.scores
    }
}
