"""What a function takes and returns, with its annotations resolved."""

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, get_args, get_origin, get_type_hints

from ._registry import Unfit
from ._types import ABSENT, Member


@dataclass(frozen=True)
class Signature:
    parameters: list[Member]
    positional: list[str]
    """Those that cannot be passed by name."""
    result: Any


def source_of(function: Callable[..., Any]) -> Any:
    """The function that was written, behind any wrappers."""
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    return function if inspect.isroutine(function) else type(function).__call__


def read(function: Callable[..., Any]) -> Signature:
    try:
        signature = inspect.signature(function)
    except NameError as error:
        raise _unresolved(error) from None
    names = getattr(source_of(function), "__globals__", {})
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    parameters, positional = [], []
    for name, it in signature.parameters.items():
        if it.kind is it.VAR_POSITIONAL:
            raise Unfit(f"arguments come by name, so `*{name}` cannot be filled; take a list")
        if it.kind is it.POSITIONAL_ONLY:
            positional.append(name)
        if it.kind is not it.VAR_KEYWORD and name not in fixed:
            kind = _resolved(it.annotation, names)
            parameters.append(Member(name, kind, it.default is ABSENT, it.default))
    return Signature(
        parameters, positional, _collected(_resolved(signature.return_annotation, names))
    )


def _resolved(annotation: Any, names: dict[str, Any]) -> Any:
    if annotation is ABSENT:
        return ABSENT
    holder = SimpleNamespace(__annotations__={"it": annotation})
    try:
        return get_type_hints(holder, names, include_extras=True)["it"]
    except NameError as error:
        raise _unresolved(error) from None


def _unresolved(error: NameError) -> Unfit:
    return Unfit(f"its annotations name `{error.name}`; import or define that at the top level")


def _collected(kind: Any) -> Any:
    """What a generator yields is returned as a list."""
    origin = get_origin(kind)
    if isinstance(origin, type) and issubclass(origin, Iterator | AsyncIterator):
        return list.__class_getitem__(next(iter(get_args(kind)), Any))
    return kind
