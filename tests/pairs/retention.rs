//! Retention and the clock belong to the store.

use std::time::Duration;

use super::*;

/// A store whose configuration has kept one row for `keep`, which is older than [`BRIEF`].
async fn with_an_old_row(keep: &str) -> (Rig, Value) {
    let rig = Rig::idle(Store::Sqlite, &[("probe", "")]);
    rig.configure(&format!("journal: {{keep: {keep}}}"));
    let id = call(&rig, "skillhost.yaml");
    tokio::time::sleep(Duration::from_millis(1200)).await;
    (rig, id)
}

const BRIEF: &str = "journal: {keep: 1s}";

/// Each command that writes a row also removes those that have expired.
fn call(rig: &Rig, config: &str) -> Value {
    rig.project.cli(["call", "probe", "--trust", "--json", "--config", config]).ok().json()["call_id"].take()
}

fn is_kept(rig: &Rig, id: &Value) -> bool {
    let rows = rig.project.cli(["calls", "--json"]).ok().json();
    rows.as_array().unwrap().iter().any(|row| row["call_id"] == *id)
}

fn shown(rig: &Rig) -> String {
    rig.project.cli(["retention"]).ok().stdout
}

#[tokio::test]
async fn only_its_own_file_shortens_it() {
    let (rig, id) = with_an_old_row("2555d").await;
    rig.project.write("laptop.yaml", BRIEF);
    call(&rig, "laptop.yaml");
    assert!(is_kept(&rig, &id));
    rig.configure(BRIEF);
    call(&rig, "skillhost.yaml");
    assert!(!is_kept(&rig, &id));
}

#[tokio::test]
async fn another_file_lengthens_it() {
    let (rig, id) = with_an_old_row("1h").await;
    let before = shown(&rig);
    rig.project.write("silent.yaml", "").write("archive.yaml", "journal: {keep: 2555d}");
    call(&rig, "silent.yaml");
    assert_eq!(shown(&rig), before);
    call(&rig, "archive.yaml");
    let lengthened = shown(&rig);
    assert_ne!(lengthened, before);
    call(&rig, "silent.yaml");
    assert_eq!(shown(&rig), lengthened);
    assert!(is_kept(&rig, &id));
}

#[tokio::test]
async fn the_command_takes_it_over() {
    let (rig, _) = with_an_old_row("2555d").await;
    let arguments = pay("probe").arguments().to_string();
    let keyed = ["call", "probe", &arguments, "--trust", "--json", "--idempotency-key", "k"];
    let first = rig.project.cli(keyed).ok().json();
    tokio::time::sleep(Duration::from_millis(1200)).await;
    rig.project.write("silent.yaml", "").cli(["retention", "1s", "--config", "silent.yaml"]).ok();
    call(&rig, "silent.yaml");
    assert!(!is_kept(&rig, &first["call_id"]));
    assert_eq!(rig.project.cli(keyed).ok().json()["result"], first["result"]);
    rig.shop.saw(&["pay"]);
}

mod external {
    use std::path::PathBuf;

    use super::*;

    fn libfaketime() -> PathBuf {
        let folders = std::fs::read_dir("/usr/lib").unwrap().flatten();
        let mut files = folders.map(|folder| folder.path().join("faketime/libfaketimeMT.so.1"));
        files.find(|file| file.exists()).expect("libfaketime is not installed")
    }

    /// Rows, keys and approvals outlast a wrong date, whichever side wrote them.
    async fn wrong_dates_erase_nothing(store: Store) {
        let rig = Rig::idle(store, &[("probe", ""), ("child", GATED)]);
        let arguments = pay("probe").arguments().to_string();
        let run = |skew: Option<&str>, args: &[&str]| {
            let mut command = rig.project.command(args.iter().chain(&["--trust", "--json"]));
            if let Some(skew) = skew {
                command.env("LD_PRELOAD", libfaketime()).env("FAKETIME", skew);
                command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
            }
            let output = command.output().unwrap();
            Told(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}")))
        };
        let pay = |skew, key| {
            run(skew, &["call", "probe", &arguments, &format!("--idempotency-key={key}")])
        };
        let mut firsts = vec![("right", pay(None, "right").is("ok"))];
        let pending = run(None, &["call", "child"]);
        for skew in ["+25h", "+400d", "-25h", "-400d"] {
            firsts.push((skew, pay(Some(skew), skew).is("ok")));
            for (key, first) in &firsts {
                for skew in [Some(skew), None] {
                    assert_eq!(
                        pay(skew, key).is("ok")["result"],
                        first["result"],
                        "{key} at {skew:?}"
                    );
                }
            }
            assert_eq!(run(Some(skew), &["call", "child"]).approval(), pending.approval());
        }
        let rows = run(None, &["calls", "--limit", "1000"]);
        for (key, first) in &firsts {
            assert!(
                rows.as_array().unwrap().iter().any(|it| it["call_id"] == first["call_id"]),
                "{key}"
            );
        }
        rig.shop.saw(&["pay"; 5]);
    }

    #[tokio::test]
    #[ignore = "external: needs libfaketime"]
    async fn wrong_dates_on_sqlite() {
        wrong_dates_erase_nothing(Store::Sqlite).await;
    }

    #[tokio::test]
    #[ignore = "external: needs libfaketime and Postgres"]
    async fn wrong_dates_on_postgres() {
        wrong_dates_erase_nothing(Store::Postgres).await;
    }
}
