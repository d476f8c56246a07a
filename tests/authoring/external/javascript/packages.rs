use serde_json::Value;

use super::start;

const PAGE: &str = include_str!("../../../../docs/javascript.md");

#[test]
#[ignore = "external: needs Node.js"]
fn the_table_of_packages_is_true() {
    let table = PAGE.split("\n\n").find(|block| block.starts_with("| Package | Version")).unwrap();
    let rows: Vec<Vec<_>> =
        table.lines().skip(2).map(|row| row.split('|').skip(1).map(str::trim).collect()).collect();
    let pins: String = rows.iter().map(|row| format!("{:?}: {:?},", row[0], row[1])).collect();
    let project = start("packages", "packages", &pins);

    let cases: Vec<Value> =
        serde_yaml::from_str(&project.read("skills/packages/tests.yaml")).unwrap();
    let mut tested = Vec::from_iter(cases.iter().map(|case| {
        let works = if case["expect"]["error"].is_null() { "yes" } else { "no" };
        (case["arguments"]["package"].as_str().unwrap(), works)
    }));
    let mut claimed = Vec::from_iter(rows.iter().map(|row| (row[0], row[2])));
    tested.sort_unstable();
    claimed.sort_unstable();
    assert_eq!(tested, claimed);

    project.build("packages");
    project.cli(["test", "--trust"]).ok();
}
