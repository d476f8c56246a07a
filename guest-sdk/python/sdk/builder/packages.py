"""The packages that go into a handler."""

import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path


@dataclass(frozen=True)
class Packages:
    folders: list[Path]
    """For the guest's path, in this order. The same path always holds the same files."""
    native: list[Path]
    """Those of `folders` that hold WebAssembly `.so` modules, to be linked into the runtime."""

    def explain(self, error: str | None) -> tuple[str | None, list[str]]:
        """The build's error with what native packages have to do with it, and any warnings.

        In `error`, a package's file is named as `File "site-packages/...`.
        """
        warnings = []
        for package, modules in _native_packages(self.folders):
            if error is None:
                warnings.append(f"{package} has native code, which is left out; test what uses it")
            elif any(
                f'File "site-packages/{top}' in error or f"'{top}'" in error for top in modules
            ):
                error += (
                    f"\n\n{package} is a native package: its compiled code cannot run in "
                    "WebAssembly.\nReplace it, or the dependency that needs it, with a pure-Python "
                    "package."
                )
        return error, warnings


def install(work: Path) -> Packages:
    """Installs what the skill in the working folder depends on. `work` is its scratch folder."""
    wanted = _requirements()
    folder = work / "environment/site-packages"
    stamp = folder.with_name("installed")
    if not stamp.exists() or stamp.read_text(encoding="utf-8").splitlines() != wanted:
        shutil.rmtree(folder.parent, ignore_errors=True)
        install_requirements(wanted, folder)
        stamp.write_text("\n".join(wanted), encoding="utf-8")
    return Packages([folder], [])


def install_requirements(wanted: list[str], folder: Path) -> None:
    """Installs these requirements, and all that they need in the sandbox, into `folder`."""
    if shutil.which("uv"):
        pip = ["uv", "pip", "install", "--python", sys.executable]
    else:
        pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "install"]
        pip += ["--no-compile", "--no-warn-conflicts", "--root-user-action=ignore"]
    print("Installing", ", ".join(wanted), flush=True)
    if subprocess.run([*pip, "-q", "--target", folder, "--", *wanted], check=False).returncode:
        sys.exit("the dependencies could not be installed")


def _requirements() -> list[str]:
    try:
        project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        project = {}
    except ValueError as error:
        sys.exit(f"pyproject.toml: {error}")
    return ["tzdata", *project.get("project", {}).get("dependencies", [])]


def _native_packages(folders: list[Path]) -> Iterator[tuple[str, set[str]]]:
    """Each package that holds compiled code, with the top-level modules that hold it."""
    for package in distributions(path=list(map(str, folders))):
        native = (file for file in package.files or [] if file.suffix in (".so", ".pyd"))
        if modules := {file.parts[0].split(".")[0] for file in native}:
            yield package.name, modules
