"""An event loop that waits for the host's requests instead of sockets.

Importing this makes it asyncio's loop. Each look at the clock goes into the call's recording, so
the loop looks only while it has a timer.
"""

import asyncio
import heapq
import time
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from importlib import import_module
from typing import Any, NoReturn, TypeVar, TypeVarTuple

import skillhost_exchanges as exchanges
from skillhost import HostError
from skillhost_exchanges import Outcome, Reply
from wit_world.imports.http import Request

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

# The host sends no more at once. The rest wait here, so that their timeouts have not yet begun.
MAX_IN_FLIGHT = 8
# Tasks that never wait must not starve the requests. Each look at those is recorded too.
BUSY_TURNS = 32


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs it to its end, and cancels whatever tasks it leaves behind."""
    return asyncio.run(coroutine)


async def send(request: Request, timeout: float | None) -> Reply:
    loop = asyncio.get_running_loop()
    assert isinstance(loop, Loop)
    ended: asyncio.Future[Outcome] = loop.create_future()

    def end(outcome: Outcome) -> None:
        if not ended.done():
            ended.set_result(outcome)

    async with loop.in_flight:
        number = exchanges.start(request, end)
        timer = None
        if timeout is not None:
            timer = loop.call_later(timeout, end, exchanges.timed_out(timeout))
        try:
            outcome = await ended
        finally:
            exchanges.cancel(number)
            if timer:
                timer.cancel()
    if isinstance(outcome, HostError):
        raise outcome
    return outcome


class Loop(asyncio.BaseEventLoop):
    _ready: deque[asyncio.Handle]
    _scheduled: list[asyncio.TimerHandle]
    _stopping: bool

    def __init__(self) -> None:
        super().__init__()
        self.in_flight = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._turns = 0
        self._earliest = 0.0

    def time(self) -> float:
        # A replay skips the waits, and may have run out of recorded readings.
        return max(time.monotonic(), self._earliest)

    def run_in_executor(
        self, executor: Any, func: Callable[[*Ts], T], *args: *Ts
    ) -> asyncio.Future[T]:
        """There are no threads, so it runs on the loop's next turn, as if there were no loop."""
        future: Future[T] = Future()

        def work() -> None:
            if not future.set_running_or_notify_cancel():
                return
            asyncio._set_running_loop(None)
            try:
                future.set_result(func(*args))
            except BaseException as error:
                future.set_exception(error)
            finally:
                asyncio._set_running_loop(self)

        self.call_soon(work)
        return asyncio.wrap_future(future, loop=self)

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        pass

    async def create_connection(self, *_arguments: Any, **_options: Any) -> NoReturn:
        raise OSError("a skill has no sockets; use httpx or aiohttp")

    def _write_to_self(self) -> None:
        """No other thread can have to wake it."""

    def _run_once(self) -> None:
        timers = self._scheduled
        while timers and timers[0].cancelled():
            heapq.heappop(timers)
        self._turns += 1
        if not self._ready and not self._stopping:
            self._wait()
        elif exchanges.any_under_way() and self._turns % BUSY_TURNS == 0:
            exchanges.wait(0)
        if timers:
            now = self.time()
            while timers and timers[0].when() <= now:
                self._ready.append(heapq.heappop(timers))
        for _ in range(len(self._ready)):
            if not (handle := self._ready.popleft()).cancelled():
                handle._run()

    def _wait(self) -> None:
        if self._scheduled:
            due = self._scheduled[0].when()
            if not exchanges.wait(due - self.time()):
                self._earliest = max(self._earliest, due)
        elif exchanges.any_under_way():
            exchanges.wait(None)
        else:
            raise RuntimeError("deadlock: every task is waiting, and none for a request or a timer")


vars(import_module("asyncio.unix_events"))["_UnixDefaultEventLoopPolicy"]._loop_factory = Loop
vars(asyncio).update(EventLoop=Loop, SelectorEventLoop=Loop)
