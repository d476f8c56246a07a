"""The skill's own modules, kept in a form that can run again in a call, which has no files."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType

from skillhost._registry import registry


class OwnModules(Loader):
    def __init__(self) -> None:
        self._kept: dict[str, tuple[CodeType, list[str] | None]] = {}
        self._log_handlers = {handler for _, handler in _log_handlers()}

    def sources(self) -> dict[str, bytes]:
        files = {vars(module)["__file__"] for module in _loaded().values()}
        return {file: Path(file).read_bytes() for file in sorted(files)}

    def keep(self) -> None:
        for name, module in _loaded().items():
            self._kept[name] = self._code(module), vars(module).get("__path__")
        self._log_handlers = {it for _, it in _log_handlers() if it not in self._log_handlers}
        sys.meta_path.insert(0, self)

    def forget(self) -> None:
        """So that the next import runs them again."""
        for name in _loaded():
            del sys.modules[name]
            parent, _, child = name.rpartition(".")
            if parent in sys.modules:
                vars(sys.modules[parent]).pop(child, None)
        # The first run's handlers would write each line twice.
        if self._kept:
            for logger, handler in _log_handlers():
                if handler in self._log_handlers:
                    logger.removeHandler(handler)

    @contextmanager
    def as_program(self, module: ModuleType) -> Iterator[Callable[[], None]]:
        """Yields a function that runs the module as `python FILE` would."""
        code = self._code(module)
        main = ModuleType("__main__")
        vars(main).update(__file__=code.co_filename, __package__=module.__package__)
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

    def _code(self, module: ModuleType) -> CodeType:
        if module.__name__ in self._kept:
            return self._kept[module.__name__][0]
        file = vars(module)["__file__"]
        return compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname not in self._kept:
            return None
        code, folders = self._kept[fullname]
        spec = ModuleSpec(fullname, self, origin=code.co_filename)
        spec.has_location, spec.submodule_search_locations = True, folders
        return spec

    def exec_module(self, module: ModuleType) -> None:
        exec(self._code(module), vars(module))


def _loaded() -> dict[str, ModuleType]:
    return {
        name: module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and name != "__main__"
        and registry.owns(vars(module).get("__file__"))
    }


def _log_handlers() -> list[tuple[logging.Logger, logging.Handler]]:
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    return [
        (it, handler) for it in loggers if isinstance(it, logging.Logger) for handler in it.handlers
    ]
