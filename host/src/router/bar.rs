//! From fits to scores, and what a score has to reach.

/// As many as a person, or a model, can choose among at a glance.
const CANDIDATES: usize = 5;
/// Below this lead, the first of two skills is right about as often as it is wrong.
const MARGIN: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bar {
    /// The score that the best skill needs.
    pub threshold: f64,
    /// The lead that it needs over the next.
    pub margin: f64,
}

impl Bar {
    /// The more skills there are, the better the best of them fits by mere chance.
    pub(super) fn usual(skills: usize) -> Self {
        let threshold = rounded((0.29 + 0.037 * (skills.max(1) as f64).ln()).min(0.5));
        Self { threshold, margin: MARGIN }
    }
}

/// The skills that fit best, best first. Of equals, the earlier comes first.
pub(super) fn best(fits: &[f32]) -> Vec<usize> {
    let mut best: Vec<usize> = Vec::with_capacity(CANDIDATES + 1);
    // What rounds to a score of 0 is no candidate.
    let mut floor = 1e-6;
    for (skill, fit) in fits.iter().enumerate() {
        if *fit > floor {
            best.insert(best.partition_point(|other| fits[*other] >= *fit), skill);
            best.truncate(CANDIDATES);
            floor = best.get(CANDIDATES - 1).map_or(floor, |last| fits[*last]);
        }
    }
    best
}

/// Fits crowd near 0. The root spreads them over the range.
pub(super) fn score(fit: f32) -> f64 {
    rounded(fit.sqrt().min(1.0).into())
}

/// Decisions are made on the figures that are shown.
pub(crate) fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}
