"""Folders as single files, which the host shows to a guest as read-only folders again."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from builder import sandbox

Files = Mapping[str, bytes]

PRECOMPILE = Path(__file__).parent.parent / "runtime/skillhost_precompile.py"
NATIVE = (".so", ".pyd", ".dylib")


def read_folder(folder: Path) -> Files:
    found = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return read_files(folder, (str(file) for file in found if "__pycache__" not in file.parts))


def read_files(folder: Path, names: Iterable[str]) -> Files:
    files = {}
    for name in sorted(names):
        data = (folder / name).read_bytes()
        if name.endswith(".py"):
            # Python reads both alike, and Git may check out either.
            files[name] = data.replace(b"\r\n", b"\n")
        elif not name.endswith(NATIVE):
            files[name] = data
        elif data.startswith(b"\0asm"):
            # It is linked into the runtime, and an import only has to find its name.
            files[name] = b""
    return files


def digest(files: Files) -> str:
    listed = [(name, hashlib.sha256(data).hexdigest()) for name, data in files.items()]
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()


def write(output: Path, files: Files, interpreter: Path) -> None:
    """Adds each module's bytecode, which only the guest's own version of Python can make."""
    packed = {name: (deflate(data), len(data)) for name, data in files.items()}
    _write(output, {name: file for name, file in packed.items() if name.endswith(".py")})
    printed = sandbox.execute(interpreter, {"/source": output}, PRECOMPILE.read_text("utf-8"))
    index, _, bytecode = printed.partition(b"\n")
    for name, tag, start, end in json.loads(index):
        source = PurePosixPath(name)
        cached = source.parent / "__pycache__" / f"{source.stem}.{tag}.pyc"
        packed[str(cached)] = deflate(bytecode[start:end]), end - start
    _write(output, packed)


def deflate(data: bytes, level: int = 6) -> bytes:
    return zlib.compress(data, level, wbits=-zlib.MAX_WBITS)


def _write(output: Path, packed: Mapping[str, tuple[bytes, int]]) -> None:
    places, offset = {}, 0
    for name, (data, size) in packed.items():
        places[name] = offset, len(data), size
        offset += len(data)
    index = json.dumps(places, separators=(",", ":")).encode()
    with output.open("wb") as file:
        file.write(len(index).to_bytes(4, "little") + index)
        file.writelines(data for data, _ in packed.values())
