//! Compares the arms on a value between 0 and 1, of which more is worse.

use super::canary::Arm;

/// Alike arms are this many standard errors apart at one look in twenty. That is enough to hold.
pub(super) const MEASURABLY: f64 = 1.645;
/// How steeply the odds of being on a bad canary might rise with the value, as logarithms.
const SLOPES: [f64; 4] = [1.0, 2.0, 4.0, 8.0];

/// Calls or pins that have the same value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub arm: Arm,
    /// The canary's share when they were routed. Only [`evidence`] reads it.
    pub percent: u32,
    pub value: f64,
    pub count: f64,
}

/// Their number, and their mean, which is not a number if there are none.
pub(super) fn mean<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> (f64, f64) {
    let (count, sum) = samples
        .into_iter()
        .fold((0.0, 0.0), |(count, sum), it| (count + it.count, sum + it.count * it.value));
    (count, sum / count)
}

/// By how many standard errors the canary's mean is worse. 0 if there is nothing to compare.
pub(super) fn gap(samples: &[Sample]) -> f64 {
    let (count, centre) = mean(samples);
    let squares: f64 = samples.iter().map(|it| it.count * (it.value - centre).powi(2)).sum();
    let [(m, theirs), (n, ours)] =
        Arm::BOTH.map(|arm| mean(samples.iter().filter(|it| it.arm == arm)));
    // Equal values differ from their mean by rounding.
    if m == 0.0 || n == 0.0 || squares < f64::EPSILON {
        return 0.0;
    }
    (ours - theirs) / (squares / count * (1.0 / m + 1.0 / n)).sqrt()
}

/// If the arms are alike, a sample is on the canary with probability `w`, whatever its value. If
/// the canary is worse, its odds are `r = exp(slope · (value - mean))` times as high. This is the
/// ratio of the two likelihoods, averaged over [`SLOPES`]. The samples must be independent.
pub(super) fn evidence(samples: &[Sample]) -> f64 {
    let gap = gap(samples);
    if gap <= 0.0 {
        return 1.0;
    }
    let (_, centre) = mean(samples);
    let likelihood_ratio = |slope: f64| {
        let log = |it: &Sample| {
            let ratio = (slope * (it.value - centre)).exp();
            it.count * log_likelihood_ratio(it.arm, it.percent, ratio)
        };
        samples.iter().map(log).sum::<f64>().exp()
    };
    let evidence = SLOPES.map(likelihood_ratio).iter().sum::<f64>() / SLOPES.len() as f64;
    // One arm may be sampled more than its share, as by a judge that mostly looks at the canary.
    // The gap does not rest on the share, and this is the most that it could be worth.
    evidence.min((gap * gap / 2.0).exp())
}

/// For an event on `arm`, if the canary has it `ratio` times as often and not just as often.
pub(super) fn log_likelihood_ratio(arm: Arm, percent: u32, ratio: f64) -> f64 {
    let share = f64::from(percent) / 100.0;
    let weight = if arm == Arm::Canary { ratio } else { 1.0 };
    (weight / (1.0 - share + share * ratio)).ln()
}
