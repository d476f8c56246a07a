"""Stands in for the frameworks that tools are written with, so that their files run unchanged.

The real ones are servers and agent loops, which need sockets, threads and native code. A tool's
file uses little more than their decorators.
"""

import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from skillhost._registry import registry

from . import inert
from .names import FRAMEWORKS, MODULES, exports, is_replaced


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


def serves_mcp() -> bool:
    return isinstance(sys.modules.get("fastmcp") or sys.modules.get("mcp"), _StandIn)


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> object:
        path = f"{self.__name__}.{name}"
        if name.startswith("__"):
            raise AttributeError(name)
        if source := exports(self.__name__).get(name):
            module, _, attribute = source.partition(":")
            return getattr(import_module(f"{__name__}.{module}"), attribute)
        if any(f"{known}.".startswith(f"{path}.") for known in MODULES):
            return import_module(path)
        return inert.named(path)


class _Finder(Loader):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top = fullname.partition(".")[0]
        if top != fullname:
            replaced = isinstance(sys.modules.get(top), _StandIn)
        elif replaced := is_replaced(top):
            # The skill may have an `agents.py` of its own, or may really install `uvicorn`.
            found = PathFinder.find_spec(top, [registry.root] if top in FRAMEWORKS else None)
            replaced = found is None or found.origin is None and top != "agents"
        return ModuleSpec(fullname, self, is_package=True) if replaced else None

    def find_distributions(self, context: Any) -> Iterator[object]:
        """A server often asks for its own version, or its framework's. Neither is installed."""
        name = (context.name or "").lower().replace("-", "_").replace(".", "_")
        if name in registry.packages or isinstance(sys.modules.get(name), _StandIn):
            yield import_module(f"{__name__}.distribution").Uninstalled(name)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        # Without this, a package that only tries the import would take the framework for present.
        import_module("pydantic_core")
        names = exports(module.__name__)
        vars(module).update(__all__=list(names), __version__="0.0.0")
        # Loaded now, so that the snapshot holds it.
        for source in names.values():
            import_module(f"{__name__}.{source.partition(':')[0]}")
