//! How often a skill may be called, by its name.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::call::{ErrorKind, Failure};
use crate::catalog::Skill;
use crate::manifest::Name;
use crate::units::Rate;

#[derive(Default)]
pub(crate) struct Rates {
    windows: Mutex<HashMap<Name, Window>>,
}

impl Rates {
    /// So that a call which the rate would refuse does not wait first.
    pub fn check(&self, skill: &Skill) -> Result<(), Failure> {
        self.with_room(skill, |_, _| ()).map(drop)
    }

    pub fn spend(&self, skill: &Skill) -> Result<Option<Spent>, Failure> {
        self.with_room(skill, |window, at| {
            window.0.push_back(at);
            Spent { skill: skill.name().clone(), at }
        })
    }

    pub fn refund(&self, Spent { skill, at }: Spent) {
        if let Some(Window(times)) = self.windows.lock().get_mut(&skill)
            && let Ok(index) = times.binary_search(&at)
        {
            times.remove(index);
        }
    }

    fn with_room<T>(
        &self,
        skill: &Skill,
        then: impl FnOnce(&mut Window, Instant) -> T,
    ) -> Result<Option<T>, Failure> {
        let Some(rate) = skill.manifest.limits.rate else { return Ok(None) };
        let mut windows = self.windows.lock();
        let (window, now) = (windows.entry(skill.name().clone()).or_default(), Instant::now());
        let Some(wait) = window.wait(rate, now) else { return Ok(Some(then(window, now))) };
        let seconds = wait.as_secs_f64().ceil();
        let message = format!("`{}` is called too often. Try again in {seconds} s.", skill.name());
        Err(Failure { retry_after: Some(wait), ..Failure::new(ErrorKind::RateLimited, message) })
    }
}

/// One call's part of its skill's rate.
pub(crate) struct Spent {
    skill: Name,
    at: Instant,
}

/// When the calls of the last period were let in.
#[derive(Default)]
struct Window(VecDeque<Instant>);

impl Window {
    /// How long it will be until there is room, if there is none.
    fn wait(&mut self, rate: Rate, now: Instant) -> Option<Duration> {
        while self.0.pop_front_if(|then| *then + rate.period <= now).is_some() {}
        let excess = self.0.len().checked_sub(rate.calls as usize)?;
        Some(self.0[excess] + rate.period - now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_stretch_of_a_period_holds_more_than_the_rate() {
        let (start, mut window) = (Instant::now(), Window::default());
        let rate = "2/10s".parse().unwrap();
        for (second, wait) in
            [(0, None), (9, None), (9, Some(1)), (10, None), (11, Some(8)), (19, None)]
        {
            let now = start + Duration::from_secs(second);
            assert_eq!(window.wait(rate, now), wait.map(Duration::from_secs), "at {second} s");
            window.0.extend(wait.is_none().then_some(now));
        }
    }
}
