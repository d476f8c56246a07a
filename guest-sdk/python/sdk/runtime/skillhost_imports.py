"""The real host, over the bindings that componentize-py generates."""

import logging
from collections.abc import Callable
from typing import TypeVar

from componentize_py_types import Err
from skillhost import HostError, Request, Response
from skillhost._host import Identity, Level, Scope, SkillRequest
from wit_world.imports import context, http, skills, state

T = TypeVar("T")


def identity() -> Identity:
    return Identity(
        context.call_id(),
        context.trace_id(),
        context.actor(),
        context.user(),
        context.conversation(),
    )


def well_formed(text: str) -> str:
    """Puts U+FFFD for a lone surrogate, which would trap on its way to the host."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


class Imports:
    def log(self, level: Level, message: str) -> None:
        context.log(context.Level[level.upper()], well_formed(message))

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        context.progress(done, total, message)

    def send(self, request: Request) -> Response:
        sent = [(name, str(value)) for name, value in request.headers.items()]
        reply = _ask(http.send, http.Request(request.method, request.url, sent, request.body))
        headers: dict[str, str] = {}
        for name, value in reply.headers:
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        return Response(reply.status, reply.body, headers)

    def get(self, scope: Scope, key: str) -> str | None:
        return _ask(state.get, *_slot(scope, key))

    def set(self, scope: Scope, key: str, value: str) -> None:
        _ask(state.set, *_slot(scope, key), value)

    def delete(self, scope: Scope, key: str) -> None:
        _ask(state.delete, *_slot(scope, key))

    def swap(self, scope: Scope, key: str, old: str | None, new: str) -> bool:
        return _ask(state.swap, *_slot(scope, key), old, new)

    def keys(self, scope: Scope, prefix: str, after: str | None) -> list[str]:
        return _ask(state.keys, *_slot(scope, prefix), after)

    def call(self, request: SkillRequest) -> str:
        with skills.Request(request.name, request.arguments) as call:
            if request.reason is not None:
                call.set_reason(request.reason)
            if request.expected_schema is not None:
                call.set_expected_schema(request.expected_schema)
            if request.max_depth is not None:
                call.set_max_depth(request.max_depth)
            if request.idempotency_key is not None:
                call.set_idempotency_key(request.idempotency_key)
            return _ask(call.send)


class LogHandler(logging.Handler):
    """Sends the `logging` module's records to the journal, at their own level."""

    def emit(self, record: logging.LogRecord) -> None:
        levels: list[Level] = ["debug", "debug", "info", "warn", "error"]
        Imports().log(levels[min(record.levelno // 10, 4)], self.format(record))


def _slot(scope: Scope, key: object) -> tuple[object, str]:
    # The bindings trap on a wrong type, which would leave no traceback.
    if not isinstance(key, str):
        raise TypeError(f"a state key is a str, not {type(key).__name__}")
    return state.Scope[scope.upper()], key


def _ask(function: Callable[..., T], *arguments: object) -> T:
    try:
        return function(*arguments)
    except Err as error:
        raise HostError(error.value.kind, error.value.message) from None
