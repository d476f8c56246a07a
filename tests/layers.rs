//! The table of layers in docs/architecture.md is true, and no module's parts import in a circle.

mod circles;

use std::collections::HashMap;
use std::fs;

use crate::harness::repository;

/// Each module's height. Within a row, `then` starts a lower one.
fn heights() -> HashMap<String, usize> {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let table = page.split("## Layers").nth(1).unwrap().split("\n## ").next().unwrap();
    let cells = table.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    let rows: Vec<_> = cells.flat_map(|cell| cell.split(", then `")).collect();
    let modules = rows.iter().rev().enumerate().flat_map(|(height, row)| {
        row.split(['`', ' '])
            .filter(|name| !name.is_empty())
            .map(move |name| (name.to_owned(), height))
    });
    modules.collect()
}

/// The first word of each path after `crate::`, also within braces.
fn modules_used(source: &str) -> Vec<&str> {
    let word =
        |path| str::trim_start(path).split(|c: char| !c.is_alphanumeric() && c != '_').next();
    let paths = source.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.filter_map(word).collect()
}

#[test]
fn each_module_uses_only_the_rows_below_it() {
    let (heights, root) = (heights(), repository().join("host/src"));
    let mut faults = Vec::new();
    for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
        let Some(module) = path.strip_suffix(".rs").and_then(|path| path.split('/').next()) else {
            continue;
        };
        if ["lib", "main", "fuzz"].contains(&module) {
            continue;
        }
        let height = *heights.get(module).unwrap_or_else(|| panic!("{module} is not in the table"));
        let source = fs::read_to_string(entry.path()).unwrap();
        let code: Vec<_> =
            source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for used in modules_used(&code.join("\n")) {
            let allowed = match heights.get(used) {
                Some(&theirs) => theirs < height || used == module || height == 0 && theirs == 0,
                None => used != "Host" || height > heights["host"],
            };
            faults.extend((!allowed).then(|| format!("{path} uses {used}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_siblings_import_each_other_in_a_circle() {
    let root = repository().join("host/src");
    let entries = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap);
    let files = entries.filter_map(|entry| {
        let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
        path.ends_with(".rs").then(|| (path.to_owned(), fs::read_to_string(entry.path()).unwrap()))
    });
    let circles = circles::find(files);
    assert!(circles.is_empty(), "{circles:#?}");
}
