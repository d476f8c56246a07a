//! What becomes of a key when its call ends.

use crate::call::{Effect, Ending};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    /// A repeat runs.
    Free,
    /// A repeat gets this outcome.
    Kept,
    /// A repeat gets `outcome_unknown`.
    Unknown,
    /// A repeat goes on from the refusal.
    Paused,
}

impl Fate {
    /// For a call that ran. `met_passing_refusal` holds if it has had no effect since one.
    pub fn of(ending: &Ending, met_passing_refusal: bool) -> Self {
        match ending.effect {
            _ if ending.result.is_ok() => Self::Kept,
            _ if ending.is_cut_off() => Self::Unknown,
            Effect::Unknown => Self::Unknown,
            Effect::None if met_passing_refusal => Self::Free,
            Effect::Happened if met_passing_refusal => Self::Paused,
            Effect::None | Effect::Happened => Self::Kept,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::call::{Blame, ErrorKind, Failure};

    #[test]
    fn the_table() {
        use ErrorKind::{Cancelled, Crashed, SkillError, Timeout};
        for (kind, effect, refused, fate) in [
            (None, Effect::Unknown, true, Fate::Kept),
            (Some(Timeout), Effect::None, true, Fate::Unknown),
            (Some(Cancelled), Effect::Happened, true, Fate::Unknown),
            (Some(SkillError), Effect::Unknown, true, Fate::Unknown),
            (Some(SkillError), Effect::None, true, Fate::Free),
            (Some(Crashed), Effect::Happened, true, Fate::Paused),
            (Some(SkillError), Effect::None, false, Fate::Kept),
            (Some(Crashed), Effect::Happened, false, Fate::Kept),
        ] {
            let result = kind.map_or(Ok(().into()), |kind| Err(Failure::new(kind, "")));
            let ending = Ending { result, blame: Blame::Nobody, effect };
            assert_eq!(Fate::of(&ending, refused), fate, "{ending:?}");
        }
    }
}
