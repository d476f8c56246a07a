//! What skills and past requests cost the router: to start, to learn, and to answer.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use skillhost::Actor;

use crate::measure::{Samples, heading};
use crate::project::Project;

/// Skills, and the past requests of each. The first is the size of ToolE.
const SIZES: [(usize, usize); 5] = [(170, 30), (1_000, 30), (10_000, 0), (10_000, 3), (10_000, 30)];
const VOCABULARY: f64 = 50_000.0;

pub fn run() -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    heading(&["Skills", "Past requests", "Start, ms", "First route, ms", "Query, µs", "p99, µs"]);
    for (skills, each) in SIZES {
        let mut rng = StdRng::seed_from_u64(0);
        let project = project(skills, each, &mut rng)?;
        let began = Instant::now();
        let host = runtime.block_on(project.host())?;
        let route = |text: &str| runtime.block_on(host.route(text, Actor::Model));
        let start = began.elapsed();
        route("")?;
        let first = began.elapsed() - start;

        let requests = Vec::from_iter((0..1_000).map(|it| text(it * 7 % skills, &mut rng)));
        let mut requests = requests.iter().cycle();
        let times = Samples::take(Duration::from_secs(2), || {
            let route = route(requests.next().expect("they go round"))?;
            ensure!(!route.candidates.is_empty() && !route.example, "{route:?}");
            Ok(())
        })?;
        let (examples, start, first) = (skills * each, start.as_millis(), first.as_millis());
        let [median, slow] = [0.5, 0.99].map(|quantile| times.micros(quantile));
        println!("| {skills} | {examples} | {start} | {first} | {median:.0} | {slow:.0} |");
    }
    Ok(())
}

fn project(skills: usize, each: usize, rng: &mut StdRng) -> Result<Project> {
    let (project, mut lines) = (Project::new()?, String::new());
    for skill in 0..skills {
        let name = format!("skill_{skill}");
        let manifest = format!("name: {name}\ndescription: {}", text(skill, rng));
        project.write(&format!("skills/{name}/manifest.yaml"), manifest)?;
        for _ in 0..each {
            lines += &format!("{}\n", json!({"prompt": text(skill, rng), "expected": name}));
        }
    }
    project.write("past.jsonl", lines)?;
    project.write("skillhost.yaml", "router: {examples: past.jsonl}")?;
    Ok(project)
}

/// Four of the skill's ten words, which it shares with its neighbours, among ten that are as
/// unevenly common as a language's.
fn text(skill: usize, rng: &mut StdRng) -> String {
    let words = (0..14).map(|at| match at % 4 {
        0 => word(1_000 + skill * 3 + rng.random_range(0..10)),
        _ => word(VOCABULARY.powf(rng.random_range(0.0..1.0)) as usize),
    });
    Vec::from_iter(words).join(" ")
}

/// In letters, since digits would be a word of their own.
fn word(number: usize) -> String {
    let letter = |place| char::from(b"bcdfghjklmnpqrtvwxz"[number / 19_usize.pow(place) % 19]);
    (0..4).map(letter).chain(['o', 'k']).collect()
}
