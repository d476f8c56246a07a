//! Whole calls through `Host`: policy, validation, a fresh sandbox and the journal.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};
use skillhost::{Call, Host};
use tokio::runtime::Runtime;

use crate::Options;
use crate::bare::Bare;
use crate::extism::Extism;
use crate::measure::{Contender, contender, heading, median, race};
use crate::project::{self, PARAMETERS, Project, RETURNS, VOWELS, arguments};

pub struct Embedded {
    host: Host,
    runtime: Runtime,
}

impl Embedded {
    pub fn start(project: &Project) -> Result<Self> {
        let runtime = Runtime::new()?;
        Ok(Self { host: runtime.block_on(project.host())?, runtime })
    }

    pub fn call(&self, skill: &str, arguments: Value) -> Result<Value> {
        Ok(self.runtime.block_on(self.host.call(Call::new(skill, arguments))).result?)
    }

    pub fn count(&self, skill: &str) -> Result<()> {
        ensure!(self.call(skill, arguments())?["count"] == VOWELS);
        Ok(())
    }

    pub fn counter<'a>(&'a self, label: &str, skill: &'a str) -> Contender<'a> {
        contender(label, move || self.count(skill))
    }

    pub fn stop(&self) -> Result<()> {
        Ok(self.runtime.block_on(self.host.shutdown())?)
    }
}

fn bare_counter(interruptible: bool) -> Result<impl Fn() -> Result<()> + Sync + use<>> {
    let bare = Bare::new(&project::small("vowels"), interruptible)
        .map_err(|error| anyhow!("{error:#}"))?;
    let (input, output) = (arguments().to_string(), json!({"count": VOWELS}).to_string());
    Ok(move || {
        ensure!(bare.call(&input).is_ok_and(|result| result == output));
        Ok(())
    })
}

pub fn whole(options: &Options) -> Result<()> {
    let project = Project::new()?;
    project.small("vowels", "")?;
    let embedded = Embedded::start(&project)?;
    let mut contenders = vec![
        contender("Bare wasmtime, a fresh instance", bare_counter(false)?),
        contender("The same, async and with epochs", bare_counter(true)?),
        embedded.counter("skillhost, a whole call", "vowels"),
    ];
    if let Some((library, plugin)) = options.extism.as_ref().zip(options.extism_plugin.as_ref()) {
        let extism = Extism::load(library, plugin)?;
        let (input, output) = (arguments().to_string(), json!({"count": VOWELS}).to_string());
        contenders.push(contender("Extism, a fresh plugin", move || {
            ensure!(extism.count_vowels(&input)? == output.as_bytes());
            Ok(())
        }));
    }
    race("In process", contenders)?;
    embedded.stop()
}

pub fn features(options: &Options) -> Result<()> {
    let project = Project::new()?;
    project.small("vowels", "")?;
    project.small("locked", "resources: ['text:{text}']")?;
    project.small("recorded", "permissions: {state: true}")?;
    let command = include_bytes!("../../tests/guests/vowels-command.wasm");
    project.skill("command", &format!("{PARAMETERS}\n{RETURNS}"), command)?;
    let concurrent = include_bytes!("../../tests/guests/concurrent.wasm");
    project.skill("concurrent", &format!("{PARAMETERS}\n{RETURNS}"), concurrent)?;
    for language in &options.language {
        project.run(&["new", language, "--lang", language])?;
        project.run(&["build", &format!("skills/{language}")])?;
    }

    let embedded = &Embedded::start(&project)?;
    let mut contenders = vec![
        embedded.counter("The small Rust skill", "vowels"),
        embedded.counter("As a WASI command", "command"),
        embedded.counter("As a WASI 0.3 command", "concurrent"),
        embedded.counter("With a lock", "locked"),
        embedded.counter("On record before it runs", "recorded"),
    ];
    contenders.extend(options.language.iter().map(|language| {
        contender(&format!("The `--lang {language}` template"), move || {
            embedded.call(language, json!({"name": "Ada"})).map(drop)
        })
    }));
    race("A whole call", contenders)?;
    embedded.stop()
}

pub fn threads() -> Result<()> {
    const SKILLS: usize = 30;
    const ROUNDS: usize = 15;

    let project = Project::new()?;
    let names: Vec<_> = (0..SKILLS).map(|number| format!("vowels_{number}")).collect();
    names.iter().try_for_each(|name| project.small(name, ""))?;
    let embedded = Embedded::start(&project)?;
    names.iter().try_for_each(|name| embedded.count(name))?;
    let ours = |turn: usize| embedded.count(&names[turn % SKILLS]);
    let bare = bare_counter(false)?;

    heading(&["Calls a second", "1 thread", "2 threads", "Ratio", "Cores that 1 thread uses"]);
    let row = |label: &str, call: &(dyn Fn(usize) -> Result<()> + Sync)| {
        let rounds = (0..ROUNDS).map(|_| {
            let ([one, cores], [two, _]) = (rate(1, call)?, rate(2, call)?);
            Ok([one, two, two / one, cores])
        });
        let rounds = rounds.collect::<Result<Vec<_>>>()?;
        let [one, two, ratio, cores] =
            std::array::from_fn(|at| median(rounds.iter().map(|round| round[at]).collect()));
        println!("| {label} | {one:.0} | {two:.0} | {ratio:.2} | {cores:.2} |");
        anyhow::Ok(())
    };
    row("Bare wasmtime, one component", &|_| bare())?;
    row("skillhost, 30 skills", &ours)?;
    embedded.stop()
}

/// Calls a second, and the cores that the whole process kept busy.
fn rate(threads: usize, call: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<[f64; 2]> {
    // Long enough that the journal's queue cannot hide a backlog.
    const SPAN: Duration = Duration::from_secs(1);

    let busy = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime));
    let (start, before) = (Instant::now(), busy()?);
    let work = |offset: usize| {
        let mut calls = 0;
        while start.elapsed() < SPAN {
            call(offset + calls)?;
            calls += 1;
        }
        anyhow::Ok(calls)
    };
    let calls: Result<usize> = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|n| scope.spawn(move || work(n * 7))).collect();
        workers.into_iter().map(|worker| worker.join().expect("a caller panicked")).sum()
    });
    let seconds = start.elapsed().as_secs_f64();
    Ok([calls? as f64 / seconds, (busy()? - before).as_secs_f64() / seconds])
}
