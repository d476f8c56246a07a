"""The sandbox has no threads, so work that is handed to a pool of them is done on the spot."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


def adapt_thread_pool(threads: Any) -> None:
    def submit(self: Any, work: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        if self._shutdown:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if "_inline_context" not in vars(self):
            self._inline_context = self._create_worker_context()
            self._inline_context.initialize()
        future: Future[Any] = Future()
        try:
            future.set_result(work(*arguments, **options))
        except BaseException as error:
            future.set_exception(error)
        return future

    threads.ThreadPoolExecutor.submit = submit


def adapt_anyio(backend: Any) -> None:
    async def run_sync(
        work: Callable[..., Any], arguments: Any, *_rest: Any, **_options: Any
    ) -> Any:
        from asyncio import to_thread

        return await to_thread(work, *arguments)

    backend.AsyncIOBackend.run_sync_in_worker_thread = staticmethod(run_sync)
