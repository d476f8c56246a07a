//! docs/pairs.md and these tests name each other.

use std::collections::BTreeSet;
use std::process::Command;

const PAGE: &str = include_str!("../../docs/pairs.md");

/// The cells of each row, in the tables whose first heading is `first`.
fn rows(first: &str) -> impl Iterator<Item = Vec<&'static str>> {
    let start = format!("| {first} |");
    let tables = PAGE.split("\n\n").filter(move |block| block.starts_with(&start));
    let lines = tables.flat_map(|table| table.lines().skip(2));
    lines.map(|line| line.trim_matches('|').split('|').map(str::trim).collect())
}

#[test]
fn names_every_test_and_no_other() {
    let binary = std::env::current_exe().unwrap();
    let list = Command::new(binary).args(["--list", "--format", "terse"]).output().unwrap().stdout;
    let list = String::from_utf8(list).unwrap();
    let tests = list.lines().filter_map(|it| it.strip_prefix("pairs::")?.strip_suffix(": test"));
    let tests: BTreeSet<_> = tests.filter(|name| !name.starts_with("table::")).collect();
    let named: BTreeSet<_> = rows("Features").map(|row| row[2].trim_matches('`')).collect();
    assert!(!tests.is_empty());
    let strays: Vec<_> = tests.symmetric_difference(&named).collect();
    assert!(strays.is_empty(), "these lack either a row or a test: {strays:?}");
}

#[test]
fn pairs_every_feature_and_no_other() {
    let listed: BTreeSet<_> = rows("Feature").flat_map(|row| row[0].split(", ")).collect();
    let mut paired = BTreeSet::new();
    for row in rows("Features") {
        assert!(row[0].contains(", "), "{row:?} is no pair");
        paired.extend(row[0].split(", "));
    }
    assert_eq!(paired, listed);
}
