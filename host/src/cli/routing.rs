//! `route`, `eval` and `examples`.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish};
use serde_json::json;

use super::Global;
use super::output::{note, print_json, print_json_line, print_line, shorten, table};
use crate::bundle::Digest;
use crate::call::Actor;
use crate::error::Error;
use crate::eval::{Report, Run, Selector};
use crate::host::Host;
use crate::providers::Format;
use crate::router::{self, Candidate, Route, RouteDecision};
use crate::units::parse_since;

/// The rows of a list that a terminal gets. `--json` has them all.
const ROWS: usize = 10;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Decide which skill a request is for, without running it
    Route {
        /// The request, or `/name arguments`
        #[arg(required = true)]
        text: Vec<String>,
        /// Who asks
        #[arg(long, default_value = "model")]
        actor: Actor,
    },
    /// Measure the router, or a real model, on labelled prompts
    Eval(Box<Eval>),
    /// Print the requests that `router.capture` has kept, as lines for `router.examples`
    Examples {
        /// A time ago, such as 7d, or a date or an RFC 3339 time
        #[arg(long, value_name = "WHEN", value_parser = parse_since)]
        since: Option<SystemTime>,
    },
}

#[derive(clap::Args)]
pub(super) struct Eval {
    /// Lines of {"prompt": TEXT, "expected": NAME or null}
    #[arg(value_name = "CASES.jsonl")]
    cases: PathBuf,
    /// Who asks
    #[arg(long, default_value = "model")]
    actor: Actor,
    /// A shell command that reads {"prompt", "skills"} and prints a skill's name, or nothing
    #[arg(long, value_name = "COMMAND", conflicts_with = "endpoint")]
    selector: Option<String>,
    /// An OpenAI-compatible API, whose model is offered the skills as tools
    #[arg(long, value_name = "URL", requires = "model")]
    endpoint: Option<url::Url>,
    /// The model to ask for at the endpoint
    #[arg(long, requires = "endpoint")]
    model: Option<String>,
    /// The environment variable that holds the endpoint's key
    #[arg(long, value_name = "VARIABLE", requires = "endpoint")]
    api_key_env: Option<String>,
    /// Ask each prompt this often, to see how stable the answers are
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
    /// How many prompts to ask at once
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// How long a selector or an endpoint may take over one prompt
    #[arg(long, default_value = "2m", value_parser = humantime::parse_duration)]
    timeout: Duration,
    #[command(flatten)]
    gates: Gates,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Exit with 1 unless these hold (rates from 0 to 1)")]
struct Gates {
    #[arg(long, value_name = "RATE", value_parser = rate)]
    min_top1: Option<f64>,
    #[arg(long, value_name = "RATE", value_parser = rate)]
    min_recall_at_5: Option<f64>,
    #[arg(long, value_name = "RATE", value_parser = rate)]
    min_accuracy: Option<f64>,
    #[arg(long, value_name = "RATE", value_parser = rate)]
    min_precision: Option<f64>,
    #[arg(long, value_name = "RATE", value_parser = rate)]
    min_recall: Option<f64>,
    #[arg(long, value_name = "RATE", value_parser = rate)]
    min_f1: Option<f64>,
    #[arg(long, value_name = "RATE", value_parser = rate)]
    min_stability: Option<f64>,
    #[arg(long, value_name = "RATE", value_parser = rate)]
    max_false_activation: Option<f64>,
}

pub(super) async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    match command {
        Command::Examples { since } => {
            print_examples(&global.store_host().await?, since).await?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Route { text, actor } => {
            let route = global.host().await?.route(&text.join(" "), actor).await?;
            if global.json { print_json(&route) } else { print_route(&route) }?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Eval(eval) => {
            let report = eval.measure(&global.host().await?).await?;
            if global.json { print_json(&report) } else { print_report(&report) }?;
            let failures = eval.gates.failures(&report);
            failures.iter().for_each(note);
            Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
        }
    }
}

impl Eval {
    async fn measure(&self, host: &Host) -> Result<Report> {
        let skills = host.skills();
        let names = skills.iter().map(|skill| skill.name().as_str()).collect();
        let cases = router::read_cases(&self.cases, &names)?;
        let (actor, repeat, jobs) = (self.actor, self.repeat.into(), self.jobs.get());
        let run = Run { actor, selector: self.selector(host)?, repeat, jobs };
        let bar = ProgressBar::new((cases.len() * repeat) as u64);
        let bar = bar.with_finish(ProgressFinish::AndClear);
        run.measure(host, &cases, || bar.inc(1)).await
    }

    fn selector(&self, host: &Host) -> Result<Option<Selector>> {
        let tools = || host.tools(Format::Openai, self.actor);
        let Some((url, model)) = self.endpoint.clone().zip(self.model.clone()) else {
            let command = self.selector.clone();
            return Ok(command.map(|it| Selector::command(it, tools(), self.timeout)));
        };
        let key = self.api_key_env.as_deref().map(|variable| {
            // The name is not repeated, in case it is the key itself.
            let unset = "--api-key-env: no such variable is set; give the variable's name";
            host.env(variable).map(str::to_owned).ok_or_else(|| Error::Invalid(unset.to_owned()))
        });
        Selector::endpoint(url, model, key.transpose()?, tools(), self.timeout).map(Some)
    }
}

impl Gates {
    /// A figure that these cases cannot give fails its gate, which would otherwise guard nothing.
    fn failures(&self, report: &Report) -> Vec<String> {
        let gates = [
            ("min-top1", self.min_top1, report.top1),
            ("min-recall-at-5", self.min_recall_at_5, report.recall_at_5),
            ("min-accuracy", self.min_accuracy, report.accuracy),
            ("min-precision", self.min_precision, report.precision),
            ("min-recall", self.min_recall, report.recall),
            ("min-f1", self.min_f1, report.f1),
            ("min-stability", self.min_stability, report.stability),
            ("max-false-activation", self.max_false_activation, report.false_activation),
        ];
        let failures = gates.into_iter().filter_map(|(flag, bound, figure)| {
            let bound = bound?;
            let holds =
                |figure| if flag.starts_with("min") { figure >= bound } else { figure <= bound };
            match figure {
                Some(figure) if holds(figure) => None,
                Some(figure) => Some(format!("--{flag} {bound} is not met: it is {figure:.4}")),
                None => Some(format!("--{flag} {bound} is not met: this run gives no such figure")),
            }
        });
        failures.collect()
    }
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate| (0.0..=1.0).contains(rate));
    rate.ok_or("use a fraction from 0 to 1, such as 0.9")
}

/// Each pair once, oldest first.
async fn print_examples(host: &Host, since: Option<SystemTime>) -> Result<()> {
    let mut seen = HashSet::new();
    let mut page = host.captured(since, None).await?;
    while !page.is_empty() {
        for it in page.iter().filter(|it| seen.insert(Digest::of_parts([&it.prompt, &it.skill]))) {
            print_json_line(&json!({"prompt": it.prompt, "expected": it.skill}))?;
        }
        page = host.captured(since, page.last()).await?;
    }
    if seen.is_empty() {
        note(
            "No request has been captured. That takes `router.capture: true`, and a search and a call in one conversation.",
        );
    }
    Ok(())
}

fn print_route(route: &Route) -> Result<()> {
    let decision = match (&route.skill, route.decision) {
        (Some(skill), _) => format!("select {skill}"),
        (None, RouteDecision::Ask) => "ask".to_owned(),
        (None, _) => "abstain".to_owned(),
    };
    print_line(format!("{decision}\n{}", route.reason))?;
    print_line(format!(
        "Asked as {} ({}), adapter {}.",
        route.actor, route.channel, route.adapter
    ))?;
    if let Some(arguments) = &route.arguments {
        print_line(format!("Arguments: {arguments}"))?;
    } else if !route.candidates.is_empty() {
        let row = |it: &Candidate| [it.skill.clone(), format!("{:.3}", it.score), why(it)];
        section(&["CANDIDATE", "SCORE", "WHY"], route.candidates.iter().map(row))?;
    }
    let blocked = route.blocked.iter().map(|it| [it.skill.clone(), it.reason.clone()]);
    section(&["BLOCKED", "BY"], blocked)
}

fn why(candidate: &Candidate) -> String {
    let list = |label, words: &[String]| {
        (!words.is_empty()).then(|| format!("{label} {}", words.join(", ")))
    };
    let parts = [
        list("matched", &candidate.matched),
        list("related", &candidate.related),
        candidate.similarity.map(|similarity| format!("similarity {similarity}")),
        candidate.lowered_by.as_ref().map(|text| format!("lowered by \"{}\"", shorten(text, 40))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn print_report(report: &Report) -> Result<()> {
    let counts = &report.counts;
    let times =
        if report.repeat > 1 { format!(", {} times each", report.repeat) } else { String::new() };
    print_line(format!(
        "{} cases{times}\n\
         Expecting a skill: {} correct, {} wrong skill, {} missed\n\
         Expecting none: {} correct, {} false activations\n\
         Would have asked the user: {}",
        report.cases,
        counts.correct,
        counts.wrong_skill,
        counts.missed,
        counts.correct_abstentions,
        counts.false_activations,
        counts.asked,
    ))?;
    if report.examples > 0 {
        print_line(format!(
            "Among the router's examples, and so no test of it: {}",
            report.examples
        ))?;
    }
    let rates = [
        ("top-1", report.top1),
        ("recall at 5", report.recall_at_5),
        ("accuracy", report.accuracy),
        ("precision", report.precision),
        ("recall", report.recall),
        ("F1", report.f1),
        ("false activation", report.false_activation),
        ("stability", report.stability),
    ];
    let rates =
        rates.iter().filter_map(|(name, it)| Some([(*name).into(), format!("{:.3}", (*it)?)]));
    section(&[], rates.collect::<Vec<_>>().into_iter())?;

    let name = |skill: &Option<String>| skill.as_deref().unwrap_or("(none)").to_owned();
    let confusions = report.confusions.iter();
    let confusions =
        confusions.map(|it| [name(&it.expected), it.selected.clone(), it.count.to_string()]);
    section(&["EXPECTED", "CONFUSED WITH", "TIMES"], confusions)?;
    let mistakes = report.mistakes.iter().map(|it| {
        [it.line.to_string(), name(&it.expected), name(&it.selected), shorten(&it.prompt, 60)]
    });
    section(&["LINE", "EXPECTED", "SELECTED", "PROMPT"], mistakes)?;

    match (report.threshold, report.suggested_threshold.zip(report.suggested_accuracy)) {
        (Some(current), Some((suggested, accuracy))) if suggested != current => {
            print_line(format!(
                "\nSuggested threshold: {suggested}, for an accuracy of {accuracy:.3}. It is now \
             {current}; set `router.threshold` to change it."
            ))
        }
        (Some(current), _) => {
            print_line(format!("\nSuggested threshold: {current}, as it is now."))
        }
        (None, _) => Ok(()),
    }
}

/// The first rows of a table, after a blank line. Nothing if there are none.
fn section<const N: usize>(
    header: &[&str],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> Result<()> {
    let more = rows.len().saturating_sub(ROWS);
    if rows.len() > 0 {
        print_line("")?;
        table(header, rows.take(ROWS))?;
    }
    if more > 0 {
        print_line(format!("and {more} more, which --json lists"))?;
    }
    Ok(())
}
