"""Packs what all Python skills share: -m builder.prebuilt OUTPUT COMPONENTIZE_PY

The wheel and the npm package hold OUTPUT. With it, a skill that declares no packages needs no
index, componentize-py or Rust.
"""

import sys
import tarfile
from pathlib import Path

from . import assemble, cache, runtime
from .project import Project


def main(output: str, componentize_py: str) -> None:
    installed = assemble.for_skill(Project([], imports_pydantic=True))
    if installed.without_pydantic:
        sys.exit(installed.without_pydantic)
    plain = runtime.interpreter(componentize_py, [])
    parts = [
        plain.component,
        plain.standard_library,
        runtime.interpreter(componentize_py, installed.native).component,
        *map(plain.archive, installed.folders),
    ]
    for folder in [*installed.folders, *(part.parent for part in parts)]:
        file = Path(output, f"{cache.name_of(folder)}.tar")
        file.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(file, "w") as archive:
            archive.add(folder, ".", filter=without_owner)
    Path(output, "componentize-py.version").write_text(componentize_py, encoding="utf-8")


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    main(*sys.argv[1:])
