//! What the size of the catalog costs a command, a server's start, and an idle server.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::measure::{contender, heading, median, race};
use crate::project::{PARAMETERS, Project, TEXT};
use crate::server::Server;

const ROUNDS: usize = 11;
/// Files this new are not taken from the catalog's cache, and a server may still be finishing.
const SETTLE: Duration = Duration::from_secs(3);

pub fn run() -> Result<()> {
    let (ten, thousand, ten_thousand) = (project(10)?, project(1_000)?, project(10_000)?);
    sleep(SETTLE);

    let text = format!("text={TEXT}");
    let call = ["call", "vowels", &text];
    race(
        "One `skillhost call`",
        vec![
            contender("10 skills", || ten.run(&call)),
            contender("1,000 skills", || thousand.run(&call)),
        ],
    )?;

    let rounds = (0..ROUNDS).map(|_| Ok([start(&thousand)?, start(&ten_thousand)?]));
    let rounds = rounds.collect::<Result<Vec<_>>>()?;
    heading(&["A server", "1,000 skills", "10,000 skills", "Ratio"]);
    let labels = ["Start, ms", "First list, ms", "First route, ms", "All three, ms", "Peak, MiB"];
    for (row, label) in labels.into_iter().enumerate() {
        let [small, large] = [0, 1].map(|at| median(rounds.iter().map(|it| it[at][row]).collect()));
        let ratio = median(rounds.iter().map(|[small, large]| large[row] / small[row]).collect());
        println!("| {label} | {small:.1} | {large:.1} | {ratio:.1} |");
    }
    idle(&thousand)
}

fn start(project: &Project) -> Result<[f64; 5]> {
    let begun = Instant::now();
    let now = || begun.elapsed().as_secs_f64() * 1e3;
    let server = Server::start(project)?;
    let (mut client, started) = (server.connect()?, now());
    client.send("GET", "/v1/tools?format=openai", "")?;
    let (list, listed) = (client.body()?, now());
    client.send("POST", "/v1/route", &json!({"text": "count the vowels here"}).to_string())?;
    let route = client.reply()?;
    ensure!(route["candidates"][0]["skill"] == "vowels", "{route}");
    let routed = now();
    ensure!(serde_json::from_slice::<Value>(&list)?.is_array());
    Ok([started, listed - started, routed - listed, routed, server.mebibytes("VmHWM")?])
}

fn idle(project: &Project) -> Result<()> {
    let server = Server::start(project)?;
    server.connect()?.count("vowels")?;
    sleep(SETTLE);
    let before = server.wake_ups()?;
    sleep(SETTLE);
    let wake_ups = (server.wake_ups()? - before) / SETTLE.as_secs_f64();
    let resident = server.mebibytes("VmRSS")?;
    println!(
        "\nIdle after one call, with 1,000 skills: {resident:.1} MiB resident, \
         {wake_ups:.1} wake-ups a second."
    );
    server.stop()
}

/// The small skill, among others whose descriptions differ as real ones do.
fn project(skills: usize) -> Result<Project> {
    let project = Project::new()?;
    project.small("vowels", "")?;
    for number in 1..skills {
        let word = |salt: usize| format!("topic{}", (number * salt) % (skills / 2 + salt));
        let [a, b, c, d] = [3, 7, 11, 13].map(word);
        let manifest = format!(
            "name: skill_{number}\ndescription: Looks up the {a} of a {b}. Use it when someone \
             asks about {c}, and not for {d}.\ntags: [{a}]\nrouting: {{examples: [what is my {b}]}}\n\
             {PARAMETERS}"
        );
        project.write(&format!("skills/skill_{number}/manifest.yaml"), manifest)?;
        let handler = project.path(&format!("skills/skill_{number}/handler.wasm"));
        fs::hard_link(project.path("skills/vowels/handler.wasm"), handler)?;
    }
    Ok(project)
}
