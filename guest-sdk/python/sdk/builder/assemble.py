"""From a project's requirements to folders of packages, apart from those that come with the SDK."""

import itertools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from . import pydantic_core
from .cache import cached, digest
from .packages import Native, Packages
from .project import Project, fingerprint
from .resolve import Release, applies, canonical, packaging, resolve
from .unpack import Unpacked, copy_into, unpack

# These come with the SDK, and need no declaring.
BASE = {
    "annotated-types": "0.8.0",
    "anyio": "4.16.0",
    "certifi": "2026.10.19.post1",
    "charset-normalizer": "3.5.3",
    "h11": "0.16.0",
    "httpcore": "1.0.9",
    "httpx": "0.29.0",
    "idna": "3.22",
    "requests": "2.34.2",
    "typing-extensions": "4.16.0",
    "typing-inspection": "0.4.5",
    "tzdata": "2026.6",
    "urllib3": "2.8.1",
}
PYDANTIC = {"pydantic": "2.14.4"}
CORE, CORE_VERSION = "pydantic-core", "2.50.5"
PINS = BASE | PYDANTIC | {CORE: CORE_VERSION}

# Native packages for which there is a pure-Python module in `substitutes`.
SUBSTITUTED = {"jiter": "jiter", "rpds-py": "rpds"}
SUBSTITUTES = Path(__file__).with_name("substitutes")

# Their compiled code only makes them faster.
WHOLE_WITHOUT_NATIVE_CODE = {
    "charset-normalizer",
    "markupsafe",
    "msgpack",
    "pyyaml",
    "simplejson",
    "sqlalchemy",
    "tomli",
    "wrapt",
}


def for_skill(project: Project) -> Packages:
    releases, warnings = resolve(project, PINS) if project.declares_any else ([], [])
    named = {release.name: release for release in releases}
    needs_pydantic = project.imports_pydantic or "jiter" in named
    if needs_pydantic and not named.keys() & {"pydantic", CORE}:
        named[CORE] = _pinned({CORE: CORE_VERSION})[0]
    own = [it for it in named.values() if it.name == CORE or it.version != PINS.get(it.name, "")]
    packages = _unpack_all(own)

    folders = [_folder("skill", own_files)] if (own_files := _without_core(packages)) else []
    cores, remedy = _core(named.get(CORE), packages)
    if cores:
        folders += [*cores, _sdk_folder("pydantic", PYDANTIC)]
    return Packages(
        folders=[*folders, _sdk_folder("base", BASE)],
        native=cores,
        unusable=_unusable(packages),
        warnings=warnings,
        without_pydantic=remedy,
        local={str(it.local): fingerprint(it.local) for it in releases if it.local},
    )


def into_one_folder(project: Project, folder: Path) -> Packages:
    releases, warnings = resolve(project, PINS)
    packages = _unpack_all(releases)
    cores, remedy = _core(next((it for it in releases if it.name == CORE), None), packages)
    folder.mkdir(parents=True, exist_ok=True)
    copy_into(folder, _without_core(packages))
    for core in cores:
        shutil.copytree(core, folder, dirs_exist_ok=True)
    return Packages([folder], [folder] if cores else [], _unusable(packages), warnings, remedy)


def _core(release: Release | None, packages: list[Unpacked]) -> tuple[list[Path], str | None]:
    """The skill may never import it, so a failure is only noted."""
    if release is None:
        return [], None
    try:
        return [pydantic_core.build(release, next(it for it in packages if it.name == CORE))], None
    except pydantic_core.Unavailable as error:
        return [], str(error)


def _without_core(packages: list[Unpacked]) -> list[Unpacked]:
    return [it for it in packages if it.name != CORE]


def _pinned(pins: dict[str, str]) -> list[Release]:
    """Asks the index once for each machine."""

    def fill(folder: Path) -> None:
        project = Project([f"{name}=={version}" for name, version in pins.items()])
        found = [it for it in resolve(project, PINS)[0] if it.name in pins]
        rows = [(it.name, it.entry, it.base) for it in found]
        (folder / "releases.json").write_text(json.dumps(rows, default=str))

    rows = json.loads((cached(f"pinned-{digest(pins)}", fill) / "releases.json").read_text())
    return [Release(name, entry, Path(base)) for name, entry, base in rows]


def _sdk_folder(name: str, pins: dict[str, str]) -> Path:
    def fill(folder: Path) -> None:
        print("Installing the SDK's", ", ".join(pins), flush=True)
        copy_into(folder, _unpack_all(_pinned(pins)))

    return cached(f"sdk-{name}-{digest(pins)}", fill)


def _folder(name: str, packages: list[Unpacked]) -> Path:
    key = digest(sorted(it.folder.name for it in packages))
    return cached(f"{name}-{key}", lambda folder: copy_into(folder, packages))


def _unpack_all(releases: list[Release]) -> list[Unpacked]:
    with ThreadPoolExecutor(4) as pool:
        return list(map(_substituted, pool.map(unpack, releases)))


def _substituted(package: Unpacked) -> Unpacked:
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


def _unusable(packages: list[Unpacked]) -> list[Native]:
    native = [
        it
        for it in _without_core(packages)
        if it.native_modules and it.name not in WHOLE_WITHOUT_NATIVE_CODE
    ]
    parents = _parents(packages) if native else {}

    def chain(name: str, seen: tuple[str, ...] = ()) -> list[str]:
        parent = parents.get(name)
        return [parent, *chain(parent, (*seen, name))] if parent and parent not in seen else []

    return [Native(it.distribution.name, it.native_modules, chain(it.name)) for it in native]


def _parents(packages: list[Unpacked]) -> dict[str, str]:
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
