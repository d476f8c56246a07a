//! Measures how well the router, or a real model in its place, picks skills for labelled prompts.

mod report;
mod selector;

use std::time::Instant;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};

pub(crate) use self::report::Report;
pub(crate) use self::selector::Selector;
use crate::call::Actor;
use crate::host::Host;
use crate::router::{Case, Route};

/// How to run the cases.
pub(crate) struct Run {
    pub actor: Actor,
    /// The router, if there is none.
    pub selector: Option<Selector>,
    pub repeat: usize,
    /// How many prompts are under way at once.
    pub jobs: usize,
}

/// What was picked for one prompt, once.
struct Answer {
    skill: Option<String>,
    /// Only the router ranks.
    route: Option<Route>,
    milliseconds: f64,
}

impl Run {
    /// Calls `answered` after each of the answers, of which each case has `repeat`.
    pub async fn measure(
        &self,
        host: &Host,
        cases: &[Case],
        answered: impl Fn(),
    ) -> Result<Report> {
        if self.selector.is_none() {
            // So that no answer's time includes building the index.
            host.route("", self.actor).await?;
        }
        let asked = cases.iter().flat_map(|case| std::iter::repeat_n(case, self.repeat));
        let answers = stream::iter(asked).map(async |case| {
            let answer = self.answer(host, &case.prompt).await;
            answered();
            answer.with_context(|| format!("the case on line {}", case.line))
        });
        let answers: Vec<Answer> = answers.buffered(self.jobs).try_collect().await?;
        Ok(Report::new(cases, &answers, self.repeat))
    }

    async fn answer(&self, host: &Host, prompt: &str) -> Result<Answer> {
        let start = Instant::now();
        let (skill, route) = match &self.selector {
            Some(selector) => (selector.select(prompt).await?, None),
            None => {
                let route = host.route(prompt, self.actor).await?;
                (route.skill.clone(), Some(route.without_blocked()))
            }
        };
        Ok(Answer { skill, route, milliseconds: start.elapsed().as_secs_f64() * 1000.0 })
    }
}
