"""The requests that are under way. Every HTTP library and every event loop shares them."""

import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from componentize_py_types import Err
from skillhost import HostError
from wit_world.imports import exchanges, http

# The gate frames a request itself.
FRAMING = {"connection", "content-length", "host", "transfer-encoding"}
# `http.client` adds this, and it says no more than its absence does.
NO_COMPRESSION = ("Accept-Encoding", "identity")
# Far past any call's timeout, and within what the host can count.
MAX_WAIT_SECONDS = 86_400


@dataclass(frozen=True)
class Reply:
    status: int
    headers: list[tuple[str, str]]
    body: bytes


Outcome = Reply | HostError

_sleep = time.sleep
_under_way: dict[int, Callable[[Outcome], None]] = {}
_is_open = False
_arrivals = 0


def open_for_calls() -> None:
    """Until this, the handler is being built, and there is no host to ask."""
    global _is_open
    _is_open = True


def request(
    method: str, url: str, headers: Iterable[tuple[bytes, bytes]], body: bytes
) -> http.Request:
    named = [(_text(name), _text(value)) for name, value in headers]
    kept = [it for it in named if it[0].lower() not in FRAMING and it != NO_COMPRESSION]
    return http.Request(method, url, kept, body)


def start(request: http.Request, on_end: Callable[[Outcome], None]) -> int:
    """`on_end` is called from within a later `wait`. Redirects are left to the caller."""
    if not _is_open:
        message = "a request can be made only during a call, and imports run at build time"
        raise HostError("permission_denied", message)
    number: int = exchanges.start(request, False)
    _under_way[number] = on_end
    return number


def cancel(number: int) -> None:
    """Does nothing to a request that has ended."""
    if _under_way.pop(number, None):
        exchanges.cancel(number)


def any_under_way() -> bool:
    return bool(_under_way)


def wait(seconds: float | None) -> bool:
    """Lets the requests advance until one ends, or for this long. Says whether one ended."""
    if seconds is not None:
        seconds = min(max(seconds, 0), MAX_WAIT_SECONDS)
    if not _under_way:
        _sleep(seconds or 0)
        return False
    if (ended := exchanges.next(None if seconds is None else int(seconds * 1e9))) is None:
        return False
    number, result = ended
    it: Any = result.value
    is_error = isinstance(result, Err)
    outcome = HostError(it.kind, it.message) if is_error else Reply(it.status, it.headers, it.body)
    _under_way.pop(number)(outcome)
    return True


def sleep(seconds: float) -> None:
    """As `time.sleep`, but other tasks' requests go on, as they would in the kernel."""
    if _under_way and seconds > 0:
        _wait_until(lambda: False, seconds)
    else:
        _sleep(seconds)


def send(request: http.Request, timeout: float | None) -> Reply:
    """Blocks until the reply is here."""
    global _arrivals
    outcomes: list[Outcome] = []
    number = start(request, outcomes.append)
    try:
        _wait_until(lambda: bool(outcomes), timeout)
    finally:
        cancel(number)
    outcome = outcomes[0] if outcomes else timed_out(timeout)
    if isinstance(outcome, Reply) or outcome.kind in ("outcome_unknown", "timeout"):
        _arrivals += 1
    if isinstance(outcome, HostError):
        raise outcome
    return outcome


def timed_out(seconds: float | None) -> HostError:
    return HostError("timeout", f"timed out after {seconds} s; the request may have arrived")


def after_arrival(error: HostError) -> HostError:
    """What a failure means if an earlier redirect or attempt of the same request got through."""
    if error.kind != "unreachable":
        return error
    return HostError("outcome_unknown", f"{error.message}; before that, a request may have arrived")


class Journey:
    """The redirects and retries of one blocking request."""

    def __init__(self) -> None:
        self._arrivals = _arrivals
        self._handled = sys.exception()

    def refusal_behind(self, error: BaseException | None) -> HostError | None:
        """The host's error that a library has wrapped, made true of the whole journey."""
        while error is not None and error is not self._handled:
            if isinstance(error, HostError):
                return error if _arrivals == self._arrivals else after_arrival(error)
            error = error.__cause__ or error.__context__
        return None


def is_connect_timeout(error: HostError) -> bool:
    return error.kind == "unreachable" and error.message.endswith("connecting timed out")


def _wait_until(is_done: Callable[[], bool], seconds: float | None) -> None:
    if seconds is None:
        while not is_done():
            wait(None)
        return
    deadline = time.monotonic() + seconds
    while wait(seconds) and not is_done():
        seconds = deadline - time.monotonic()


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")
