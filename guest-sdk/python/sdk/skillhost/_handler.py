"""The decorator that marks a handler."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from ._context import Context
from ._values import convert, hints

F = TypeVar("F", bound=Callable[[Context, Any], object])

marked: list[Callable[[Context, Any], object]] = []


def skill(run: F) -> F:
    """Make `run(context, params)` the handler. It stays an ordinary function.

    `params` is a dict, or the dataclass or TypedDict that it is annotated with.
    """
    if inspect.iscoroutinefunction(run):
        raise TypeError("a handler is a plain function: there is no event loop in the sandbox")
    if len(inspect.signature(run).parameters) != 2:
        raise TypeError("a handler takes two arguments: run(context, params)")
    marked.append(run)
    return run


def bind(run: Callable[[Context, Any], object]) -> Callable[[Context, Any], object]:
    """Wrap a handler so that it takes its arguments as plain JSON values."""
    _, params = inspect.signature(run).parameters
    kind = hints(run).get(params)
    return lambda context, arguments: run(context, convert(arguments, kind))
