"""Files that handlers have in common. Each is made once on a machine, and named by its digest."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from builder import cache


def cached(name: str, write: Callable[[Path], None]) -> Path:
    """The part of this name, which `write` makes the first time, and again if it is damaged."""

    def fill(folder: Path) -> None:
        write(folder / "part")
        seal(folder / "part")

    folder = cache.cached(name, fill)
    for part in folder.iterdir():
        if part.name == _digest(part):
            return part
    shutil.rmtree(folder, ignore_errors=True)
    return next(cache.cached(name, fill).iterdir())


def seal(file: Path) -> Path:
    # Skills get links to it, and a change through one would reach them all.
    file.chmod(0o444)
    return file.rename(file.with_name(_digest(file)))


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
