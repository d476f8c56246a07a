"""What must be done at build time because a call has no files to import from."""

import linecache
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

# Where componentize-py mounts the folders that build.py passes to it.
SOURCE = "/0/"
PACKAGES = "/1/"
STANDARD_LIBRARY = "/python/"

# Large, and of no use in a sandbox.
LEFT_OUT = {"_pyrepl", "ensurepip", "idlelib", "pydoc_data", "test", "tkinter", "turtledemo"}


def keep_sources() -> None:
    """Keep each module that is not loaded yet, so that an import during a call finds it."""
    archive = _Archive()
    for root in (STANDARD_LIBRARY, PACKAGES, SOURCE):
        for file in Path(root).rglob("*.py"):
            parts = file.relative_to(root).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            if name not in sys.modules and (root == SOURCE or parts[0] not in LEFT_OUT):
                archive.modules[name] = str(file), zlib.compress(file.read_bytes(), 1)
    # Ahead of the finder that searches folders, which a call does not have.
    sys.meta_path.insert(-1, archive)

    # Tracebacks quote the skill's own lines. An entry without a time is never checked.
    for file in Path(SOURCE).rglob("*.py"):
        lines = decode_source(file.read_bytes()).splitlines(keepends=True)
        linecache.cache[str(file)] = 0, None, lines, str(file)


class _Archive(SourceLoader):
    """Finds and loads modules from compressed source."""

    def __init__(self) -> None:
        self.modules: dict[str, tuple[str, bytes]] = {}
        self._found: dict[str, bytes] = {}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname in self.modules:
            file, self._found[file] = self.modules[fullname]
            return spec_from_loader(fullname, self)
        # A folder without an `__init__.py`.
        if any(name.startswith(f"{fullname}.") for name in self.modules):
            return ModuleSpec(fullname, None, is_package=True)
        return None

    def get_filename(self, fullname: str) -> str:
        return self.modules[fullname][0]

    def get_data(self, path: str) -> bytes:
        if path not in self._found:
            raise FileNotFoundError(f"{path} exists only at build time; read it at import")
        return zlib.decompress(self._found[path])


@contextmanager
def watching_environment() -> Iterator[None]:
    """Leave build.py a warning for each variable that the skill's own code reads meanwhile."""
    environ: Any = type(os.environ)
    original = environ.__getitem__

    def read(self: object, name: str) -> object:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals["__name__"] in ("os", "collections.abc"):
            frame = frame.f_back
        if (file := frame.f_code.co_filename).startswith(SOURCE):
            with Path(SOURCE, ".warnings").open("a", encoding="utf-8") as warnings:
                warnings.write(
                    f"{file.removeprefix(SOURCE)}:{frame.f_lineno}: {name} is read at import, "
                    "which happens at build time, with no environment; read it inside run()\n"
                )
        return original(self, name)

    environ.__getitem__ = read
    try:
        yield
    finally:
        environ.__getitem__ = original
