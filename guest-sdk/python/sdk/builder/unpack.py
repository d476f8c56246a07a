"""Turns one release into the files that the sandbox can use: the same files on every machine."""

import csv
import os
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from . import uv
from .cache import cached, digest, root
from .resolve import Release, git_url

# Part of each cached release's name. Raise it when `_install` leaves other files than before.
REVISION = 1
COMPILED = re.compile(r"\.(so(\.\d+)*|pyd|dylib|dll)$")
# What an installer notes about itself and about this machine.
INSTALLERS_NOTES = ("INSTALLER", "REQUESTED", "direct_url.json", "uv_build.json", "uv_cache.json")
# 1980, the earliest that a zip file can hold.
FILE_TIME = 315_619_200


@dataclass(frozen=True)
class Unpacked:
    name: str
    folder: Path
    """Holds `files`, and in `native` the names of the top-level modules that had compiled code."""

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def native_modules(self) -> list[str]:
        return (self.folder / "native").read_text(encoding="utf-8").split()

    @property
    def distribution(self) -> Distribution:
        return next(iter(distributions(path=[str(self.files)])))


def unpack(release: Release) -> Unpacked:
    if release.local:
        return _unpack_local(release.name, release.local)
    url, options = _choose(release)
    name = f"releases/{release.name}-{digest(REVISION, url.partition('#sha256=')[2] or url)}"
    return Unpacked(release.name, cached(name, lambda it: _install(release.name, url, options, it)))


def copy_into(folder: Path, packages: list[Unpacked]) -> None:
    for package in packages:
        shutil.copytree(package.files, folder, dirs_exist_ok=True)


def url_of(file: dict[str, Any], base: Path) -> str:
    url: str = file.get("url") or (base / file["path"]).resolve().as_uri()
    parts = {
        "sha256": file.get("hashes", {}).get("sha256"),
        "subdirectory": file.get("subdirectory"),
    }
    return f"{url}#{'&'.join(f'{key}={it}' for key, it in parts.items() if it)}".rstrip("#")


def _choose(release: Release) -> tuple[str, list[str]]:
    """A pure wheel; or else one for Linux, of which the Python code is kept; or else the source."""
    entry = release.entry
    if vcs := entry.get("vcs"):
        return git_url(vcs), []
    urls = sorted(url_of(wheel, release.base) for wheel in entry.get("wheels", []))
    wheels = {unquote(url.partition("#")[0].rpartition("/")[2]): url for url in urls}
    for minor in range(14, 7, -1):
        pure = rf"-(py2\.)?(py3|py3{minor}|cp3{minor})-none-any\.whl"
        if found := sorted(name for name in wheels if re.search(pure, name)):
            return wheels[found[-1]], ["--python-version", f"3.{minor}"]
    for minor in range(14, 7, -1):
        linux = rf"-(cp3{minor}-cp3{minor}|cp3\d+-abi3|(py2\.)?py3-none)-manylinux.*x86_64\.whl"
        if found := sorted(name for name in wheels if re.search(linux, name)):
            platform = ["--python-platform", "x86_64-manylinux_2_40"]
            return wheels[found[0]], ["--python-version", f"3.{minor}", *platform]
    if source := entry.get("sdist") or entry.get("archive"):
        return url_of(source, release.base), []
    sys.exit(f"{release.name} is a native package, and is published only for other platforms")


def _unpack_local(name: str, path: Path) -> Unpacked:
    with tempfile.TemporaryDirectory(dir=root()) as folder:
        scratch = Path(folder)
        if path.is_dir():
            # By way of an sdist, so that nothing left by an earlier build gets in.
            before = _egg_info(path)
            uv.run("build", path, "-o", scratch, failure=f"{path} could not be built")
            for litter in _egg_info(path) - before:
                shutil.rmtree(litter, ignore_errors=True)
            path = next(scratch.glob("*.whl"))
        staged = scratch / "staged"
        _install(name, path.as_uri(), [], staged)
        files = sorted(filter(Path.is_file, staged.rglob("*")))
        key = digest([(it.relative_to(staged).parts, it.read_bytes()) for it in files])

        def fill(target: Path) -> None:
            shutil.copytree(staged, target, dirs_exist_ok=True)

        return Unpacked(name, cached(f"releases/{name}-{key}", fill))


def _egg_info(source: Path) -> set[Path]:
    """setuptools leaves this behind, which would count as a change to a skill's source."""
    return {*source.glob("*.egg-info"), *source.glob("*/*.egg-info")}


def _install(name: str, url: str, options: list[str], folder: Path) -> None:
    files = folder / "files"
    uv.run(
        *("pip", "install", "--no-deps", "--link-mode=copy", "--no-compile-bytecode", *options),
        *("--target", files, f"{name} @ {url}"),
        failure=f"{name} could not be installed, as shown above",
    )
    shutil.rmtree(files / "bin", ignore_errors=True)
    (files / ".lock").unlink(missing_ok=True)
    native = set()
    for file in sorted(filter(Path.is_file, files.rglob("*"))):
        top = file.relative_to(files).parts[0]
        if COMPILED.search(file.name):
            native.add(top.partition(".")[0])
            file.unlink(missing_ok=True)
            # A folder of type stubs would be imported in its place, as an empty package.
            stubs = file.with_name(file.name.partition(".")[0])
            if stubs.is_dir() and not any(stubs.rglob("*.py")):
                shutil.rmtree(stubs)
        elif top.endswith(".dist-info") and file.name in INSTALLERS_NOTES:
            file.unlink()
    for record in files.glob("*.dist-info/RECORD"):
        rows = csv.reader(record.read_text(encoding="utf-8").splitlines())
        kept = sorted(row for row in rows if row and (files / row[0]).is_file())
        with record.open("w", encoding="utf-8", newline="") as output:
            csv.writer(output).writerows(kept)
    for path in files.rglob("*"):
        os.utime(path, (FILE_TIME, FILE_TIME))
    (folder / "native").write_text("\n".join(sorted(native)), encoding="utf-8")
