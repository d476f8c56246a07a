use super::*;

/// Applies commands such as `deploy 2` to a skill whose folder holds version 1.
fn run(script: &str) -> (Deployment, Result<Option<Applied>, Error>) {
    let mut deployment = Deployment::default();
    let mut last = Ok(None);
    for command in script.split(", ") {
        let (verb, number) = command.split_once(' ').unwrap_or((command, "0"));
        let number = number.parse::<u8>().unwrap();
        let version = Version::new(number.into(), 0, 0);
        let serving = deployment.stable.clone().unwrap_or(Version::new(1, 0, 0));
        let transition = match verb {
            "deploy" => Transition::Deploy { version, serving: Some(serving) },
            "start" => Transition::Start {
                id: "id".into(),
                version,
                serving,
                split: Split { percent: 10, ..Split::default() },
            },
            "set" => Transition::Set(number),
            "promote" => Transition::Promote,
            "rollback" => Transition::RollBack,
            "undeploy" => Transition::Undeploy,
            "disable" => Transition::Disable,
            "enable" => Transition::Enable,
            _ => panic!("{verb}"),
        };
        let before = deployment.clone();
        last = deployment.apply("s", transition, &Attribution::new("ada"), SystemTime::UNIX_EPOCH);
        assert_eq!(deployment != before, matches!(last, Ok(Some(_))), "{script}: {command}");
    }
    (deployment, last)
}

#[test]
fn transitions() {
    for (script, action, state) in [
        ("deploy 1", "deploy", "1"),
        ("deploy 1, deploy 1", "nothing", "1"),
        ("deploy 1, rollback", "conflict", "1"),
        ("deploy 2, rollback", "rollback", "1 rolled back"),
        ("deploy 2, deploy 3, rollback, rollback", "rollback", "1 rolled back"),
        ("deploy 2, rollback, rollback", "conflict", "1 rolled back"),
        ("deploy 2, rollback, deploy 3", "deploy", "3"),
        ("deploy 2, deploy 1, rollback, rollback", "conflict", "2 rolled back"),
        ("start 2", "start", "1 and 2 at 10"),
        ("start 1", "conflict", "folder"),
        ("start 2, start 3", "conflict", "1 and 2 at 10"),
        ("start 2, set 0", "set", "1 and 2 at 0"),
        ("start 2, set 10", "nothing", "1 and 2 at 10"),
        ("start 2, set 100", "promote", "2"),
        ("start 2, deploy 2", "promote", "2"),
        ("start 2, deploy 1", "deploy", "1"),
        ("start 2, deploy 3, rollback", "rollback", "1 rolled back"),
        ("start 2, promote, rollback", "rollback", "1 rolled back"),
        ("start 2, rollback, promote", "conflict", "1 rolled back"),
        ("start 2, rollback, set 50", "conflict", "1 rolled back"),
        ("start 2, rollback, start 2", "start", "1 and 2 at 10"),
        ("deploy 2, start 1, rollback, rollback", "conflict", "2 rolled back"),
        ("rollback", "conflict", "folder"),
        ("undeploy", "nothing", "folder"),
        ("start 2, disable, undeploy", "undeploy", "folder off"),
        ("disable, deploy 2", "deploy", "2 off"),
        ("disable, disable", "nothing", "folder off"),
        ("start 2, rollback, disable, enable", "enable", "1 rolled back"),
        ("enable", "nothing", "folder"),
    ] {
        let (deployment, last) = run(script);
        let mut found = deployment.stable.map_or("folder".into(), |it| it.major.to_string());
        if let Some(canary) = deployment.canary {
            found += &format!(" and {} at {}", canary.version.major, canary.percent);
        }
        found += if deployment.rolled_back { " rolled back" } else { "" };
        found += if deployment.disabled.is_some() { " off" } else { "" };
        let done = last.map_or("conflict", |applied| applied.map_or("nothing", |it| it.action));
        assert_eq!((done, found.as_str()), (action, state), "{script}");
    }
}

#[test]
fn promoting_too_late_says_what_became_of_the_canary() {
    let error = run("start 2, rollback, promote").1.unwrap_err();
    assert_eq!(error.to_string(), "s has no canary. 2.0.0 was rolled back to 1.0.0 by ada.");
}

#[test]
fn the_way_back_is_bounded() {
    let script: Vec<_> = (2..100).map(|version| format!("deploy {version}")).collect();
    let earlier = run(&script.join(", ")).0.earlier;
    assert_eq!((earlier.len(), earlier.last().unwrap().major), (MAX_EARLIER, 98));
}

#[test]
fn a_stored_document_keeps_its_meaning() {
    let stored = r#"{
        "stable": "2.0.0", "earlier": ["1.0.0"], "ended": null, "rolled_back": false,
        "reason": "3.0.0 was started at 10% by ada.", "disabled": null,
        "canary": {
            "id": "id", "version": "3.0.0", "against": "2.0.0", "percent": 10, "schedule": null,
            "started_at": {"secs_since_epoch": 0, "nanos_since_epoch": 0}, "phase": 0,
            "phase_started_at": {"secs_since_epoch": 0, "nanos_since_epoch": 0}
        }
    }"#;
    assert_eq!(serde_json::from_str::<Deployment>(stored).unwrap(), run("deploy 2, start 3").0);
}
