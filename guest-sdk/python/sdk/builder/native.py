"""Packages with compiled code: which have a substitute, which cannot work, and who needs them."""

import itertools
import shutil
from dataclasses import replace
from pathlib import Path

from .cache import cached, digest
from .packages import Native
from .resolve import applies, canonical, packaging
from .unpack import Unpacked

# Native packages for which there is a pure-Python module in `substitutes`.
SUBSTITUTED = {"jiter": "jiter", "rpds-py": "rpds"}
SUBSTITUTES = Path(__file__).with_name("substitutes")

# Their compiled code only makes them faster, or is built again for the sandbox.
USABLE = {
    "aiohttp",
    "charset-normalizer",
    "markupsafe",
    "msgpack",
    "pydantic-core",
    "pyyaml",
    "simplejson",
    "sqlalchemy",
    "tomli",
    "wrapt",
}


def substituted(package: Unpacked) -> Unpacked:
    if not (module := SUBSTITUTED.get(package.name)):
        return package
    source = (SUBSTITUTES / f"{module}.py").read_bytes()

    def fill(folder: Path) -> None:
        shutil.copytree(package.folder, folder, dirs_exist_ok=True)
        replaced = folder / "files" / module / "__init__.py"
        replaced.write_bytes(source)
        shutil.copystat(package.files / module / "__init__.py", replaced)
        (folder / "native").write_text("")

    return replace(package, folder=cached(f"releases/{package.folder.name}-{digest(source)}", fill))


def unusable(packages: list[Unpacked]) -> list[Native]:
    native = [it for it in packages if it.native_modules and it.name not in USABLE]
    needed_by = parents(packages) if native else {}

    def chain(name: str, seen: tuple[str, ...] = ()) -> list[str]:
        parent = needed_by.get(name)
        return [parent, *chain(parent, (*seen, name))] if parent and parent not in seen else []

    return [Native(it.distribution.name, it.native_modules, chain(it.name)) for it in native]


def parents(packages: list[Unpacked]) -> dict[str, str]:
    """For each package that another needs, one that does."""
    needs = {
        it.name: [
            packaging("requirements").Requirement(text) for text in it.distribution.requires or []
        ]
        for it in packages
    }
    extras: dict[str, set[str]] = {name: {""} for name in needs}
    for need in itertools.chain.from_iterable(needs.values()):
        extras.get(canonical(need.name), set()).update(need.extras)
    return {
        canonical(need.name): name
        for name, own in needs.items()
        for need in own
        if canonical(need.name) != name
        and any(applies({"marker": need.marker}, extra) for extra in extras[name])
    }
