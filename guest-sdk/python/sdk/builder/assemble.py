"""From a project's requirements to folders of packages, apart from those that come with the SDK."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import pydantic_core
from .cache import cached, digest
from .native import parents, substituted, unusable
from .packages import Packages
from .project import Project, fingerprint, imports_pydantic
from .resolve import LEFT_OUT, Release, resolve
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


def for_skill(project: Project) -> Packages:
    releases, warnings = resolve(project, PINS) if project.declares_any else ([], [])
    packages = _unpack_own(releases)
    needs_the_sdks = _needs_the_sdks_pydantic(project, releases, packages)
    if needs_the_sdks and releases:
        releases, warnings = _with_the_sdks_pydantic(project, releases, warnings)
        packages = _unpack_own(releases)

    folders = [folder_of("skill", own_files)] if (own_files := _without_core(packages)) else []
    cores, remedy = _sdk_core() if needs_the_sdks and not releases else _core(releases)
    if cores:
        folders += [*cores, _sdk_folder("pydantic", PYDANTIC)]
    return Packages(
        folders=[*folders, _sdk_folder("base", BASE)],
        native=cores,
        unusable=unusable(packages),
        warnings=warnings,
        without_pydantic=remedy,
        local={str(it.local): fingerprint(it.local) for it in releases if it.local},
    )


def _needs_the_sdks_pydantic(
    project: Project, releases: list[Release], packages: list[Unpacked]
) -> bool:
    named = {it.name: it for it in releases}
    if CORE in named:
        return pydantic_core.is_too_old(named[CORE]) or _is_out_of_reach(named[CORE])
    return "pydantic" not in named and (
        project.imports_pydantic
        or "jiter" in named
        or any(imports_pydantic(it.files) for it in packages if named[it.name].local)
        or not parents(packages).keys().isdisjoint(LEFT_OUT)
    )


def _is_out_of_reach(core: Release) -> bool:
    """It would take Rust, which this machine lacks, and the SDK's would not."""
    if pydantic_core.ready(core.version) or pydantic_core.can_compile():
        return False
    return pydantic_core.ready(CORE_VERSION) is not None


def _with_the_sdks_pydantic(
    project: Project, releases: list[Release], warnings: list[str]
) -> tuple[list[Release], list[str]]:
    """It is resolved with the rest, since it may need newer packages than a lock has."""
    if locked := _core_among(releases):
        releases, warnings = resolve(project, PINS, unlocked=("pydantic", CORE))
        has_given_way = any((it.name, it.version) == (CORE, CORE_VERSION) for it in releases)
        if has_given_way and not pydantic_core.is_too_old(locked):
            warnings.append(
                f"pydantic {PINS['pydantic']} is used in place of the locked version, since "
                f"{CORE} {locked.version} would need Rust"
            )
        return releases, warnings
    also = [f"pydantic=={PINS['pydantic']}"]
    return resolve(project, PINS, unlocked=("pydantic", CORE), also=also)[0], warnings


def _unpack_own(releases: list[Release]) -> list[Unpacked]:
    def is_wanted(it: Release) -> bool:
        if it.name == CORE:
            # An old one has no wheel for 3.14, and would be compiled for this machine in vain.
            return not pydantic_core.is_too_old(it)
        return it.version != PINS.get(it.name, "")

    return unpack_all(list(filter(is_wanted, releases)))


def _core(releases: list[Release]) -> tuple[list[Path], str | None]:
    """The skill may never import it, so a failure is only noted."""
    if not (release := _core_among(releases)):
        return [], None
    try:
        return [pydantic_core.build(release)], None
    except pydantic_core.Unavailable as error:
        remedy = f"\nOr allow pydantic {PINS['pydantic']}, whose core is ready."
        return [], f"{error}{remedy if _is_out_of_reach(release) else ''}"


def _sdk_core() -> tuple[list[Path], str | None]:
    if folder := pydantic_core.ready(CORE_VERSION):
        return [folder], None
    return _core(_pinned({CORE: CORE_VERSION}))


def _core_among(releases: list[Release]) -> Release | None:
    return next((it for it in releases if it.name == CORE), None)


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
        copy_into(folder, unpack_all(_pinned(pins)))

    return cached(f"sdk-{name}-{digest(pins)}", fill)


def folder_of(name: str, packages: list[Unpacked]) -> Path:
    key = digest(sorted(it.folder.name for it in packages))
    return cached(f"{name}-{key}", lambda folder: copy_into(folder, packages))


def unpack_all(releases: list[Release]) -> list[Unpacked]:
    with ThreadPoolExecutor(4) as pool:
        return list(map(substituted, pool.map(unpack, releases)))
