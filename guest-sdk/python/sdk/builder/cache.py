"""What is built once on a machine, and shared by all its skills."""

import fcntl
import hashlib
import os
import shutil
import sys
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

    Of several builds that want it at once, one fills it and the others wait.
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
                fill(staged)
                staged.rename(folder)
    return folder
