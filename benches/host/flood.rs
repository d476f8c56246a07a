//! A quiet token's small call, on an idle host and while another token floods it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::measure::{Samples, heading};
use crate::project::Project;
use crate::server::Server;

/// Each message has as many calls as one token may run, so this is ten times the capacity.
const MESSAGES: usize = 10;
const CALLS: usize = 128;
const SPAN: Duration = Duration::from_secs(2);
const ROUNDS: usize = 3;
const TOKENS: [(&str, &str); 2] =
    [("QUIET", "the-token-of-the-quiet-one"), ("LOUD", "the-token-of-the-loud-one")];

pub fn run() -> Result<()> {
    let project = Project::new()?;
    let tokens =
        TOKENS.map(|(env, _)| json!({"name": env.to_lowercase(), "env": env, "actors": ["model"]}));
    project.write("skillhost.yaml", json!({"tokens": tokens}).to_string())?;
    project.small("vowels", "")?;
    project.probe("lookup", "")?;
    let mut command = project.command(&Server::ARGS);
    command.envs(TOKENS);
    let server = Server::spawn(command)?;
    let mut client = server.connect()?.with_token(TOKENS[0].1);
    client.call("lookup", json!({}))?;
    Samples::take(SPAN / 8, || client.count("vowels"))?;

    // A slow API, as far as the host can tell.
    let input = json!({"steps": [{"op": "sleep", "ms": 200}]});
    let call =
        |id| json!({"type": "tool_use", "id": format!("t{id}"), "name": "lookup", "input": input});
    let message = Value::from_iter((0..CALLS).map(call)).to_string();
    let [mut idle, mut beside] = <[Samples; 2]>::default();
    for _ in 0..ROUNDS {
        idle.0.extend(Samples::take(SPAN, || client.count("vowels"))?.0);
        let is_over = AtomicBool::new(false);
        let flood = || {
            let mut client = server.connect()?.with_token(TOKENS[1].1);
            while !is_over.load(Relaxed) {
                client.send("POST", "/v1/dispatch?format=anthropic", &message)?;
                let reply = client.reply()?;
                ensure!(reply.get("error").is_none(), "{reply}");
            }
            anyhow::Ok(())
        };
        thread::scope(|scope| {
            let flooders: Vec<_> = (0..MESSAGES).map(|_| scope.spawn(flood)).collect();
            thread::sleep(SPAN / 8);
            let samples = Samples::take(SPAN, || client.count("vowels"));
            is_over.store(true, Relaxed);
            beside.0.extend(samples?.0);
            flooders.into_iter().try_for_each(|it| it.join().expect("a caller panicked"))
        })?;
    }

    heading(&["A quiet token's call over HTTP", "Idle, µs", "Beside a flood, µs", "Ratio"]);
    for (label, quantile) in [("p50", 0.5), ("p90", 0.9), ("p99", 0.99)] {
        let (idle, beside) = (idle.micros(quantile), beside.micros(quantile));
        println!("| {label} | {idle:.0} | {beside:.0} | {:.2} |", beside / idle);
    }
    server.stop()
}
