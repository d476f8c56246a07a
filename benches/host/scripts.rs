//! A small script in the sandbox, beside the machine's own interpreter.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use skillhost::Call;

use crate::measure::{contender, race};
use crate::project::{Project, TEXT, VOWELS};

const PYTHON: &str = r#"
import argparse, json, re
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("text")
vowels = (Path(__file__).parent / "vowels.txt").read_text()
print(json.dumps(len(re.findall(f"[{vowels}]", parser.parse_args().text))))
"#;

const JAVASCRIPT: &str = r#"
const vowels = require("fs").readFileSync(require("path").join(__dirname, "vowels.txt"), "utf8");
console.log(JSON.stringify(process.argv[2].match(new RegExp(`[${vowels}]`, "g")).length));
"#;

pub fn run() -> Result<()> {
    let project = Project::new()?;
    project.write("skillhost.yaml", "grants: {count: {scripts: true}}")?;
    project.write("skills/count/SKILL.md", "---\ndescription: Counts vowels.\n---")?;
    project.write("skills/count/vowels.txt", "aeiou")?;
    let scripts = [("python3", "count.py", PYTHON), ("node", "count.cjs", JAVASCRIPT)];
    for (_, script, source) in scripts {
        project.write(&format!("skills/count/{script}"), source)?;
    }
    project.run(&["build"])?;
    let runtime = tokio::runtime::Runtime::new()?;
    let host = runtime.block_on(project.host())?;

    for (program, script, _) in scripts {
        let arguments = json!({"run_script": script, "script_args": [TEXT]});
        let check = |printed: Option<&str>| {
            ensure!(printed == Some(&format!("{VOWELS}\n")), "it printed {printed:?}");
            Ok(())
        };
        let contenders = vec![
            contender(&format!("The machine's `{program}`"), || {
                let file = project.path("skills/count").join(script);
                check(
                    str::from_utf8(&Command::new(program).arg(file).arg(TEXT).output()?.stdout)
                        .ok(),
                )
            }),
            contender("A call to a running host", || {
                let outcome = runtime.block_on(host.call(Call::new("count", arguments.clone())));
                check(outcome.result?["stdout"].as_str())
            }),
            contender("`skillhost call`, a new process", || {
                let output =
                    project.command(&["call", "count", &arguments.to_string()]).output()?;
                check(serde_json::from_slice::<Value>(&output.stdout)?["stdout"].as_str())
            }),
        ];
        race(script, contenders)?;
    }
    Ok(runtime.block_on(host.shutdown())?)
}
