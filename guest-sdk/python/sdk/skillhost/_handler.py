"""The decorator that marks a skill's one handler."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from ._context import Context
from ._convert import Converters
from ._errors import from_validation
from ._registry import registry

F = TypeVar("F", bound=Callable[[Context, Any], object])


def skill(run: F) -> F:
    """Make `run(context, params)` the handler. It stays an ordinary function.

    `params` is a dict, or the dataclass, TypedDict or pydantic model that it is annotated with.
    """
    if len(inspect.signature(run).parameters) != 2:
        raise TypeError("a handler takes two arguments: run(context, params)")
    registry.handlers.append(run)
    return run


def bind(run: Callable[[Context, Any], object]) -> Callable[[Context, Any], object]:
    """Wrap a handler so that it takes its arguments as plain JSON values."""
    _, params = inspect.signature(run).parameters
    convert = Converters(exact=False).of(get_type_hints(run).get(params, Any))

    def handle(context: Context, arguments: Any) -> object:
        try:
            converted = convert(arguments)
        except ValueError as error:
            if type(error).__module__.startswith("pydantic"):
                raise from_validation(error) from None
            raise
        return run(context, converted)

    return handle
