"""Makes an import find what it would in a new interpreter, though much is loaded already."""

import os
import sys
from collections.abc import Sequence

# A new interpreter has these loaded or frozen, so a file beside the script does not hide them.
FIXED = {"abc", "codecs", "encodings", "genericpath", "importlib", "io", "os", "posixpath", "stat"}
# The SDK's packages refer to each other, so they are loaded anew together.
PACKAGES = {"anyio", "certifi", "charset_normalizer", "httpx", "idna", "requests", "urllib3"}


class _Misses:
    """The last finder, which hears of each module that no other has."""

    def __init__(self) -> None:
        self.names: list[str] = []

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        self.names.append(name)


def prepare(folder: str, skill: str, packages: str | None) -> list[str]:
    """Gives the list that will hold the names of the modules that were not found."""
    runner = os.path.dirname(__file__)
    # The last is for a script that expects `python -m scripts.name` from the skill's folder.
    sys.path[:] = [folder, *(path for path in sys.path if path != runner), skill]
    hidden = _modules_in(folder)
    if packages:
        # After the standard library, and before the SDK's own.
        sys.path.insert(2, packages)
        declared = _modules_in(packages) - sys.stdlib_module_names
        hidden |= declared | (PACKAGES if declared & PACKAGES else set())
    hidden = (hidden | {"handler"}) - FIXED - set(sys.builtin_module_names)
    if hidden := {name for name in hidden if name in sys.modules}:
        for name in [name for name in sys.modules if name.partition(".")[0] in hidden]:
            del sys.modules[name]
    # The SDK stands in for frameworks whose tools it serves. A script would need the real ones.
    sys.meta_path[:] = [it for it in sys.meta_path if type(it).__module__ != "standins"]
    misses = _Misses()
    sys.meta_path.append(misses)
    return misses.names


def explain(module: str) -> list[str]:
    if module in sys.stdlib_module_names:
        return [f"`{module}` is a part of the standard library that cannot work in WebAssembly"]
    if "." in module:
        return []
    return [f"`{module}` is not among the script's files or the packages that it declares"]


def _modules_in(folder: str) -> set[str]:
    return {
        name.removesuffix(".py")
        for name in os.listdir(folder)
        if name.endswith(".py") or name in sys.modules and _is_package(f"{folder}/{name}")
    }


def _is_package(folder: str) -> bool:
    return os.path.exists(f"{folder}/__init__.py")
