"""Source that reads the environment as it is imported.

The import happens at build time, where there is none. So this notes what the import read, and a
call in which any of that differs runs the skill's own modules again.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, TypeVar

from skillhost import Context
from skillhost._registry import Unfit, registry

T = TypeVar("T")

# A skill's author need not hear of their settings, such as proxies and terminal sizes.
_QUIET = {*sys.stdlib_module_names, "pydantic", "httpx", "httpx2", "requests", "dotenv", "click"}
_MADE_UP = (
    "A build has no environment, so it made up {}. If a value must have some form, give a "
    "harmless one at the top of handler.py, with os.environ.setdefault."
)
_ADDRESS = re.compile("URL|URI|ENDPOINT|DSN", re.IGNORECASE)


@dataclass
class Environment:
    """What one import read."""

    seen: dict[str, str | None] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)
    """Of the variables that are worth naming."""
    own_reads: list[tuple[str, str]] = field(default_factory=list)
    unset: list[str] = field(default_factory=list)
    """Those for which the code had no default."""
    listed_at: str | None = None
    frozen: dict[str, str] = field(default_factory=dict)
    """What packages read in their own import, which never runs again, and who did."""
    always: bool = False

    def is_read(self) -> bool:
        return bool(self.places or self.listed_at)

    def has_changed(self) -> bool:
        changed = any(os.environ.get(name) != value for name, value in self.seen.items())
        return changed or self.always or bool(self.listed_at and os.environ)

    def warnings(self) -> list[str]:
        if not self.is_read():
            return []
        place = next(iter(self.places.values()), self.listed_at)
        return [
            f"{place}: the import reads {', '.join(self.places) or 'the environment'}, so the "
            "skill's own modules run again in a call that has values. Only what `permissions` "
            "lists under `environment` or `secrets` has one."
        ]

    def note_frozen(self, context: Context) -> None:
        for name in self.frozen.keys() & os.environ.keys() - self.seen.keys():
            context.log.warning(f"{self.frozen[name]} read {name} at build time, when it was unset")

    @contextmanager
    def naming_unset(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if unset := [name for name in self.places if name not in os.environ]:
                error.add_note(f"Not set: {', '.join(unset)}. Does `permissions` list them?")
            raise

    def _read(self, name: str, frame: FrameType) -> None:
        defaulted = False
        while frame.f_back and frame.f_globals["__name__"] in ("os", "collections.abc"):
            defaulted |= bool(frame.f_locals.get("default"))
            frame = frame.f_back
        if registry.owns(frame.f_code.co_filename):
            self.own_reads.append((registry.place(frame.f_code.co_filename, frame.f_lineno), name))
        if package := _package_being_imported(frame):
            if _package(frame) not in _QUIET:
                self.frozen[name] = package
            return
        self.seen[name] = None
        if _package(frame) not in _QUIET or registry.owns(frame.f_code.co_filename):
            self.places.setdefault(name, registry.here())
            self.unset += [] if defaulted else [name]

    def _list(self, frame: FrameType) -> None:
        while frame.f_back and frame.f_globals["__name__"] in ("os", "collections.abc"):
            frame = frame.f_back
        if _package(frame) not in _QUIET and not _package_being_imported(frame):
            self.listed_at = self.listed_at or registry.here()


def import_watched(run: Callable[[], T]) -> tuple[T, Environment]:
    """If the import fails for want of variables, it is tried again with made-up values."""
    before = dict(os.environ)
    made_up: dict[str, str] = {}
    first: BaseException | None = None
    while True:
        environment = Environment()
        os.environ.update(made_up)
        try:
            with _watching(environment):
                result = run()
            break
        except Unfit:
            raise
        except (Exception, SystemExit) as error:
            first = first or error
            _restore(before)
            wanted = _wanted(error, environment, made_up)
            if not wanted:
                if made_up:
                    error.add_note(_MADE_UP.format(", ".join(made_up)))
                raise
            made_up |= {
                it: "https://example.invalid" if _ADDRESS.search(it) else "1" for it in wanted
            }
    if registry.handlers:
        if first:
            raise first
        return result, environment
    environment.seen = {name: os.environ.get(name) for name in environment.seen}
    environment.places = dict.fromkeys(made_up, environment.listed_at or "") | environment.places
    if environment.is_read() and os.environ != before:
        environment.always = True
        _restore(before)
    return result, environment


def _wanted(error: BaseException, environment: Environment, tried: dict[str, str]) -> list[str]:
    """The variables that the error seems to be about."""
    if isinstance(error, ImportError | SyntaxError):
        return []
    unset = [name for name in (*_settings(error), *environment.unset) if name not in tried]
    return [name for name in unset if name in str(error)] or unset


def _settings(error: Any) -> list[str]:
    """pydantic-settings copies the whole environment, and names only the fields that it misses."""
    trace = error.__traceback__
    while trace and hasattr(error, "errors"):
        names = trace.tb_frame.f_locals
        model = type(names.get("self", names.get("__pydantic_self__")))
        if "env_prefix" in (config := getattr(model, "model_config", {})):
            missing = [str(it["loc"][0]) for it in error.errors() if it["type"] == "missing"]
            fields = getattr(model, "model_fields", {})
            spelled = [config["env_prefix"] * (name in fields) + name for name in missing]
            return spelled if config.get("case_sensitive") else [it.upper() for it in spelled]
        trace = trace.tb_next
    return []


@contextmanager
def _watching(environment: Environment) -> Iterator[None]:
    environ: Any = type(os.environ)
    get, iterate = environ.__getitem__, environ.__iter__

    def read(self: object, name: str) -> object:
        if isinstance(name, str):
            environment._read(name, sys._getframe(1))
        return get(self, name)

    def listing(self: object) -> object:
        environment._list(sys._getframe(1))
        return iterate(self)

    environ.__getitem__, environ.__iter__ = read, listing
    try:
        yield
    finally:
        environ.__getitem__, environ.__iter__ = get, iterate


def _restore(values: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(values)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _package_being_imported(frame: FrameType | None) -> str | None:
    """`None` if the innermost import under way is of the skill's own source."""
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return None if frame is None or registry.owns(frame.f_code.co_filename) else _package(frame)
