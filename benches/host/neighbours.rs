//! A small call over HTTP, on a quiet host and beside guests that spin until their timeout.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::measure::{Samples, heading};
use crate::project::Project;
use crate::server::Server;

const SPINNERS: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(1);
const ROUNDS: usize = 5;

pub fn run() -> Result<()> {
    let project = Project::new()?;
    project.small("vowels", "")?;
    project.probe("spinner", "limits: {timeout: 1s}")?;
    let server = Server::start(&project)?;
    let mut client = server.connect()?;
    client.call("spinner", json!({}))?;
    Samples::take(TIMEOUT / 4, || client.count("vowels"))?;

    let spin = || {
        let (mut client, start) = (server.connect()?, Instant::now());
        let outcome = client.call("spinner", json!({"steps": [{"op": "spin"}]}))?;
        ensure!(outcome["error"]["kind"] == "timeout", "{outcome}");
        Ok(start.elapsed())
    };
    let [mut quiet, mut beside, mut timeouts] = <[Samples; 3]>::default();
    for _ in 0..ROUNDS {
        quiet.0.extend(Samples::take(TIMEOUT, || client.count("vowels"))?.0);
        thread::scope(|scope| {
            let spinners: Vec<_> = (0..SPINNERS).map(|_| scope.spawn(spin)).collect();
            beside.0.extend(Samples::take(TIMEOUT, || client.count("vowels"))?.0);
            for spinner in spinners {
                timeouts.0.push(spinner.join().expect("a caller panicked")?);
            }
            anyhow::Ok(())
        })?;
    }

    heading(&["A small call over HTTP", "Quiet, µs", "Beside 32 spinning guests, µs", "Ratio"]);
    for (label, quantile) in [("p50", 0.5), ("p90", 0.9), ("p99", 0.99)] {
        let (quiet, beside) = (quiet.micros(quantile), beside.micros(quantile));
        println!("| {label} | {quiet:.0} | {beside:.0} | {:.2} |", beside / quiet);
    }
    let [median, worst] = [0.5, 1.0].map(|quantile| timeouts.micros(quantile) / 1e4 - 100.0);
    println!(
        "\nTheir 1 s timeouts reached the client {median:.1}% late, and {worst:.1}% at worst."
    );
    server.stop()
}
