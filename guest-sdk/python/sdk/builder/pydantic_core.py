"""Builds pydantic's Rust core for the sandbox, from its published source."""

import hashlib
import io
import os
import subprocess
import tarfile
import tempfile
import urllib.request
from pathlib import Path

from .cache import cached, find
from .resolve import Release, packaging
from .unpack import FILE_TIME, copy_into, unpack, url_of

TARGET = "wasm32-wasip2"
MODULE = "pydantic_core/_pydantic_core.cpython-314-wasm32-wasi.so"
# That of pydantic 2.12.0, the first for Python 3.14.
OLDEST = "2.41.1"
GET_RUST = f"Install Rust from https://rustup.rs, and run: rustup target add {TARGET}"

PYO3_CONFIG = """\
implementation=CPython
version=3.14
shared=true
abi3=false
pointer_width=32
suppress_build_script_link_lines=true
"""


class Unavailable(Exception):
    """Says why, and what to do."""


def is_too_old(release: Release) -> bool:
    version = packaging("version").Version
    return bool(release.version and version(release.version) < version(OLDEST))


def ready(version: str | None) -> Path | None:
    """What `build` would give, if there is nothing to compile."""
    return find(f"pydantic-core-{version}")


def can_compile() -> bool:
    return _find_linker() is not None


def build(release: Release) -> Path:
    """The folder with the whole of `pydantic_core`."""
    if not release.version or "sdist" not in release.entry:
        raise Unavailable("pydantic-core must come from an index that has its source.")
    if is_too_old(release):
        raise Unavailable(
            f"pydantic-core {release.version} is too old for the sandbox's Python 3.14. Allow "
            "pydantic 2.12 or later in your dependencies, or leave it out of them."
        )

    def fill(folder: Path) -> None:
        if not (linker := _find_linker()):
            raise Unavailable(
                f"pydantic-core {release.version} is compiled once on each machine, with Rust. "
                f"{GET_RUST}"
            )
        print(f"Compiling pydantic-core {release.version}, once; this takes minutes", flush=True)
        copy_into(folder, [unpack(release)])
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            source = _fetch(url_of(release.entry["sdist"], release.base), Path(scratch))
            _link(linker, _compile(source), folder / MODULE)

    return cached(f"pydantic-core-{release.version}", fill)


def _find_linker() -> Path | None:
    def libraries(*target: str) -> Path:
        command = ["rustc", "--print", "target-libdir", *target]
        # Away from the skill, where a toolchain file might choose another Rust than the build's.
        return Path(subprocess.check_output(command, text=True, cwd="/").strip())

    try:
        if libraries("--target", TARGET).exists():
            return libraries().parent / "bin/rust-lld"
    except (OSError, subprocess.CalledProcessError):
        pass
    return None


def _fetch(url: str, scratch: Path) -> Path:
    url, _, expected = url.partition("#sha256=")
    try:
        with urllib.request.urlopen(url, timeout=60) as reply:
            data = reply.read()
    except OSError as error:
        raise Unavailable(f"The source of pydantic-core could not be fetched: {error}") from None
    if expected and hashlib.sha256(data).hexdigest() != expected:
        raise Unavailable("The source of pydantic-core does not have the hash in its index.")
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        # Python has the filter from 3.11.4.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(scratch)
    return next(scratch.glob("*/Cargo.toml")).parent


def _compile(source: Path) -> Path:
    (source / "pyo3.txt").write_text(PYO3_CONFIG)
    _run("cargo", "fetch", "--quiet", "--locked", "--target", TARGET, cwd=source)
    # Panic messages would name this machine's folders.
    registries = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo", "registry/src")
    flags = [f"--remap-path-prefix={folder}=/cargo" for folder in registries.glob("*")]
    _run(
        *("cargo", "rustc", "--quiet", "--locked", "--release", "--target", TARGET),
        *("--lib", "--crate-type", "staticlib"),
        cwd=source,
        CARGO_ENCODED_RUSTFLAGS="\x1f".join(["-Crelocation-model=pic", *flags]),
        CARGO_TARGET_DIR=str(source / "target"),
        PYO3_CONFIG_FILE=str(source / "pyo3.txt"),
    )
    return source / "target" / TARGET / "release/lib_pydantic_core.a"


def _link(linker: Path, archive: Path, module: Path) -> None:
    """Rust makes no shared library for this target, so its linker is asked directly."""
    entry = "PyInit__pydantic_core"
    _run(
        *(linker, "-flavor", "wasm", "--shared", "--experimental-pic", "--gc-sections"),
        *("--unresolved-symbols=import-dynamic", "--strip-debug", f"--export={entry}", "-u", entry),
        *(archive, "-o", module),
        cwd=archive.parent,
    )
    os.utime(module, (FILE_TIME, FILE_TIME))


def _run(*command: str | Path, cwd: Path, **variables: str) -> None:
    try:
        subprocess.run(command, cwd=cwd, env={**os.environ, **variables}, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise Unavailable(
            f"pydantic's core could not be compiled: `{Path(command[0]).name}` failed, as shown "
            f"above. It needs a recent Rust (`rustup update`) and a C linker. {GET_RUST}"
        ) from None
