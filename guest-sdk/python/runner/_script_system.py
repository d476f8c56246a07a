"""What scripts expect of a Unix, where WASI has something like it. The rest says why it fails."""

import errno
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from types import ModuleType
from typing import NoReturn

import skillhost_pwd

HOME = "/tmp"
NO_PROCESSES = "a script has no pipes here, and cannot start other processes (multiprocessing)"

refusals: list[str] = []
"""What the script has tried and cannot do here."""


class Exit(BaseException):
    """`os._exit`, whose status WASI would cut down to success or failure."""

    def __init__(self, code: int) -> None:
        self.code = code


def install() -> None:
    sys.executable = "python3"
    _refuse_programs_and_threads()
    vars(os).update(_exit=_exit, get_terminal_size=_no_terminal, umask=lambda mask: 0o022)
    vars(os).update(dict.fromkeys(("getgid", "getegid"), lambda: skillhost_pwd.NOBODY.pw_gid))
    vars(os)["getlogin"] = lambda: skillhost_pwd.NOBODY.pw_name
    # WASI's would count from the snapshot.
    vars(time).update(process_time=time.monotonic, process_time_ns=time.monotonic_ns)
    # The call's own timeout is the only alarm.
    vars(signal)["alarm"] = lambda seconds: 0

    skillhost_pwd.NOBODY = skillhost_pwd.NOBODY._replace(pw_dir=HOME)
    _provide("fcntl", flock=_ignore, lockf=_ignore, LOCK_SH=1, LOCK_EX=2, LOCK_NB=4, LOCK_UN=8)


def _refuse_programs_and_threads() -> None:
    def no_program(message: str) -> Exception:
        # Scripts are ready for a program that is not installed.
        return FileNotFoundError(errno.ENOENT, message)

    programs = "a script cannot start other programs here"
    popen = _refusal(no_program, f"{programs} (subprocess)")
    subprocess.Popen.__init__ = popen  # type: ignore[method-assign]
    for name in ("execv", "execve", "fork", "posix_spawn", "system"):
        vars(os)[name] = _refusal(no_program, f"{programs} (os.{name})")
    vars(os)["pipe"] = _refusal(OSError, NO_PROCESSES)
    start = _refusal(RuntimeError, "a script cannot start threads here (threading)")
    threading.Thread.start = start  # type: ignore[method-assign]


def _refusal(error: Callable[[str], Exception], message: str) -> Callable[..., NoReturn]:
    def refuse(*_arguments: object, **_options: object) -> NoReturn:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") == "subprocess":
            frame = frame.f_back
        # These only look for a better answer than the one that they have.
        if frame.f_globals.get("__name__") not in ("platform", "uuid"):
            refusals.append(message)
        raise error(message)

    return refuse


def _provide(name: str, **members: object) -> None:
    sys.modules[name] = module = ModuleType(name)
    vars(module).update(members)


def _exit(status: int) -> NoReturn:
    raise Exit(status)


def _no_terminal(fd: int = 1) -> NoReturn:
    raise OSError(errno.ENOTTY, os.strerror(errno.ENOTTY))


def _ignore(*_arguments: object) -> None:
    pass
