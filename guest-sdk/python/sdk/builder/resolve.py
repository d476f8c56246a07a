"""Chooses the packages and versions that the sandbox's Python needs."""

import json
import sys
import tempfile
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from . import uv
from .project import REQUIREMENTS, Pin, Project, read_toml

GUEST = {
    "implementation_name": "cpython",
    "implementation_version": "3.14.0",
    "os_name": "posix",
    "platform_machine": "wasm32",
    "platform_python_implementation": "CPython",
    "platform_release": "0.0.0",
    "platform_system": "wasi",
    "platform_version": "0.0.0",
    "python_full_version": "3.14.0",
    "python_version": "3.14",
    "sys_platform": "wasi",
}

# The SDK stands in for these, so they are left out, with whatever only they need.
LEFT_OUT = ("fastmcp", "langchain", "langchain-core", "mcp", "openai-agents")


@dataclass(frozen=True)
class Release:
    name: str
    entry: dict[str, Any]
    """Its table in a pylock.toml."""
    base: Path
    """What the paths in `entry` are relative to."""

    @property
    def version(self) -> str | None:
        """None if it does not come from an index."""
        is_indexed = "wheels" in self.entry or "sdist" in self.entry
        return self.entry.get("version") if is_indexed else None

    @property
    def local(self) -> Path | None:
        path = (self.entry.get("directory") or self.entry.get("archive") or {}).get("path")
        return (self.base / path).resolve() if path is not None else None


def resolve(
    project: Project,
    pins: Mapping[str, str],
    unlocked: Collection[str] = (),
    also: Collection[str] = (),
    wheels_only: bool = False,
) -> tuple[list[Release], list[str]]:
    """Also gives warnings. A version in the lock is preferred to one in `pins`, and that to any.

    The project's preferences are ignored for `unlocked`, and `also` holds more requirements.
    """
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        locked = {it["name"]: it for it in _locked(project.lock, scratch) if applies(it)}
        requirements = project.requirements
        if not requirements and not project.file:
            requirements = [_requirement(it) for it in locked.values() if _is_portable(it)]
        own = _entries(project.pins) | locked
        preferred = _entries(Pin(*it) for it in pins.items())
        preferred |= {name: entry for name, entry in own.items() if name not in unlocked}

        inputs, left_out, output = (scratch / it for it in ("in.txt", "out.txt", "pylock.toml"))
        inputs.write_text("\n".join([*requirements, *also]), encoding="utf-8")
        left_out.write_text("\n".join(LEFT_OUT))
        output.write_text(_as_lock(list(preferred.values())), encoding="utf-8")
        command: list[str | Path] = ["pip", "compile", inputs, *filter(None, [project.file])]
        command += ["--universal", "--python-version", "3.14", "--excludes", left_out, "-o", output]
        command += ["--no-build"] if wheels_only else []
        uv.run(*command, failure="the dependencies could not be resolved, as shown above")
        entries = filter(applies, read_toml(output).get("packages", []))
        releases = [Release(entry["name"], entry, scratch) for entry in entries]

    warnings = []
    for release in releases:
        known = own.get(release.name, {})
        if release.version and known.get("version") == release.version:
            source = project.lock if release.name in locked else REQUIREMENTS
            _hold_to_hashes(release, known, source)
        elif release.version and project.lock:
            lacks = f"{release.name} {release.version}"
            warnings.append(f"{project.lock} is out of date: it lacks {lacks}")
    return releases, warnings


def applies(entry: Mapping[str, Any], extra: str = "") -> bool:
    if not (marker := entry.get("marker")):
        return True
    chosen = {"extra": extra, "extras": frozenset(), "dependency_groups": frozenset(["default"])}
    return bool(packaging("markers").Marker(str(marker)).evaluate({**GUEST, **chosen}))


def canonical(name: str) -> str:
    return str(packaging("utils").canonicalize_name(name))


def packaging(module: str) -> Any:
    if (folder := str(uv.tools())) not in sys.path:
        sys.path.insert(0, folder)
    return import_module(f"packaging.{module}")


def _entries(pins: Iterable[Pin]) -> dict[str, dict[str, Any]]:
    """As a lock would have them."""
    return {
        canonical(pin.name): {
            "name": canonical(pin.name),
            "version": pin.version,
            "wheels": [{"hashes": {"sha256": it}} for it in pin.hashes],
        }
        for pin in pins
    }


def _locked(lock: Path | None, scratch: Path) -> list[dict[str, Any]]:
    if lock is None:
        return []
    if lock.name == "uv.lock":
        exported = scratch / "pylock.exported.toml"
        uv.run(
            *("export", "--frozen", "--no-default-groups", "--no-emit-project", "-o", exported),
            failure="uv.lock could not be read, as shown above",
        )
        lock = exported
    entries: list[dict[str, Any]] = read_toml(lock).get("packages", [])
    if not all(isinstance(entry, dict) and "name" in entry for entry in entries):
        sys.exit(f"{lock}: each of `packages` must have a name")
    return entries


def _is_portable(entry: dict[str, Any]) -> bool:
    """A lock may list the project itself."""
    return Path(entry.get("directory", {}).get("path", "..")).resolve() != Path.cwd()


def _requirement(entry: dict[str, Any]) -> str:
    if vcs := entry.get("vcs"):
        return f"{entry['name']} @ {git_url(vcs)}"
    if source := entry.get("directory") or entry.get("archive"):
        return f"{entry['name']} @ {source.get('url') or Path(source['path']).resolve().as_uri()}"
    return f"{entry['name']}=={entry.get('version')}"


def git_url(vcs: dict[str, str]) -> str:
    below = f"#subdirectory={vcs['subdirectory']}" if "subdirectory" in vcs else ""
    return f"git+{vcs['url']}@{vcs['commit-id']}{below}"


def _as_lock(entries: list[dict[str, Any]]) -> str:
    """uv keeps the versions and commits that it finds in its output file, where it can."""

    def lines(table: dict[str, Any], *keys: str) -> list[str]:
        return [f"{key} = {json.dumps(table[key])}" for key in keys if key in table]

    text = ['lock-version = "1.0"', 'created-by = "skillhost"']
    for entry in entries:
        text += ["[[packages]]", *lines(entry, "name", "version")]
        if vcs := entry.get("vcs"):
            text += [
                "[packages.vcs]",
                *lines(vcs, "type", "url", "requested-revision", "commit-id"),
            ]
    return "\n".join(text)


def _hold_to_hashes(release: Release, known: dict[str, Any], lock: Path | None) -> None:
    """Leaves only the files whose hashes the lock has, if it has any."""

    def hash_of(file: dict[str, Any]) -> str | None:
        found: str | None = file.get("hashes", {}).get("sha256")
        return found

    trusted = set(map(hash_of, [known.get("sdist", {}), *known.get("wheels", [])])) - {None}
    entry = release.entry
    offered = [entry.get("sdist", {}), *entry.get("wheels", [])]
    if not trusted or not any(map(hash_of, offered)):
        return
    entry["wheels"] = [wheel for wheel in entry.get("wheels", []) if hash_of(wheel) in trusted]
    if hash_of(entry.get("sdist", {})) not in trusted:
        entry.pop("sdist", None)
        if not entry["wheels"]:
            sys.exit(f"no file of {release.name} {release.version} has a hash that is in {lock}")
