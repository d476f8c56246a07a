//! What a Python skill costs: from an edit to its result, and as the tenth of its kind.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::Options;
use crate::measure::{heading, median};
use crate::project::{PARAMETERS, Project, TEXT};
use crate::server::Server;

const EDITS: usize = 5;
const SKILLS: usize = 10;
const THIS_RELEASE: &str = env!("CARGO_BIN_EXE_skillhost");

/// Release 1 can build this one too.
const PLAIN: &str = r#"
from skillhost import skill

EDIT = {edit}

@skill
def run(context, params):
    return {"count": sum(letter in "aeiou" for letter in params["text"]), "edit": EDIT}
"#;

const WITH_PACKAGES: &str = r#"
import httpx
from pydantic import BaseModel
from skillhost import skill

class Counted(BaseModel):
    count: int
    edit: int = {edit}

@skill
def run(context, params):
    text = httpx.QueryParams(params)["text"]
    return Counted(count=sum(letter in "aeiou" for letter in text)).model_dump()
"#;

const KINDS: [(&str, &str); 2] = [("plain", PLAIN), ("with pydantic and httpx", WITH_PACKAGES)];

/// Each contender has its caches warm, as they are while someone works on a skill.
pub fn edits(options: &Options) -> Result<()> {
    type Edit<'a> = Box<dyn Fn(usize) -> Result<()> + 'a>;
    let editing = |binary: &Path, source: &'static str| -> Result<Edit<'_>> {
        let (project, binary) = (Project::new()?, binary.to_owned());
        Ok(Box::new(move |edit| edit_and_call(&project, &binary, source, edit)))
    };
    let mut contenders: Vec<(String, Edit<'_>)> =
        vec![("One bare componentize-py run".into(), Box::new(|_| componentize()))];
    if let Some(binary) = &options.release_1 {
        contenders.push(("Release 1, plain".into(), editing(&binary.canonicalize()?, PLAIN)?));
    }
    for (kind, source) in KINDS {
        contenders.push((format!("skillhost, {kind}"), editing(THIS_RELEASE.as_ref(), source)?));
    }

    let mut seconds = vec![Vec::new(); contenders.len()];
    for edit in 0..=EDITS {
        for ((name, once), seconds) in contenders.iter().zip(&mut seconds) {
            let before = seconds_of_children()?;
            once(edit).with_context(|| name.clone())?;
            seconds.extend((edit > 0).then_some(seconds_of_children()? - before));
        }
    }
    heading(&["From an edit to its result", "CPU, s", "Of componentize-py's", "Of release 1's"]);
    for ((name, _), own) in contenders.iter().zip(&seconds) {
        let of = |other: &[f64]| median(own.iter().zip(other).map(|(a, b)| a / b).collect());
        let of_release_1 = options.release_1.as_ref().map(|_| format!("{:.2}", of(&seconds[1])));
        let (cpu, of_bare) = (median(own.clone()), of(&seconds[0]));
        println!("| {name} | {cpu:.2} | {of_bare:.2} | {} |", of_release_1.unwrap_or_default());
    }
    Ok(())
}

fn edit_and_call(project: &Project, binary: &Path, source: &str, edit: usize) -> Result<()> {
    write_skill(project, "vowels", source, edit)?;
    let run = |args: &[&str]| {
        let mut command = Command::new(binary);
        command.args(args).current_dir(project.path(""));
        succeed(command.env("SKILLHOST_CACHE", project.path("cache")))
    };
    run(&["build", "skills/vowels"])?;
    let called = run(&["call", "vowels", &format!("text={TEXT}"), "--json"])?;
    ensure!(serde_json::from_slice::<serde_json::Value>(&called)?["result"]["edit"] == edit);
    Ok(())
}

fn componentize() -> Result<()> {
    let (peers, output) = (concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers"), Project::new()?);
    let mut command = Command::new("componentize-py");
    command.args(["-d", &format!("{peers}/vowels.wit"), "componentize", "-p", peers, "vowels"]);
    succeed(command.arg("-o").arg(output.path("vowels.wasm"))).map(drop)
}

/// Of all the processes that have ended below this one.
fn seconds_of_children() -> Result<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/self/stat")?;
    let after_name = stat.rsplit(") ").next().unwrap_or_default().split(' ');
    let ticks = after_name.skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    Ok(ticks / TICKS_A_SECOND)
}

/// Counts the skills' folders and the serving host's cache. What the first skill also leaves in the
/// build's own cache is not held against it.
pub fn tenth() -> Result<()> {
    heading(&["A Python skill adds, MiB", "The first", "The tenth", "Ratio"]);
    for (kind, source) in KINDS {
        let project = Project::new()?;
        let cache = project.path("cache");
        let names: Vec<_> = (0..SKILLS).map(|number| format!("vowels{number}")).collect();
        let mut disk = vec![0.0];
        for (number, name) in names.iter().enumerate() {
            write_skill(&project, name, source, number)?;
            project.run(&["build", &format!("skills/{name}")])?;
            let mut call = project.command(&["call", name, "text=a"]);
            succeed(call.env("SKILLHOST_CACHE", &cache))?;
            disk.push(mebibytes_in(&[&project.path("skills"), &cache])?);
        }

        // The engine starts with the first call of any handler, and is no Python skill's cost.
        project.small("small", "")?;
        let mut command = project.command(&Server::ARGS);
        command.env("SKILLHOST_CACHE", &cache);
        let server = Server::spawn(command)?;
        let (mut client, mut memory) = (server.connect()?, Vec::new());
        for name in std::iter::once("small").chain(names.iter().map(String::as_str)) {
            for _ in 0..20 {
                client.count(name)?;
                std::thread::sleep(crate::mcp::BETWEEN_CALLS);
            }
            std::thread::sleep(std::time::Duration::from_millis(200));
            memory.push(server.mebibytes("VmRSS")?);
        }
        for (what, totals) in [("Disk", disk), ("Resident memory", memory)] {
            let (first, tenth) = (totals[1] - totals[0], totals[SKILLS] - totals[SKILLS - 1]);
            println!("| {what}, {kind} | {first:.1} | {tenth:.1} | {:.2} |", tenth / first);
        }
    }
    Ok(())
}

/// A file that has several links is counted once.
fn mebibytes_in(folders: &[&Path]) -> Result<f64> {
    let (mut seen, mut blocks) = (HashSet::new(), 0);
    for entry in folders.iter().flat_map(walkdir::WalkDir::new) {
        let metadata = entry?.metadata()?;
        blocks += if seen.insert(metadata.ino()) { metadata.blocks() } else { 0 };
    }
    Ok(blocks as f64 / 2048.0)
}

fn write_skill(project: &Project, name: &str, source: &str, edit: usize) -> Result<()> {
    let manifest = format!("name: {name}\ndescription: Counts the vowels in a text.\n{PARAMETERS}");
    project.write(&format!("skills/{name}/manifest.yaml"), manifest)?;
    project.write(&format!("skills/{name}/handler.py"), source.replace("{edit}", &edit.to_string()))
}

fn succeed(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("{command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}
