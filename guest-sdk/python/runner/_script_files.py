"""WASI's files have no modes, a skill's have no dates, and there is no /dev."""

import builtins
import io
import os
import tarfile
import tempfile
import zipfile
from typing import Any

STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}

_native_open: Any = open
_zip_entry: Any = zipfile.ZipInfo.from_file
_tar_entry: Any = tarfile.TarFile.gettarinfo


def install() -> None:
    # Like the built-in, it must not become a method when a class holds it.
    vars(builtins)["open"] = vars(io)["open"] = staticmethod(_open)
    vars(os).update(chmod=_chmod, fchmod=_chmod)
    zipfile.ZipInfo.from_file = staticmethod(_for_zip)  # type: ignore[method-assign]
    tarfile.TarFile.gettarinfo = _for_tar  # type: ignore[method-assign]


def _open(file: Any, *arguments: Any, **options: Any) -> Any:
    name = os.fspath(file) if isinstance(file, os.PathLike) else file
    if name == os.devnull:
        file, path = tempfile.mkstemp()
        os.unlink(path)
    elif isinstance(name, str) and name in STREAMS:
        file, options["closefd"] = STREAMS[name], False
    try:
        return _native_open(file, *arguments, **options)
    except OSError as error:
        # This frame has no place in the script's traceback.
        error.__traceback__ = None
        raise


def _chmod(path: Any, mode: int, *, dir_fd: int | None = None, **_options: object) -> None:
    os.stat(path, dir_fd=dir_fd)


def _usual_mode(is_folder: bool) -> int:
    """With none, whoever unpacks an archive could not read its files."""
    return 0o755 if is_folder else 0o644


def _for_zip(filename: Any, arcname: Any = None, **_options: object) -> Any:
    # 1970 is too early for a zip file.
    entry = _zip_entry(filename, arcname, strict_timestamps=False)
    entry.external_attr |= _usual_mode(entry.is_dir()) << 16
    return entry


def _for_tar(self: tarfile.TarFile, *arguments: Any, **options: Any) -> Any:
    if entry := _tar_entry(self, *arguments, **options):
        entry.mode |= _usual_mode(entry.isdir())
    return entry
