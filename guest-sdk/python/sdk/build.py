"""Builds the skill in the working folder: build.py NAME OUTPUT SOURCE_FILE...

`skillhost build` runs this.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

SDK = Path(__file__).resolve().parent
WORK = Path("target/python").resolve()
SOURCE = WORK / "source"
PACKAGES = WORK / "environment/site-packages"


def main(name: str, output: str, *files: str) -> None:
    if "handler.py" not in files:
        sys.exit("there is no handler.py; it holds the function marked @skill")
    install(requirements())
    shutil.rmtree(SOURCE, ignore_errors=True)
    for file in files:
        (SOURCE / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, SOURCE / file)
    (SOURCE / ".name").write_text(name)
    warnings = [line for file in files if file.endswith(".py") for line in late_imports(file)]

    error = componentize(output)
    if (noted := SOURCE / ".warnings").exists():
        warnings += noted.read_text(encoding="utf-8").splitlines()
    for package, folders in native_packages():
        if error is None:
            warnings.append(f"{package} has native code, which is left out; test what uses it")
        elif any(f'File "site-packages/{top}' in error or f"'{top}'" in error for top in folders):
            error += (
                f"\n\n{package} is a native package: its compiled code cannot run in WebAssembly."
                "\nReplace it, or the dependency that needs it, with a pure-Python package."
            )
    for warning in dict.fromkeys(warnings):
        print(f"warning: {warning}", file=sys.stderr)
    sys.exit(error)


def requirements() -> list[str]:
    try:
        project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        project = {}
    except ValueError as error:
        sys.exit(f"pyproject.toml: {error}")
    return ["tzdata", *project.get("project", {}).get("dependencies", [])]


def install(wanted: list[str]) -> None:
    stamp = PACKAGES.with_name("installed")
    if stamp.exists() and stamp.read_text(encoding="utf-8").splitlines() == wanted:
        return
    shutil.rmtree(PACKAGES.parent, ignore_errors=True)
    if shutil.which("uv"):
        pip = ["uv", "pip", "install", "--python", sys.executable]
    else:
        pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "install"]
        pip += ["--no-compile", "--no-warn-conflicts", "--root-user-action=ignore"]
    print("Installing", ", ".join(wanted), flush=True)
    if subprocess.run([*pip, "-q", "--target", PACKAGES, "--", *wanted], check=False).returncode:
        sys.exit("the dependencies in pyproject.toml could not be installed")
    stamp.write_text("\n".join(wanted), encoding="utf-8")


def componentize(output: str) -> str | None:
    """Returns what went wrong, if anything did."""
    print("Taking a snapshot of the interpreter", flush=True)
    command: list[str | Path] = ["componentize-py", "-d", SDK / "wit", "-w", "skill"]
    command += ["componentize", "skillhost_entry", "-o", output]
    for folder in (SOURCE, PACKAGES, SDK, SDK / "runtime"):
        command += ["-p", folder]
    # Without an environment of our own, whatever the builder has installed would be importable.
    environment = {**os.environ, "VIRTUAL_ENV": str(PACKAGES.parent), "RUST_BACKTRACE": "0"}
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


def native_packages() -> Iterator[tuple[str, set[str]]]:
    """Each package that holds compiled code, with the top-level modules that hold it."""
    for package in distributions(path=[str(PACKAGES)]):
        native = (file for file in package.files or [] if file.suffix in (".so", ".pyd"))
        if folders := {file.parts[0].split(".")[0] for file in native}:
            yield package.name, folders


if __name__ == "__main__":
    main(*sys.argv[1:])
