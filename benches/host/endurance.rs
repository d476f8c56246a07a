//! Refunds on two servers, through floods, deploys, kills, outages and a silent store.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::rig::{Ask, RIVAL, Rig, Store, Told, ask, post};
use crate::measure::{heading, median};

const REFUNDS: usize = 12;
const ORDERS: usize = 3;
/// Longer than the refund's wait and timeout together with the store's deadlines.
const ANSWER_WITHIN: Duration = Duration::from_secs(45);
const SILENCE: Duration = Duration::from_secs(3);
/// What the server that is never killed may gain between the second third of the run and the last.
const MEMORY_SLACK_MIB: f64 = 16.0;

pub async fn run(store: Store, rounds: usize) -> Result<()> {
    let rules = "resources: ['order:{order}']\nlimits: {timeout: 5s, wait: 5s}";
    let skills =
        [("probe", ""), ("refund", rules), ("refund@2", rules), ("lookup", "permissions: {}")];
    let mut rig = Rig::idle(store, &skills).serve().serve();
    let (mut outcomes, mut memory, began) = (Vec::new(), Vec::new(), Instant::now());
    for round in 0..rounds {
        let lookup = ask("lookup", [json!({"op": "sleep", "ms": 50})]);
        let flood = (0..5).map(|_| tokio::spawn(rig.try_dispatch(&vec![lookup.clone(); 256])));
        let flood: Vec<_> = flood.collect();
        let refunds: Vec<_> = (round * REFUNDS..).take(REFUNDS).map(refund).collect();
        let first_tries = refunds.iter().enumerate().map(|(index, refund)| {
            tokio::spawn(timeout(ANSWER_WITHIN, rig.replicas[index % 2].try_call(refund)))
        });
        let first_tries: Vec<_> = first_tries.collect();
        sleep(Duration::from_millis(rand::random_range(0..60))).await;

        rig.roll_out("refund", 2 - round as u32 % 2, 100).await;
        match round % 3 {
            0 => rig.crash(1).await,
            1 => rig.break_store(),
            _ => silence(&rig).await?,
        }
        for first_try in first_tries {
            first_try.await?.context("a call did not answer within its limits")?;
        }
        if round % 3 == 1 {
            rig.mend_store().await;
        }
        join_all(flood).await;
        for refund in &refunds {
            outcomes.push(until_final(&rig, refund).await?);
        }
        memory.push(rig.resident_mebibytes());
    }

    let mut visits = HashMap::<_, Vec<_>>::new();
    rig.shop
        .visits()
        .into_iter()
        .for_each(|it| visits.entry(it.path.clone()).or_default().push(it));
    let mut paid = Vec::new();
    for (number, told) in outcomes.iter().enumerate() {
        let visits = visits.remove(&format!("slow/{number}")).unwrap_or_default();
        ensure!(visits.len() <= 1, "refund {number} was paid {} times", visits.len());
        if told.kind() == "ok" {
            let visit = visits.into_iter().next().context("a refund succeeded unpaid")?;
            paid.push((number % ORDERS, visit.began, visit.answered));
        }
    }
    paid.sort();
    let overlap = paid.windows(2).any(|it| it[0].0 == it[1].0 && it[0].2 > Some(it[1].1));
    ensure!(!overlap, "a lock had two holders");

    let thirds: Vec<_> = memory.chunks(rounds.div_ceil(3)).map(|it| median(it.to_vec())).collect();
    heading(&["Endurance", "Seconds", "Refunds", "Succeeded", "Resident by thirds, MiB"]);
    let seconds = began.elapsed().as_secs();
    println!("| {store:?} | {seconds} | {} | {} | {thirds:.1?} |", outcomes.len(), paid.len());
    ensure!(thirds.len() == 3 && thirds[2] <= thirds[1] + MEMORY_SLACK_MIB, "memory grew");
    Ok(())
}

fn refund(number: usize) -> Ask {
    let call = ask("refund", [post(&format!("slow/{number}"))]).arg("order", number % ORDERS);
    call.key(&number.to_string()).token(RIVAL)
}

async fn until_final(rig: &Rig, refund: &Ask) -> Result<Told> {
    let began = Instant::now();
    loop {
        let told = rig.call(refund).await;
        if !matches!(told.kind(), "busy" | "unavailable") {
            return Ok(told);
        }
        ensure!(began.elapsed() < ANSWER_WITHIN, "a retry never finished: {}", told.0);
        sleep(Duration::from_millis(100)).await;
    }
}

/// Stops the servers' Postgres sessions without closing them, or holds SQLite's write lock.
async fn silence(rig: &Rig) -> Result<()> {
    let Some(postgres) = &rig.postgres else {
        let blocker = rusqlite::Connection::open(rig.project.path(".skillhost/store.db"))?;
        blocker.busy_timeout(ANSWER_WITHIN)?;
        blocker.execute_batch("BEGIN IMMEDIATE")?;
        sleep(SILENCE).await;
        return Ok(());
    };
    let sessions = "SELECT pid FROM pg_stat_activity
                    WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()";
    let sessions = postgres.sql("postgres", sessions);
    let sessions: Vec<_> =
        sessions.lines().filter_map(|it| Pid::from_raw(it.parse().ok()?)).collect();
    sessions.iter().for_each(|pid| _ = kill_process(*pid, Signal::STOP));
    sleep(SILENCE).await;
    sessions.iter().for_each(|pid| _ = kill_process(*pid, Signal::CONT));
    Ok(())
}
