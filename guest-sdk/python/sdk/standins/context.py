"""FastMCP's `Context`, and the other ways in which its tools are handed things."""

import inspect
import logging
from collections.abc import Callable, Coroutine, Generator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any, NoReturn, Self

import skillhost

from .inert import unsupported

current: ContextVar["Context"] = ContextVar("context")

get_logger = logging.getLogger


class _Done(Coroutine[None, None, None]):
    """The work is done at once, so it is done for a plain function too, which cannot await."""

    def __await__(self) -> Generator[None, None, None]:
        yield from ()

    def send(self, _value: None) -> NoReturn:
        raise StopIteration

    def throw(self, error: Any, *_more: Any) -> NoReturn:
        raise error

    def close(self) -> None:
        pass


class Context:
    def __init__(self, call: skillhost.Context, server: object, lifespan_context: object) -> None:
        self._call = call
        self.fastmcp = self.mcp_server = server
        self.lifespan_context = lifespan_context
        self.request_id = call.call_id
        self.client_id = call.user
        self.session_id = call.conversation or call.call_id
        self.headers = self.transport = None
        self.request_context = SimpleNamespace(
            lifespan_context=lifespan_context, request_id=call.call_id, meta=None, request=None
        )

    def __class_getitem__(cls, _parameters: object) -> type[Self]:
        return cls

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise unsupported(f"Context.{name}")

    def debug(self, message: object = "", *_more: object, **options: object) -> _Done:
        return self._log("debug", options.get("data", message), options)

    def info(self, message: object = "", *_more: object, **options: object) -> _Done:
        return self._log("info", options.get("data", message), options)

    def warning(self, message: object = "", *_more: object, **options: object) -> _Done:
        return self._log("warning", options.get("data", message), options)

    def error(self, message: object = "", *_more: object, **options: object) -> _Done:
        return self._log("error", options.get("data", message), options)

    def log(
        self, message: object = "", level: object = None, *_more: object, **options: object
    ) -> _Done:
        return self._log(level or "info", message, options)

    def report_progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> _Done:
        self._call.progress(progress, total, message)
        return _Done()

    def _log(self, level: object, message: object, options: dict[str, object]) -> _Done:
        name = {"debug": "debug", "info": "info", "notice": "info", "warning": "warning"}
        extra = options.get("extra")
        write = getattr(self._call.log, name.get(str(level), "error"))
        write(f"{message} {extra}" if extra else message)
        return _Done()


class OfficialContext(Context):
    """In the official SDK, the level comes first."""

    def log(  # type: ignore[override]
        self, level: object = None, message: object = "", *_more: object, **options: object
    ) -> _Done:
        return self._log(level, options.get("data", message), options)


def get_context() -> Context:
    try:
        return current.get()
    except LookupError:
        raise RuntimeError("No active context found.") from None


def get_http_headers(*_arguments: object, **_options: object) -> dict[str, str]:
    """As over stdio, there are none."""
    return {}


class Depends:
    def __init__(self, provide: Callable[..., Any]) -> None:
        self.provide = provide

    async def resolve(self, stack: AsyncExitStack, known: dict[object, object]) -> object:
        if self.provide not in known:
            needs = inspect.signature(self.provide).parameters.items()
            given = {
                name: await it.default.resolve(stack, known)
                for name, it in needs
                if isinstance(it.default, Depends)
            }
            value = self.provide(**given)
            if isinstance(value, AbstractAsyncContextManager):
                value = await stack.enter_async_context(value)
            elif isinstance(value, AbstractContextManager):
                value = stack.enter_context(value)
            elif inspect.isawaitable(value):
                value = await value
            known[self.provide] = value
        return known[self.provide]


def CurrentContext() -> Depends:
    return Depends(get_context)


def CurrentHeaders() -> Depends:
    return Depends(get_http_headers)
