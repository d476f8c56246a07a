//! `kill -9` at moments spread over the whole of a command.

use std::process::Stdio;
use std::time::{Duration, Instant};

use super::*;
use crate::harness::eventually;

/// Rounds in each loop. Set `SKILLHOST_TEST_KILLS` for a longer soak.
fn rounds() -> u32 {
    std::env::var("SKILLHOST_TEST_KILLS").map_or(25, |rounds| rounds.parse().unwrap())
}

/// Homes in on the moment at which a command commits, however fast the machine is: a kill that
/// came too early makes the next one later, and one that came too late makes it earlier.
struct Killer {
    delay: Duration,
    early: u32,
    late: u32,
}

impl Killer {
    fn timed_by(whole_command: impl FnOnce() -> Ran) -> Self {
        let started = Instant::now();
        whole_command();
        Self { delay: started.elapsed() / 4, early: 0, late: 0 }
    }

    fn kill(&self, project: &Project, command: &str) {
        let mut command = project.command(command.split(' '));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(self.delay);
        child.kill().unwrap();
        child.wait().unwrap();
    }

    fn saw(&mut self, took_effect: bool) {
        *if took_effect { &mut self.late } else { &mut self.early } += 1;
        self.delay = self.delay.mul_f64(if took_effect { 0.75 } else { 1.25 });
    }

    fn has_work(&self) -> bool {
        self.early + self.late < rounds() || self.early == 0 || self.late == 0
    }
}

#[test]
fn a_killed_call_never_has_its_effect_twice() {
    let (project, inbox) = (Project::new(), Inbox::start());
    project.version_in("skills/v1", 1, json!([inbox.post("<arg:id>")]), &inbox.permission());
    let command = |id: &str| format!("call probe id={id} --idempotency-key {id} --trust --json");
    project.exec(&command("compile"), 0);
    let mut killer = Killer::timed_by(|| project.exec(&command("time"), 0));
    let mut unknown = 0;
    while killer.has_work() {
        let id = format!("key-{}", killer.early + killer.late);
        let effects = || inbox.bodies().iter().filter(|body| **body == id).count();
        killer.kill(&project, &command(&id));
        killer.saw(effects() == 1);

        let retry = project.cli(command(&id).split(' ')).run().json();
        if retry["ok"] == true {
            assert_eq!(effects(), 1, "{retry}");
        } else {
            assert_eq!(retry["error"]["kind"], "outcome_unknown", "{retry}");
            unknown += 1;
        }
    }
    let mut effects = inbox.bodies();
    effects.sort();
    assert!(effects.windows(2).all(|pair| pair[0] != pair[1]), "{effects:?}");
    println!("{} before the effect, {} after; {unknown} unknown", killer.early, killer.late);
}

#[tokio::test]
async fn a_call_killed_after_its_effect_is_in_the_journal_and_is_not_run_again() {
    let (project, inbox) = (Project::new(), Inbox::start());
    let steps = json!([inbox.post("refund"), {"op": "sleep", "ms": 60_000}]);
    project.version_in("skills/v1", 1, steps, &(inbox.permission() + "limits: {timeout: 60s}"));
    let command = "call probe --idempotency-key k --trust --json";
    let mut child = project.command(command.split(' ')).spawn().unwrap();
    eventually("the effect", async || inbox.bodies().len() == 1).await;
    child.kill().unwrap();
    child.wait().unwrap();

    assert_eq!(project.exec("calls --json", 0).json()[0]["error"]["kind"], "outcome_unknown");
    assert_eq!(project.exec(command, 1).json()["error"]["kind"], "outcome_unknown");
    assert_eq!(inbox.bodies().len(), 1);
}

#[test]
fn a_killed_deploy_is_wholly_before_or_after() {
    let project = Project::new();
    project.good(1).exec("deploy skills/v1", 0);
    let mut killer = Killer::timed_by(|| project.good(2).exec("deploy skills/v2", 0));
    let (mut serving, mut next) = (2, 3);
    while killer.has_work() {
        killer.kill(project.version_in("next", next, answer(next), ""), "deploy next");
        let status = project.status();
        let deployed = status["stable"] == format!("{next}.0.0");
        killer.saw(deployed);
        serving = if deployed { next } else { serving };

        assert_eq!(project.answer(), serving);
        let said = status["history"][0]["reason"].as_str().unwrap();
        assert!(said.starts_with(&format!("{serving}.0.0 was deployed")), "{status}");
        project.exec(&format!("call probe@{next}"), i32::from(!deployed));
        next += 1;
    }
    println!("{} before, {} after", killer.early, killer.late);
}

#[test]
fn a_killed_promotion_is_wholly_before_or_after() {
    const START: &str = "rollout start probe@2 --percent 0";
    const PROMOTE: &str = "rollout promote probe";
    let project = Project::new();
    project.good(1).good(2).exec(START, 0);
    let mut killer = Killer::timed_by(|| project.exec(PROMOTE, 0));
    let mut promoted = true;
    while killer.has_work() {
        if promoted {
            project.exec("rollout rollback probe", 0);
            project.exec(START, 0);
        }
        killer.kill(&project, PROMOTE);
        let status = project.status();
        promoted = status["state"] == "steady";
        killer.saw(promoted);

        let found = json!([
            status["stable"],
            status["canary"],
            status["history"][0]["action"],
            project.answer()
        ]);
        let (before, after) =
            (json!(["1.0.0", "2.0.0", "start", 1]), json!(["2.0.0", null, "promote", 2]));
        assert_eq!(found, if promoted { after } else { before });
    }
    println!("{} before, {} after", killer.early, killer.late);
}
