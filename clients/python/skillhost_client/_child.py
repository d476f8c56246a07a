"""A `skillhost serve` of this process's own."""

import json
import logging
import os
import shutil
import subprocess
import sysconfig
import threading
import weakref
from collections import deque
from collections.abc import Iterable, Mapping

from ._errors import StartError

StrPath = str | os.PathLike[str]

# Enough of its log to say why it did not start.
_KEPT_LINES = 200


class Child:
    """It stops when its stdin closes, which the system sees to if this process is killed."""

    def __init__(
        self,
        flags: Iterable[str],
        binary: StrPath | None,
        cwd: StrPath | None,
        env: Mapping[str, str],
    ) -> None:
        program = _find(binary)
        try:
            process = subprocess.Popen(
                [program, "serve", "--child", "--json", "--listen=127.0.0.1:0", *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=cwd,
                env={**os.environ, **env},
                encoding="utf-8",
                errors="replace",
                # A Ctrl-C that this process survives must not stop it.
                start_new_session=True,
            )
        except OSError as error:
            raise StartError(f"cannot run {program}: {error}") from error
        assert process.stdout and process.stderr
        said = deque[str](maxlen=_KEPT_LINES)
        relay = threading.Thread(target=_relay, args=(process.stderr, said), daemon=True)
        relay.start()
        self.stop = weakref.finalize(self, _stop, process, relay, os.getpid())
        try:
            banner = json.loads(process.stdout.readline())
        except ValueError:
            self.stop()
            why = "\n".join(said)
            raise StartError(f"{program} exited with {process.returncode}: {why}") from None
        self.url: str = banner["url"]
        self.token: str = banner["token"]


def _find(binary: StrPath | None) -> str:
    named = binary or os.environ.get("SKILLHOST_BIN")
    if named:
        found = shutil.which(named)
    else:
        found = shutil.which("skillhost", path=sysconfig.get_path("scripts"))
        found = found or shutil.which("skillhost")
    if not found:
        raise StartError(
            f"`{named or 'skillhost'}` is not a program here; "
            "give the path of skillhost as `binary` or in SKILLHOST_BIN"
        )
    # The child may have another working directory.
    return os.path.abspath(found)


def _relay(log: Iterable[str], said: deque[str]) -> None:
    for line in map(str.rstrip, log):
        said.append(line)
        logging.getLogger("skillhost").warning("%s", line)


def _stop(process: subprocess.Popen[str], relay: threading.Thread, parent: int) -> None:
    """By a signal, since a fork of this process holds the pipe open."""
    if os.getpid() == parent:
        with process:
            process.terminate()
            relay.join()
