"""The packages that go into a handler. While nothing changes, this reads a few small files."""

import json
import re
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import project
from .cache import digest, root


@dataclass(frozen=True)
class Native:
    """A package whose compiled code is left out."""

    name: str
    modules: list[str]
    needed_by: list[str]
    """The package that needs it, the one that needs that, and so on."""

    def __str__(self) -> str:
        chain = ", which is needed by ".join(self.needed_by)
        return f"{self.name} (needed by {chain})" if chain else self.name

    def is_behind(self, error: str) -> bool:
        names = "|".join(map(re.escape, self.modules))
        return bool(re.search(rf"""(File "site-packages/|')({names})\b""", error))


@dataclass(frozen=True)
class Packages:
    folders: list[Path]
    """For the guest's path, in this order. The same path always holds the same files."""
    native: list[Path]
    """Those of `folders` that hold WebAssembly `.so` modules, to be linked into the runtime."""
    unusable: list[Native] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    without_pydantic: str | None = None
    """Why pydantic is missing, though it is wanted."""
    local: dict[str, str] = field(default_factory=dict)
    """The fingerprint of each dependency that is a path."""

    def explain(self, error: str | None) -> tuple[str | None, list[str]]:
        """The build's error with what native packages have to do with it, and any warnings.

        In `error`, a package's file is named as `File "site-packages/...`.
        """
        warnings = list(self.warnings)
        for package in self.unusable:
            if error is None:
                warnings.append(f"{package} has native code, which is left out; test what uses it")
            elif package.is_behind(error):
                error += (
                    f"\n\n{package} is a native package: its compiled code cannot run in "
                    "WebAssembly.\nReplace it, or the dependency that needs it, with a pure-Python "
                    "package."
                )
        if self.without_pydantic and error is not None and "pydantic" in error:
            error = re.sub(r"\nA package must be listed.*", "", error)
            error += f"\n\n{self.without_pydantic}"
        elif self.without_pydantic:
            warnings.append(f"pydantic is left out. {self.without_pydantic}")
        return error, warnings


def install(work: Path) -> Packages:
    """Installs what the skill in the working folder depends on. `work` is its scratch folder."""
    wanted = project.read()
    builder = [file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))]
    key = digest(wanted, project.declarations(), builder, root(), Path.cwd())
    stamp = work / "packages.json"
    if packages := _still_good(stamp, key):
        return packages

    from .assemble import for_skill

    if wanted.declares_any:
        print(
            "Installing", ", ".join(wanted.requirements) or wanted.file or wanted.lock, flush=True
        )
    packages = for_skill(wanted)
    # What pydantic lacked may be installed by the next build.
    if packages.without_pydantic is None:
        work.mkdir(parents=True, exist_ok=True)
        stamp.write_text(json.dumps({"key": key, "packages": asdict(packages)}, default=str))
    return packages


def _still_good(stamp: Path, key: str) -> Packages | None:
    try:
        written = json.loads(stamp.read_text())
    except (OSError, ValueError):
        return None
    if written.get("key") != key:
        return None
    saved = written["packages"]
    for paths in ("folders", "native"):
        saved[paths] = list(map(Path, saved[paths]))
    packages = Packages(**{**saved, "unusable": [Native(**it) for it in saved["unusable"]]})
    is_current = all(project.fingerprint(Path(it)) == seen for it, seen in packages.local.items())
    return packages if is_current and all(map(Path.exists, packages.folders)) else None


if __name__ == "__main__":
    # `python3 -m builder.packages` fills the cache ahead of the first build.
    from .assemble import for_skill

    sys.exit(for_skill(project.Project([], imports_pydantic=True)).without_pydantic)
