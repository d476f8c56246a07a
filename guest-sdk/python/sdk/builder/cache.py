"""What is built once on a machine, and shared by all its skills."""

import fcntl
import hashlib
import os
import shutil
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path


def root() -> Path:
    if chosen := os.environ.get("SKILLHOST_BUILD_CACHE"):
        return Path(chosen).resolve()
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/skillhost-build"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "skillhost-build")


def digest(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """The folder of this name, which `fill` makes the first time. It never changes afterwards.

    Of several builds that want it at once, one fills it and the others wait. One that came with
    skillhost is unpacked instead.
    """
    folder = root() / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_name(f"{folder.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                staged = folder.with_name(f"{folder.name}.partial")
                shutil.rmtree(staged, ignore_errors=True)
                staged.mkdir()
                if packed := _prebuilt(name):
                    _unpack(packed, staged)
                else:
                    fill(staged)
                staged.rename(folder)
    return folder


def find(name: str) -> Path | None:
    """The folder of this name, if it need not be made."""
    return cached(name, lambda _: None) if (root() / name).exists() or _prebuilt(name) else None


def name_of(folder: Path) -> str:
    """Unlike its path, this is the same on every machine."""
    return folder.relative_to(root()).as_posix()


def _prebuilt(name: str) -> Path | None:
    shipped = os.environ.get("SKILLHOST_PREBUILT")
    return file if shipped and (file := Path(shipped, f"{name}.tar")).exists() else None


def _unpack(file: Path, folder: Path) -> None:
    with tarfile.open(file) as archive:
        # Python has filters from 3.11.4. This one leaves a read-only file so.
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(folder)
