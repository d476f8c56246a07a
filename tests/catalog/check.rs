use crate::harness::{Project, assert_contains, probe_wasm, repository};

#[test]
fn check_reports_every_problem_at_once() {
    let project = Project::new();
    project.config("journal: {kep: 1d}");
    project.write(
        "skills/a/manifest.yaml",
        "name: 1st
version: 1.10
tag: [x]
permissions:
  network:
    - ftp://a.test
    - https://a.test/v1
limits:
  timeout: soon
",
    );
    project.skill("name: renamed\ndescription: Built under another name.", probe_wasm("probe"));
    project.probe("probe", "permissions: {skills: [absent], environment: [UNSET_HERE]}");
    project.probe_in("skills/next", "probe", "version: 2");

    let stdout = project.cli(["check"]).exits(1).stdout;
    for line in [
        "error: skillhost.yaml:1: journal.kep: unknown key `kep`; did you mean `keep`?",
        "error: skills/a/manifest.yaml:1: name: `1st` is not a skill name",
        "error: skills/a/manifest.yaml:1: description: every skill needs one",
        "error: skills/a/manifest.yaml:3: tag: unknown key `tag`; did you mean `tags`?",
        "error: skills/a/manifest.yaml:6: permissions.network: `ftp://a.test`",
        "error: skills/a/manifest.yaml:7: permissions.network: `https://a.test/v1`",
        "error: skills/a/manifest.yaml:9: limits.timeout: `soon`",
        "error: skills/renamed/manifest.yaml",
        "error: skills/probe/manifest.yaml:3: `probe` calls `absent`",
        "warning: skills/probe/manifest.yaml:3: `probe` declares permissions that it is not granted",
        "warning: skills/probe/manifest.yaml:3: UNSET_HERE has no value",
        "warning: skills/next/manifest.yaml:3: probe 2.0.0 is idle",
    ] {
        assert_contains(&stdout, line);
    }
    assert_eq!(stdout.matches("skills/a/").count(), 6, "{stdout}");
}

#[test]
fn a_grant_for_no_skill_is_a_warning() {
    let project = Project::new();
    let report =
        project.config("grants: {prbe: {state: true}}").cli(["check", "--json"]).ok().json();
    assert_eq!(report["ok"], true);
    assert_contains(report["problems"][0]["message"].as_str().unwrap(), "no skill named `prbe`");
}

#[test]
fn the_shipped_skills_pass_under_the_sample_configuration() {
    let config = repository().join("examples/skillhost.yaml");
    let project = Project::new();
    let args = ["check", "--strict", "--state", "store", "--config", config.to_str().unwrap()];
    assert_eq!(project.cli(args).ok().stdout, "");
}

#[test]
fn a_value_that_a_hash_cuts_short_is_a_warning() {
    let project = Project::new();
    project.config("vars:\n  CHANNEL: #alerts\n").write(
        "skills/post/manifest.yaml",
        "name: post # as in chat\ndescription: Post to the #alerts channel\n",
    );
    let stdout = project.cli(["check"]).ok().stdout;
    assert_contains(&stdout, "warning: skillhost.yaml:2: `#alerts` is read as a comment");
    assert_contains(&stdout, "warning: skills/post/manifest.yaml:2: `#alerts channel` is read as");
    assert_eq!(stdout.matches("as a comment").count(), 2, "{stdout}");
}
