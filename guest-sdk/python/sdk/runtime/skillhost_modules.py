"""The skill's own modules, as opposed to its packages."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from skillhost._registry import registry


def sources() -> dict[str, bytes]:
    files = {vars(module)["__file__"] for module in _loaded().values()}
    return {file: Path(file).read_bytes() for file in sorted(files)}


def forget() -> None:
    """So that the next import runs them again."""
    for name in _loaded():
        del sys.modules[name]
        parent, _, child = name.rpartition(".")
        if parent in sys.modules:
            vars(sys.modules[parent]).pop(child, None)


def log_handlers() -> set[tuple[logging.Logger, logging.Handler]]:
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    return {(it, one) for it in loggers if isinstance(it, logging.Logger) for one in it.handlers}


@contextmanager
def as_program(module: ModuleType) -> Iterator[Callable[[], None]]:
    """Yields a function that runs the module as `python FILE` would."""
    code = vars(module)["__spec__"].loader.get_code(module.__name__)
    main = ModuleType("__main__")
    vars(main).update(__file__=module.__file__, __package__=module.__package__)
    arguments, sys.argv = sys.argv, [code.co_filename]
    # It stays, since annotations are resolved through it.
    sys.modules["__main__"] = main
    try:
        yield lambda: exec(code, vars(main))
    except SystemExit as ending:
        if ending.code:
            raise
    finally:
        sys.argv = arguments


def _loaded() -> dict[str, ModuleType]:
    return {
        name: module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and name != "__main__"
        and registry.owns(vars(module).get("__file__"))
    }
