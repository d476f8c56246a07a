//! What the command says about mistakes and refusals, word for word.
//!
//! After changing a message, run these tests with `UPDATE_GOLDEN=1`, and read the diff of golden.txt.

mod scenes;

use std::fs;
use std::process::{Child, Stdio};

use regex::bytes::RegexBuilder;
use rustix::process::{Pid, Signal, kill_process};
use similar::TextDiff;

use self::scenes::{SCENES, Scene};
use crate::harness::{Project, eventually, repository};

/// What differs from run to run, and what stands for it.
const VARYING: [(&str, &str); 4] = [
    (r"sha256:[0-9a-f]{64}", "<digest>"),
    (r"\b[0-9a-f]{32}\b", "<id>"),
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "<time>"),
    (r"(again in|for more than) \d[\w ]*", "$1 <wait>"),
];

#[tokio::test]
async fn messages_read_as_the_golden_file_has_them() {
    let mut said = String::new();
    for scene in SCENES {
        said += &play(scene).await;
    }
    let file = repository().join("tests/messages/golden.txt");
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&file, &said).unwrap();
    }
    let golden = fs::read_to_string(file).unwrap();
    let diff = TextDiff::from_lines(&golden, &said).unified_diff().to_string();
    assert!(diff.is_empty(), "{diff}\nIf that is meant, run again with UPDATE_GOLDEN=1.");

    let shown = |kind| {
        [format!("error: {kind}:"), format!(r#""error": "{kind}""#), format!(r#""kind": "{kind}""#)]
    };
    let mut absent = error_kinds();
    absent.retain(|kind| !shown(*kind).iter().any(|form| said.contains(form)));
    assert!(absent.is_empty(), "no scene shows {absent:?}");
}

/// Those that the manual lists for a call.
fn error_kinds() -> Vec<&'static str> {
    let table = include_str!("../../docs/http.md").split("\n## Errors").nth(1).unwrap();
    let rows = table.lines().skip_while(|line| !line.starts_with("|-"));
    let cells = rows.take_while(|line| !line.is_empty()).filter_map(|row| row.split('|').nth(2));
    let words = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    words.filter(|word| *word != "Retry-After").collect()
}

async fn play(scene: &Scene) -> String {
    let mut project = Project::new();
    (scene.set)(project.env("USER", "ada"));
    let mut text = format!("## {}\n\n", scene.title);
    let (mut id, mut background) = (String::new(), None);
    for &command in scene.commands {
        let words = |line: &str| shlex::split(&line.replace("$ID", &id)).unwrap();
        if command == "^C" {
            drop(background.take());
            text += "^C\n\n";
        } else if let Some(line) = command.strip_suffix(" &") {
            let child =
                project.command(words(line)).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
            background = Some(Background(child.unwrap()));
            eventually("the call runs", async || project.path("data/started").exists()).await;
            text += &format!("$ skillhost {command}\n\n");
        } else {
            let (line, filter) = command.split_once(" | ").unwrap_or((command, ""));
            let ran = project.cli(words(line)).run();
            let stdout = match filter {
                "" => ran.stdout.clone(),
                pointer => format!("{:#}\n", ran.json().pointer(pointer).unwrap()),
            };
            if let Some((_, rest)) = ran.stderr.split_once("skillhost approve ") {
                id = rest.trim().to_owned();
            }
            text +=
                &format!("$ skillhost {command}\n{stdout}{}[exit {}]\n\n", ran.stderr, ran.code);
        }
    }
    normalise(&text, &project)
}

/// Dropping it interrupts the command, and waits for its end.
struct Background(Child);

impl Drop for Background {
    fn drop(&mut self) {
        kill_process(Pid::from_child(&self.0), Signal::INT).ok();
        self.0.wait().ok();
    }
}

fn normalise(text: &str, project: &Project) -> String {
    let root = project.root().canonicalize().unwrap();
    let mut text = text.replace(root.to_str().unwrap(), "<project>").into_bytes();
    for (pattern, name) in VARYING {
        let pattern = RegexBuilder::new(pattern).unicode(false).build().unwrap();
        text = pattern.replace_all(&text, name.as_bytes()).into_owned();
    }
    String::from_utf8(text).unwrap()
}
