"""Builds the skill in the working folder: build.py NAME OUTPUT SOURCE_FILE...

`skillhost build` runs this.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from builder import packages

SDK = Path(__file__).resolve().parent
WORK = Path("target/python").resolve()
SOURCE = WORK / "source"


def main(name: str, output: str, *files: str) -> None:
    if "handler.py" not in files:
        sys.exit("there is no handler.py; it holds the function marked @skill")
    installed = packages.install(WORK)
    shutil.rmtree(SOURCE, ignore_errors=True)
    for file in files:
        (SOURCE / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, SOURCE / file)
    (SOURCE / ".name").write_text(name)
    warnings = [line for file in files if file.endswith(".py") for line in late_imports(file)]

    error = componentize(output, installed.folders)
    if (noted := SOURCE / ".warnings").exists():
        warnings += noted.read_text(encoding="utf-8").splitlines()
    error, about_packages = installed.explain(error)
    for warning in dict.fromkeys(warnings + about_packages):
        print(f"warning: {warning}", file=sys.stderr)
    sys.exit(error)


def componentize(output: str, folders: list[Path]) -> str | None:
    """Returns what went wrong, if anything did."""
    print("Taking a snapshot of the interpreter", flush=True)
    merged = WORK / "environment/site-packages"
    shutil.rmtree(merged, ignore_errors=True)
    for folder in reversed(folders):
        shutil.copytree(folder, merged, dirs_exist_ok=True)
    command: list[str | Path] = ["componentize-py", "-d", SDK / "wit", "-w", "tools"]
    command += ["componentize", "skillhost_entry", "-o", output]
    for folder in (SOURCE, merged, SDK, SDK / "runtime"):
        command += ["-p", folder]
    # Without an environment of our own, whatever the builder has installed would be importable.
    environment = {**os.environ, "VIRTUAL_ENV": str(merged.parent), "RUST_BACKTRACE": "0"}
    done = subprocess.run(
        command, env=environment, capture_output=True, encoding="utf-8", check=False
    )
    if done.returncode == 0:
        return None
    # The guest's traceback lies between componentize-py's own and a WebAssembly backtrace.
    error = done.stderr.split("AssertionError: ", 1)[-1].split("\nCaused by:")[0]
    error = re.sub(r'  File "(/3/|/python/|<frozen ).*\n(    .*\n)*', "", error)
    error = error.replace('File "/0/', 'File "').replace('File "/1/', 'File "site-packages/')
    if "ModuleNotFoundError" in error and 'File "site-packages/' not in error:
        error = error.strip() + "\nA package must be listed under `dependencies` in pyproject.toml."
    return error.strip()


def late_imports(file: str) -> Iterator[str]:
    try:
        tree = ast.parse(Path(file).read_bytes())
    except SyntaxError:
        # The sandbox's Python may be newer than this one, and reports a real fault itself.
        return
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            for node in ast.walk(function):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    yield (
                        f"{file}:{node.lineno}: an import inside a function is compiled again in "
                        "every call, and the build cannot check it; move it to the top of the file"
                    )


if __name__ == "__main__":
    main(*sys.argv[1:])
