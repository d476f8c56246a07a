"""The interpreter and the SDK as a snapshot with no skill in it, made once on a machine."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from builder import archives, cache, parts, sandbox

SDK = Path(__file__).resolve().parent.parent
WIT = Path("skillhost-sdk/wit")
BOOT = SDK / "runtime/skillhost_boot.py"

# Where the guest sees them. The first is componentize-py's choice.
STANDARD_LIBRARY = "/python"
SDK_IN_GUEST = "/python-sdk"


@dataclass(frozen=True)
class Interpreter:
    """What componentize-py makes."""

    component: Path
    standard_library: Path
    version: str
    """Covers all that an archive's bytecode depends on."""

    def archive(self, folder: Path) -> Path:
        # A folder in the cache never changes, so there is no need to read it.
        is_fixed = folder.is_relative_to(cache.root())
        contents = (
            cache.name_of(folder) if is_fixed else archives.digest(archives.read_folder(folder))
        )

        def write(output: Path) -> None:
            print("Compiling packages to bytecode", flush=True)
            archives.write(output, archives.read_folder(folder), self.component)

        return parts.cached(f"archives/{cache.digest(self.version, contents)}", write)


def interpreter(componentize_py: str, native: list[Path]) -> Interpreter:
    """With the modules in `native` linked in, which the guest must see at /0, /1 and so on."""
    recipe = [BOOT, archives.PRECOMPILE, Path(archives.__file__)]
    version = cache.digest(componentize_py, [file.read_bytes() for file in recipe])
    library = f"standard-library/{version}"
    wit = archives.digest(archives.read_folder(WIT))
    # These folders are fixed too.
    name = f"interpreters/{cache.digest(version, wit, [*map(cache.name_of, native)])}"

    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        componentize = functools.partial(_componentize, componentize_py, work)
        component = parts.cached(name, lambda output: componentize(native, output))

        def write_library(output: Path) -> None:
            if not (copy := work / "boot/python").exists():
                componentize([], work / "unused")
            print("Compiling the standard library to bytecode", flush=True)
            archives.write(output, archives.read_folder(copy), component)

        return Interpreter(component, parts.cached(library, write_library), version)


def with_sdk(
    base: Interpreter, packages: sandbox.Mounts, imports: list[str]
) -> tuple[Path, sandbox.Mounts]:
    """The runtime, and its own archives, which must be mounted wherever it runs.

    It has `imports` imported already. If there are any, it is only for these `packages`.
    """
    files = dict(archives.read_folder(SDK / "runtime"))
    for package in ("skillhost", "standins"):
        files |= {f"{package}/{n}": it for n, it in archives.read_folder(SDK / package).items()}
    sdk = parts.cached(
        f"archives/{cache.digest(base.version, archives.digest(files))}",
        lambda output: archives.write(output, files, base.component),
    )
    mounts = {
        STANDARD_LIBRARY: base.standard_library,
        **(packages if imports else {}),
        SDK_IN_GUEST: sdk,
    }
    code = f"""
import sys
sys.path[:] = {list(mounts)!r}
sys.path_importer_cache.clear()
import skillhost_entry
skillhost_entry.prepare({imports!r})
"""

    def write(output: Path) -> None:
        print("Loading the SDK", flush=True)
        sandbox.execute(base.component, mounts, code, keep=("runtime", output))

    inputs = [part.name for part in (base.component, *mounts.values())]
    runtime = parts.cached(f"runtimes/{cache.digest(inputs, code)}", write)
    return runtime, {STANDARD_LIBRARY: base.standard_library, SDK_IN_GUEST: sdk}


def _componentize(version: str, work: Path, native: list[Path], output: Path) -> None:
    program = _componentize_py(version)
    print("Making the interpreter, which all skills on this machine will share", flush=True)
    for folder in ("boot", "environment/lib/site-packages"):
        (work / folder).mkdir(parents=True)
    shutil.copyfile(BOOT, work / "boot" / BOOT.name)
    command: list[str | Path] = [program, "-q", "-d", WIT, "-w", "tools"]
    command += ["componentize", BOOT.stem, "-o", work / "interpreter.wasm"]
    for path in (*native, work / "boot"):
        command += ["-p", path]
    # Without an environment of our own, whatever the builder has installed would be linked in.
    environment = {**os.environ, "VIRTUAL_ENV": str(work / "environment"), "RUST_BACKTRACE": "0"}
    if subprocess.run(command, env=environment, check=False).returncode:
        sys.exit("componentize-py could not make the interpreter")
    output.write_bytes(archives.deflate((work / "interpreter.wasm").read_bytes(), level=1))


def _componentize_py(version: str) -> str:
    """Only this version's interpreter fits the standard library that may have come prebuilt."""
    for folder in (None, Path(sys.executable).parent):
        if program := shutil.which("componentize-py", path=folder):
            said = subprocess.run([program, "--version"], capture_output=True, check=False).stdout
            if said.decode().strip() == version:
                return program
    requirement = version.replace(" ", "==")
    sys.exit(f"this skill needs an interpreter of its own. Run: pip install {requirement}")
