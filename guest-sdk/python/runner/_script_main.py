"""Runs a file as `python FILE ARGUMENTS` would, from its first line to its exit code."""

import atexit
import builtins
import gc
import io
import logging
import os
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import ModuleType

import _script_imports
import _script_system


def run(argv: list[str], cwd: str, skill: str, packages: str | None, causes: dict[str, str]) -> int:
    """`causes` says why each module that the script is known to lack is not there."""
    _open_streams()
    _reset_logging()
    os.chdir(cwd)
    sys.argv[:], sys.orig_argv[:] = argv, [sys.executable, *argv]
    missed = _script_imports.prepare(os.path.dirname(argv[0]), skill, packages)
    loaded = set(sys.modules) - {"__main__"}

    notes = _script_system.refusals
    causes["_multiprocessing"] = _script_system.NO_PROCESSES
    try:
        code = _execute(argv[0], notes, causes)
        atexit._run_exitfuncs()
        _finalize(loaded)
    except _script_system.Exit as sudden:
        code = sudden.code
    if code != 0:
        notes += (causes[name] for name in missed if name in causes)
    # The script may have caught the error, and said something misleading or nothing at all.
    for note in dict.fromkeys(notes):
        with suppress(OSError):
            os.write(2, f"skillhost: {note}\n".encode(errors="backslashreplace"))
    return code & 0xFF


def _execute(file: str, notes: list[str], causes: dict[str, str]) -> int:
    main = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", file)
    vars(main).update(__file__=file, __cached__=None, __loader__=loader, __builtins__=builtins)
    try:
        exec(compile(loader.get_data(file), file, "exec", dont_inherit=True), vars(main))
    except _script_system.Exit:
        raise
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        with suppress(BaseException):
            sys.excepthook(type(error), error.with_traceback(frames), frames)
        if isinstance(error, ModuleNotFoundError) and error.name and error.name not in causes:
            notes += _script_imports.explain(error.name)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _open_streams() -> None:
    streams = {
        "stdin": open(0, encoding="utf-8", errors="surrogateescape", newline="\n", closefd=False),
        "stdout": open(1, "w", encoding="utf-8", errors="surrogateescape", closefd=False),
        "stderr": open(2, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False),
    }
    vars(sys).update(streams, **{f"__{name}__": stream for name, stream in streams.items()})


def _reset_logging() -> None:
    """The SDK sends records to the journal, and a script's belong on its stderr."""
    logging.root.handlers.clear()
    logging.root.setLevel(logging.WARNING)


def _finalize(loaded: set[str]) -> None:
    """Scripts count on the interpreter's end to write out the files that they leave open."""
    _flush()
    for name in set(sys.modules) - loaded:
        del sys.modules[name]
    gc.collect()
    _flush()


def _flush() -> None:
    # The snapshot's objects are frozen, so these are only the script's.
    for value in gc.get_objects():
        if issubclass(type(value), io.TextIOWrapper | io.BufferedWriter | io.BufferedRandom):
            with suppress(OSError, ValueError):
                value.flush()
