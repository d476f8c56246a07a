"""Builds the skill in the working folder: build.py NAME OUTPUT COMPONENTIZE_PY SOURCE_FILE...

`skillhost build` runs this, with the version of componentize-py, and reads the report that it
leaves beside OUTPUT.
"""

import ast
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from builder import archives, cache, packages, parts, preloads, runtime, sandbox

WORK = Path("target/python").resolve()
SOURCE_IN_GUEST = "/python-skill"


def main(name: str, output: str, componentize_py: str, *files: str) -> None:
    if "handler.py" not in files:
        sys.exit("there is no handler.py; it holds the function marked @skill")
    installed = packages.install(WORK)
    interpreter = runtime.interpreter(componentize_py, installed.native)
    numbers = {it: n for n, it in enumerate(dict.fromkeys(installed.native + installed.folders))}
    packed = {f"/{numbers[folder]}": interpreter.archive(folder) for folder in installed.folders}
    source = archives.read_files(Path(), files)
    base, mounts = runtime.with_sdk(interpreter, packed, preloads.choose(source, installed))

    archives.write(archive := Path(output).with_name("source"), source, interpreter.component)
    own = {SOURCE_IN_GUEST: parts.seal(archive), **packed}
    mounts = {**mounts, **own}

    print("Running the top level", flush=True)
    code = f"import skillhost_entry; skillhost_entry.load({name!r}, {list(own)!r})"
    moment = first_built(name, base, *mounts.values())
    printed = sandbox.execute(base, mounts, code, moment=moment, keep=("handler", Path(output)))
    printed, _, reply = printed.rpartition(b"\0")
    loaded = json.loads(reply)

    warnings = [line for file in files if file.endswith(".py") for line in late_imports(file)]
    error, about_packages = installed.explain(loaded["error"])
    for warning in dict.fromkeys(warnings + loaded["warnings"] + about_packages):
        print(f"warning: {warning}", file=sys.stderr)
    if error is not None:
        sys.exit(printed.decode(errors="replace") + error)
    report = {"parts": [str(part) for part in (base, *mounts.values())], "tools": loaded["tools"]}
    Path(output).with_suffix(".json").write_text(json.dumps(report), encoding="utf-8")


def first_built(name: str, *inputs: Path) -> int:
    """The time that top-level code sees: a real one, yet the same in each build of this source."""
    key = cache.digest(name, [part.name for part in inputs])
    folder = cache.cached(f"moments/{key}", lambda new: (new / str(time.time_ns())).touch())
    return int(next(folder.iterdir()).name)


def late_imports(file: str) -> Iterator[str]:
    try:
        tree = ast.parse(Path(file).read_bytes())
    except SyntaxError:
        # The sandbox's Python may be newer than this one, and reports a real fault itself.
        return
    functions = (
        it for it in ast.walk(tree) if isinstance(it, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    inner = (node for function in functions for node in ast.walk(function))
    if lines := sorted({it.lineno for it in inner if isinstance(it, ast.Import | ast.ImportFrom)}):
        yield (
            f"{file}:{', '.join(map(str, lines))}: an import inside a function runs again in "
            "every call, and the build cannot check it; move it to the top of the file"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
