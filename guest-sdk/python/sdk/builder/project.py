"""What the skill in the working folder says about its dependencies."""

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .cache import digest

PYPROJECT, REQUIREMENTS = Path("pyproject.toml"), Path("requirements.txt")
LOCKS = (Path("pylock.toml"), Path("uv.lock"))

# Importing any of these takes pydantic.
PYDANTIC_USERS = {
    "agents",
    "fastmcp",
    "langchain",
    "langchain_core",
    "mcp",
    "pydantic",
    "pydantic_core",
}
IMPORT = re.compile(
    rb"""(?:^|[:;\r])(?:\xef\xbb\xbf)?[ \t]*"""
    rb"""(?:from[ \t]+(\w+)[\w.]*[ \t]+import|import[ \t]+([\w., \t]+))"""
    rb"""|(?:import_module|__import__)\(\s*["'](\w+)""",
    re.MULTILINE,
)
NOT_SOURCE = {"__pycache__", "build", "node_modules", "skillhost-sdk", "target", "tests", "venv"}


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    hashes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Project:
    requirements: list[str]
    file: Path | None = None
    """More requirements, in a file that uv reads."""
    lock: Path | None = None
    pins: tuple[Pin, ...] = ()
    """Versions to prefer."""
    imports_pydantic: bool = False

    @property
    def declares_any(self) -> bool:
        return bool(self.requirements or self.file or self.lock)


def read() -> Project:
    table = read_toml(PYPROJECT) if PYPROJECT.exists() else {}
    listed = checked(table.get("project", {}).get("dependencies", []))
    lock = next(filter(Path.exists, LOCKS), None)
    pins = tuple(pin for it in _included(REQUIREMENTS, set()) for pin in _pins(_text(it)))
    file = None
    if listed and "sources" in table.get("tool", {}).get("uv", {}):
        file = PYPROJECT
    elif not listed and REQUIREMENTS.exists():
        file = REQUIREMENTS
    return Project([] if file else listed, file, lock, pins, imports_pydantic(Path()))


def checked(requirements: object) -> list[str]:
    """They become lines of a file in which uv would also obey options."""
    if not isinstance(requirements, list) or not all(isinstance(it, str) for it in requirements):
        sys.exit("`dependencies` must be a list of strings")
    for text in requirements:
        if text.lstrip().startswith("-") or len(text.splitlines()) != 1:
            sys.exit(f"{text!r} in `dependencies` is not a requirement")
    return requirements


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_text(file))
    except ValueError as error:
        sys.exit(f"{file}: {error}")


def declarations() -> str:
    """A digest of every file that `read` or uv may look at."""
    files = [PYPROJECT, *LOCKS, Path("uv.toml"), *_included(REQUIREMENTS, set())]
    return digest([(file, file.read_bytes()) for file in files if file.is_file()])


def fingerprint(path: Path) -> str:
    """Changes when a local dependency does."""
    files = _files(path) if path.is_dir() else filter(Path.exists, [path])
    return digest([(file, (stat := file.stat()).st_mtime_ns, stat.st_size) for file in files])


def _pins(text: str) -> Iterator[Pin]:
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        if pin := re.match(r"\s*([\w.-]+)(?:\[.*?\])?\s*==\s*([\w.!+]+)(?![\w.*])", line):
            yield Pin(pin[1], pin[2], tuple(re.findall(r"--hash[ =]sha256:(\w+)", line)))


def _included(file: Path, seen: set[Path]) -> Iterator[Path]:
    if file.is_file() and file.resolve() not in seen:
        seen.add(file.resolve())
        yield file
        for name in re.findall(
            r"(?m)^\s*(?:-[rc]|--requirement|--constraint)[ =]*(.*\S)", _text(file)
        ):
            yield from _included(file.parent / name.split(" #")[0].strip(), seen)


def _text(file: Path) -> str:
    data = file.read_bytes()
    try:
        # PowerShell's `pip freeze >` writes UTF-16.
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        sys.exit(f"{file}: {error}")


def imports_pydantic(top: Path) -> bool:
    """Modules of those names among the source's own do not count."""
    own = {
        it for it in PYDANTIC_USERS if (top / f"{it}.py").exists() or any(top.glob(f"{it}/*.py"))
    }
    wanted = {name.encode() for name in PYDANTIC_USERS - own}
    for file in _files(top):
        if file.suffix == ".py" and not file.name.startswith("test_") and file.stem != "conftest":
            for match in IMPORT.finditer(file.read_bytes()):
                if wanted.intersection(
                    re.findall(rb"(?:^|,)\s*(\w+)", match[match.lastindex or 0])
                ):
                    return True
    return False


def _files(top: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(top, followlinks=True):
        passed_over = NOT_SOURCE if Path(folder) == top else {"__pycache__", "skillhost-sdk"}
        folders[:] = sorted(
            it
            for it in folders
            if it not in passed_over and not it.startswith(".") and not it.endswith(".egg-info")
        )
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(files)))
