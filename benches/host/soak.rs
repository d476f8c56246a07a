//! Calls over HTTP, mixed with misbehaving guests, cancellations and swapped versions, against a
//! server that may open 1,024 files. Every answer is checked, and so is the journal.

use std::process::Command;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::measure::{heading, median};
use crate::project::{self, PARAMETERS, Project};
use crate::server::{Client, Server};

const CLIENTS: usize = 16;
/// Each kind of mischief comes once in this many calls.
const CYCLE: u64 = 1000;
const SWAPS: u64 = 100;
/// What may be gained between the second fifth of the run and the last.
const MEMORY_SLACK_MIB: f64 = 4.0;
const DESCRIPTOR_SLACK: f64 = 8.0;

pub fn run(calls: u64) -> Result<()> {
    let project = Project::new()?;
    project.small("vowels", "")?;
    project.small("swapped", "")?;
    project.small("locked", "resources: ['text:{text}']")?;
    project.probe("unruly", "limits: {memory: 8MiB, output: 64KiB}")?;
    project.probe("hurried", "limits: {timeout: 20ms}")?;
    project.probe("stateful", "permissions: {state: true}\nresources: [counter]")?;
    project.probe("left", "permissions: {filesystem: [{write: out, as: /out}]}")?;
    let server = Server::spawn(with_few_descriptors(&project.command(&Server::ARGS)))?;
    let earlier = fill_the_pool(&server)?;

    let (next, start) = (AtomicU64::new(0), Instant::now());
    let work = || {
        let mut client = server.connect()?;
        loop {
            let number = next.fetch_add(1, Relaxed);
            if number >= calls {
                return anyhow::Ok(());
            }
            one_call(&project, &server, &mut client, number)
                .inspect_err(|_| next.store(calls, Relaxed))?;
        }
    };
    let samples = thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|_| scope.spawn(work)).collect();
        let samples = (1..=SWAPS).map(|swap| {
            while next.load(Relaxed) < calls * swap / (SWAPS + 1) {
                sleep(Duration::from_millis(10));
            }
            let sample = [server.mebibytes("VmRSS")?, server.descriptors()? as f64];
            deploy(&project, swap).map(|()| sample)
        });
        let samples = samples.collect::<Result<Vec<_>>>();
        clients.into_iter().try_for_each(|client| client.join().expect("a client panicked"))?;
        samples
    })?;
    let seconds = start.elapsed().as_secs();
    server.stop()?;

    heading(&["Soak, by fifths", "Resident, MiB", "Descriptors"]);
    let fifths = samples.chunks(samples.len() / 5);
    let fifths: Vec<_> = fifths
        .map(|fifth| [0, 1].map(|at| median(fifth.iter().map(|it| it[at]).collect())))
        .collect();
    for ([memory, descriptors], fifth) in fifths.iter().zip(1..) {
        println!("| {fifth} | {memory:.1} | {descriptors} |");
    }
    let store = rusqlite::Connection::open(project.path(".skillhost/store.db"))?;
    let count = |rows: &str| {
        store.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get::<_, u32>(0))
    };
    let (rows, cancelled) = (count("calls")? - earlier, count("calls WHERE error = 'cancelled'")?);
    println!(
        "\n{calls} calls and {SWAPS} swaps in {seconds} s: {rows} rows, {cancelled} cancelled."
    );
    ensure!(u64::from(rows) == calls, "the journal and the clients disagree");
    ensure!(u64::from(cancelled) == calls.div_ceil(CYCLE), "a cancellation was not recorded");
    ensure!(fifths[4][0] <= fifths[1][0] + MEMORY_SLACK_MIB, "memory grew");
    ensure!(fifths[4][1] <= fifths[1][1] + DESCRIPTOR_SLACK, "descriptors grew");
    Ok(())
}

/// Each slot of the pool keeps the pages that its guests have used, up to a bound. Left to chance,
/// unruly guests reach new slots ever more rarely, and that looks like a slow leak. This sends
/// them to as many as the clients can occupy, and says how many calls it made.
fn fill_the_pool(server: &Server) -> Result<u32> {
    let mut clients = (0..2 * CLIENTS).map(|_| server.connect()).collect::<Result<Vec<_>>>()?;
    let mut calls = 0;
    for step in [json!({"op": "allocate", "mib": 100}), json!({"op": "recurse"})] {
        let arguments = json!({"steps": [{"op": "sleep", "ms": 500}, step]});
        for client in &mut clients {
            client.begin_call("unruly", arguments.clone())?;
        }
        for client in &mut clients {
            ensure!(client.reply()?["error"]["kind"] == "resource_limit");
            calls += 1;
        }
    }
    Ok(calls)
}

fn one_call(project: &Project, server: &Server, client: &mut Client, number: u64) -> Result<()> {
    let (skill, step, error) = match number % CYCLE {
        0 => return leave_early(project, server, client, number),
        100 => ("hurried", json!({"op": "spin"}), Some("timeout")),
        200 => ("hurried", json!({"op": "sleep", "ms": 60_000}), Some("timeout")),
        300 => ("unruly", json!({"op": "crash"}), Some("crashed")),
        400 => ("unruly", json!({"op": "allocate", "mib": 100}), Some("resource_limit")),
        500 => ("unruly", json!({"op": "recurse"}), Some("resource_limit")),
        600 => ("unruly", json!({"op": "hoard"}), Some("resource_limit")),
        700 => ("unruly", json!({"op": "flood", "bytes": 100_000}), Some("resource_limit")),
        800 => ("unruly", json!({"op": "flood", "to": "stderr", "bytes": 100_000}), None),
        900 => ("stateful", json!({"op": "count_state", "key": "n", "must": true}), None),
        other => {
            return client.count(match other % 10 {
                1 => "locked",
                2..=5 => "swapped",
                _ => "vowels",
            });
        }
    };
    let outcome = client.call(skill, json!({"steps": [step]}))?;
    ensure!(
        outcome["error"]["kind"].as_str() == error && outcome["ok"] == error.is_none(),
        "{outcome}"
    );
    Ok(())
}

/// Hangs up once the guest is known to be running.
fn leave_early(project: &Project, server: &Server, client: &mut Client, number: u64) -> Result<()> {
    let steps = json!([{"op": "write", "path": format!("/out/{number}")}, {"op": "spin"}]);
    let start = Instant::now();
    client.begin_call("left", json!({"steps": steps}))?;
    while std::fs::remove_file(project.path(&format!("out/{number}"))).is_err() {
        ensure!(start.elapsed() < Duration::from_secs(60), "call {number} never began");
        sleep(Duration::from_millis(2));
    }
    *client = server.connect()?;
    Ok(())
}

/// Each version has bytes of its own, so the server must load it and let the last one go.
fn deploy(project: &Project, swap: u64) -> Result<()> {
    let custom_section = [&[0, 9, 0][..], &swap.to_le_bytes()].concat();
    let wasm = [project::small("swapped"), custom_section].concat();
    project.skill_in("next", "swapped", &format!("version: 1.{swap}.0\n{PARAMETERS}"), &wasm)?;
    project.run(&["deploy", "next", "--accept-changes"])
}

fn with_few_descriptors(command: &Command) -> Command {
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -n 1024 && exec "$@""#, "sh"]);
    limited.arg(command.get_program()).args(command.get_args());
    limited.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    limited.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    limited
}
