//! The story in `examples/rollout`.

use std::process::Command;

use crate::harness::{assert_contains, repository, shared_cache};

#[test]
fn the_example_runs_from_deploy_to_promotion() {
    let output = Command::new(repository().join("examples/rollout/run.sh"))
        .env("SKILLHOST", env!("CARGO_BIN_EXE_skillhost"))
        .env("SKILLHOST_CACHE", shared_cache())
        .output()
        .unwrap();
    let shown = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{shown}\n{}", String::from_utf8_lossy(&output.stderr));
    for line in [
        "1.0.0 was deployed",
        "1.1.0 was rolled back to 1.0.0 automatically",
        "invalid_output",
        " same, 0 different",
        "1.1.1 was promoted automatically",
        "1.2.0 is a shadow",
        "+    \"currency\": \"JPY\"",
        "1.2.0 was rolled back to 1.1.1 automatically",
    ] {
        assert_contains(&shown, line);
    }
}
