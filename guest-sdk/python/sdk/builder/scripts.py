"""Fetches what a skill's scripts declare: -m builder.scripts OUTPUT COMPONENTIZE_PY REQUIREMENT...

It leaves an archive at OUTPUT, and a report beside it. The skill may be a stranger's, so only
wheels are taken, and none of their code runs.
"""

import json
import shutil
import sys
from pathlib import Path

from . import assemble, runtime
from .native import SUBSTITUTED, USABLE
from .project import Project, checked
from .resolve import Release, applies, canonical, packaging, resolve
from .unpack import Unpacked

# The runner has these, at the one version for which it has their native code.
PYDANTIC = {*assemble.PYDANTIC, assemble.CORE}
# A version may have 256 MiB in all, and one that is larger cannot be loaded.
MAX_BYTES = 64 << 20


def main(output: str, componentize_py: str, *wanted: str) -> None:
    print("Installing", ", ".join(wanted), flush=True)
    releases, _ = resolve(Project(checked(list(wanted))), assemble.PINS, wheels_only=True)
    own = [it for it in releases if it.version != assemble.PINS.get(it.name)]
    for it in own:
        it.entry.pop("sdist", None)
        if it.name in assemble.PYDANTIC:
            print(f"warning: scripts get {it.name} {assemble.PINS[it.name]}, not {it.version}")
    own = [it for it in own if it.name not in PYDANTIC]
    # These are not even downloaded, since some take gigabytes.
    left_out = {it.name for it in own if is_native(it)}
    for name in sorted(left_out):
        print(f"warning: {name} is a native package, and is left out")

    packages = assemble.unpack_all([it for it in own if it.name not in left_out])
    interpreter = runtime.interpreter(componentize_py, [])
    archive = interpreter.archive(assemble.folder_of("scripts", packages))
    if archive.stat().st_size > MAX_BYTES:
        sys.exit(f"these packages take more than {MAX_BYTES >> 20} MiB")
    shutil.copyfile(archive, output)

    needs = {module: needed_by(it, packages) for it in packages for module in modules(it)}
    native = {module: min(it & left_out) for module, it in needs.items() if it & left_out}
    report = {
        "requirements": wanted,
        "versions": {it.name: it.version for it in own if it.name not in left_out},
        "modules": sorted(needs),
        "native": {name.replace("-", "_"): name for name in left_out} | native,
        "pydantic": sorted(module for module, it in needs.items() if it & {*PYDANTIC, "jiter"}),
    }
    text = json.dumps(report, indent=2, sort_keys=True)
    Path(output).with_suffix(".json").write_text(text, encoding="utf-8")


def is_native(release: Release) -> bool:
    wheels = (it.get("url") or it["path"] for it in release.entry.get("wheels", []))
    is_pure = any("-none-any.whl" in wheel for wheel in wheels)
    return not is_pure and release.name not in {*USABLE, *SUBSTITUTED}


def needed_by(package: Unpacked, packages: list[Unpacked]) -> set[str]:
    """The names of the package, and of all that it cannot do without."""
    by_name = {it.name: it for it in packages}
    found, pending = set(), [package.name]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            texts = by_name[name].distribution.requires if name in by_name else None
            listed = map(packaging("requirements").Requirement, texts or [])
            pending += (canonical(it.name) for it in listed if applies({"marker": it.marker}))
    return found


def modules(package: Unpacked) -> list[str]:
    names = {entry.name.removesuffix(".py") for entry in package.files.iterdir()}
    return sorted(filter(str.isidentifier, names))


if __name__ == "__main__":
    main(*sys.argv[1:])
