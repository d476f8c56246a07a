//! Tools from Python code, and servers that were written for other frameworks.

use std::process::Command;

use serde_json::json;

use super::project;
use crate::harness::{Project, assert_contains, repository};

#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let shown = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{shown}\n{}", String::from_utf8_lossy(&output.stderr));
    shown
}

#[test]
#[ignore = "external: needs the packages in tests/authoring/python_tools/requirements.txt"]
fn the_sdk_passes_its_own_tests_and_agrees_with_the_real_frameworks() {
    let python = std::env::var("FRAMEWORKS_PYTHON").unwrap_or_else(|_| "python3".into());
    let tests = repository().join("tests/authoring/python_tools");
    succeeds(Command::new(python).args(["-Bm", "pytest", "-qp", "no:cacheprovider"]).arg(tests));
}

const SUMS: &str = r#"
import os
from dataclasses import dataclass

from skillhost import Context, SkillError, tool

UNIT = os.environ["UNIT"]

@dataclass
class Square:
    side: float

@dataclass
class Circle:
    radius: float

@tool
def name_shapes(shapes: tuple[Square | Circle, ...], unit: str = UNIT) -> list[str]:
    """Describe geometric shapes in words, with their unit of length."""
    return [f"{shape} {unit}" for shape in shapes]

@tool(name="halve")
async def half(context: Context, n: int = 8) -> int:
    """Divide an even whole number by two, with no remainder."""
    if n % 2:
        raise SkillError(f"{context.tool} takes no odd number.")
    return n // 2
"#;

#[test]
#[ignore = "external: needs componentize-py"]
fn build_records_the_tools_and_check_reports_drift() {
    const MANIFEST: &str =
        "name: sums # Mine.\ndescription: Sums.\npermissions: {environment: [UNIT]}\n";
    const GENERATED: &str = "skills/sums/tools.generated.yaml";
    let project = project();
    project.cli(["new", "sums", "--lang", "python"]).ok();
    let greeter = project.read("skills/sums/handler.py");
    project.config("{vars: {UNIT: cm}, grants: {sums: {environment: [UNIT]}}}");
    project.write("skills/sums/manifest.yaml", MANIFEST).write("skills/sums/handler.py", SUMS);
    assert_contains(project.build("sums").stderr, "handler.py:7: the import reads UNIT");
    assert_eq!(project.read("skills/sums/manifest.yaml"), MANIFEST);
    assert_eq!(project.cli(["check"]).ok().stdout, "");

    let call = |tool, arguments| project.cli(["call", tool, arguments, "--json"]).run().json();
    let named = call("name_shapes", r#"{"shapes": [{"radius": 1}]}"#);
    assert_eq!(named["result"], json!(["Circle(radius=1.0) cm"]));
    assert_eq!(call("halve", "{}")["result"], 4);
    assert_eq!(call("halve", "n=3")["error"]["message"], "halve takes no odd number.");
    assert_eq!(call("halve", "n=x")["error"]["kind"], "invalid_arguments");

    project.edit(GENERATED, "\n", "\r\n");
    assert_eq!(project.cli(["check"]).ok().stdout, "");
    project.edit(GENERATED, "default: 8", "default: 6");
    assert_contains(project.cli(["check"]).ok().stdout, "built with another tools.generated.yaml");
    assert_contains(project.cli(["deploy", "skills/sums"]).exits(1).stderr, "--allow-stale");

    project.write("skills/sums/handler.py", greeter).build("sums");
    assert!(!project.path(GENERATED).exists());
    assert_eq!(call("sums", "name=Ada")["result"]["greeting"], "Hello, Ada!");
}

const SERVER: &str = "\u{feff}'''Tells the weather.\r\n\r\nAnd more.'''\r
import os, yaml, bs4, httpx, uvicorn, shared\r
from mcp.server.fastmcp import FastMCP\r
from helpers.units import celsius\r
open('it-ran', 'w')\r
mcp = FastMCP('w')\r
URL, KEY, CITY = 'https://me:pw@API.weather.test/v1', os.environ['API_KEY'], os.getenv('CITY')\r
@mcp.tool(name='forecast')\r
def f(city: str): ...\r
";

#[test]
#[ignore = "external: needs Python"]
fn a_server_is_copied_with_its_modules_and_never_run() {
    let project = Project::new();
    project
        .write("my app/wetter-dienst.py", SERVER)
        .write("my app/helpers/units.py", "from . import table\n__file__, 'a.csv', 'token.json'")
        .write("my app/helpers/a.csv", "")
        .write("my app/helpers/token.json", "")
        .write("shared/__init__.py", "")
        .write("requirements.txt", "")
        .write("my app/helpers/table.py", "")
        .write("my app/unused.py", "")
        .write("my app/.env", "API_KEY=real")
        .write("my app/requirements.txt", "mcp\nPyYAML==6.0.2  # config\npytest\n");
    let made = project.cli(["new", "w", "--from", "my app/wetter-dienst.py", "--json"]).ok().json();
    let files = ".gitignore handler.py helpers/a.csv helpers/table.py helpers/units.py \
                 manifest.yaml pyproject.toml tests.yaml wetter-dienst.py";
    assert_eq!(made["files"], json!(Vec::from_iter(files.split(' '))));
    assert_contains(made["advice"].to_string(), "shared. Copy that in");
    assert_eq!(project.read("skills/w/wetter-dienst.py"), SERVER);
    assert!(!project.path("it-ran").exists() && !project.path("my app/it-ran").exists());

    let manifest = project.read("skills/w/manifest.yaml");
    assert_eq!(
        serde_yaml::from_str::<serde_json::Value>(&manifest).unwrap(),
        json!({"name": "w", "version": "0.1.0", "description": "Tells the weather."})
    );
    let suggested = manifest.lines().skip_while(|line| *line != "# permissions:");
    let suggested = Vec::from_iter(suggested.map(|line| &line[2..])).join("\n");
    let origins = json!(["https://api.weather.test"]);
    assert_eq!(
        serde_yaml::from_str::<serde_json::Value>(&suggested).unwrap()["permissions"],
        json!({
            "network": origins, "environment": ["CITY"],
            "secrets": [{"name": "API_KEY", "for": origins}],
            "filesystem": [{"read": "data", "as": "/data"}],
        })
    );
    assert_contains(
        project.read("skills/w/pyproject.toml"),
        "[\n    \"PyYAML==6.0.2\",\n    \"beautifulsoup4\",  # guessed from an import\n]",
    );
    assert_contains(project.read("skills/w/tests.yaml"), "tool: \"forecast\"");
}

#[test]
#[ignore = "external: needs Python"]
fn a_file_that_cannot_be_imported_leaves_nothing() {
    let project = Project::new();
    project.write("broken.py", "\ndef f(:").write("json.py", "").write("handler.py", "");
    project.write("clash.py", "import handler");
    for (file, message) in [
        ("broken.py", "broken.py:2: "),
        ("json.py", "rename it"),
        ("clash.py", "imports a handler.py"),
        ("absent.py", "cannot read absent.py"),
    ] {
        assert_contains(project.cli(["new", "w", "--from", file]).exits(2).stderr, message);
    }
    assert!(!project.path("skills/w").exists());
}

#[test]
#[ignore = "external: needs componentize-py"]
fn plain_functions_pass_the_tests_that_new_writes() {
    let project = project();
    project.write("sums.py", "def add(a: int, b: int = 1) -> int:\n    'Add.'\n    return a + b\n");
    project.cli(["new", "sums", "--from", "sums.py"]).ok();
    project.build("sums");
    assert_contains(project.cli(["test"]).ok().stdout, "1 passed, 0 failed");
    assert_eq!(project.cli(["call", "add", "a=2", "--json"]).ok().json()["result"], 3);
}
