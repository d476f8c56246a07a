"""A tool of a FastMCP server."""

import inspect
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cached_property
from typing import Any, Self, get_args

import skillhost
from skillhost._content import mentions
from skillhost._schema import Schema
from skillhost._tool import Supplier
from skillhost._types import ABSENT, Member, classes

from . import content
from .context import Context, Depends, OfficialContext, current, get_context
from .framework import FrameworkTool

# Return types that leave room for a picture.
_VAGUE = (ABSENT, Any, object, list, tuple, list[Any])


class ServerTool(FrameworkTool):
    """As the `fastmcp` package makes it."""

    by_alias = False
    context_class = Context

    def __init__(self, fn: Callable[..., Any], name: str | None = None, **options: Any) -> None:
        options = getattr(fn, "__fastmcp__", {}) | {
            k: v for k, v in options.items() if v is not None or k == "output_schema"
        }
        super().__init__(fn, name or options.get("name"), options.get("description"))
        self.fn = fn
        self.tags = set(options.get("tags", ()))
        self.enabled: bool = options.get("enabled", True)
        self.server: Any = None
        self._options = options
        self.pass_over(options)

    @classmethod
    def from_function(cls, fn: Callable[..., Any], name: str | None = None, **options: Any) -> Self:
        return cls(fn, name, **options)

    def enable(self) -> None:
        self.enabled = True

    def disable(self) -> None:
        self.enabled = False

    def supplier(self, parameter: Member) -> Supplier | None:
        if isinstance(parameter.default, Depends) or parameter.name in self._options.get(
            "exclude_args", ()
        ):
            return lambda _: parameter.default
        if any(issubclass(it, Context) for it in classes(parameter.kind)):
            return lambda _: get_context()
        return super().supplier(parameter)

    @cached_property
    def gives_content(self) -> bool:
        has_schema = bool(self._options.get("output_schema"))
        return not has_schema and mentions(self.signature.result, content.MEDIA)

    def returns(self) -> Schema | str | None:
        if schema := self._options.get("output_schema"):
            return dict(schema)
        kind = self.signature.result
        if kind in _VAGUE or mentions(kind, (content.CallToolResult,)):
            return content.UNDECLARED
        if "output_schema" in self._options or self._options.get("structured_output") is False:
            return None
        is_opaque = any(issubclass(it, (*content.CONTENT, bytes)) for it in _mentioned(kind))
        return None if is_opaque else super().returns()

    def write(self, value: object) -> object:
        if self.gives_content:
            return content.as_result(value, "content")
        if content.is_content(value):
            return content.as_result(value, self._options.get("output_schema"))
        return super().write(value)

    def call(self, context: skillhost.Context, arguments: dict[str, Any]) -> object:
        current.set(self.context_class(context, self.server, {}))
        values = self.values(context, arguments)
        if self.server.lifespan or any(isinstance(it, Depends) for it in values.values()):
            return self._call_within_lifespan(values)
        return self.invoke(values)

    async def _call_within_lifespan(self, values: dict[str, Any]) -> object:
        """Each call has an instance of its own, so to each the server starts and stops."""
        async with AsyncExitStack() as stack:
            if self.server.lifespan:
                context = get_context()
                shared = await stack.enter_async_context(self.server.lifespan(self.server))
                context.lifespan_context = context.request_context.lifespan_context = shared
            known: dict[object, object] = {}
            for name, value in values.items():
                if isinstance(value, Depends):
                    values[name] = await value.resolve(stack, known)
            result = self.invoke(values)
            return await result if inspect.isawaitable(result) else result


class OfficialTool(ServerTool):
    """As the official SDK makes it."""

    by_alias = True
    closed = False
    whole_docstring = True
    context_class = OfficialContext

    def returns(self) -> Schema | str | None:
        # The SDK checks no result against it, so a tool may well break the promise.
        return None if self.signature.result is dict else super().returns()


def tool(name_or_fn: Any = None, **options: Any) -> Any:
    """Describes a function that is added to a server later."""

    def mark(function: Callable[..., Any]) -> Callable[..., Any]:
        named = {"name": name_or_fn} if isinstance(name_or_fn, str) else {}
        vars(getattr(function, "__func__", function))["__fastmcp__"] = options | named
        return function

    return mark(name_or_fn) if callable(name_or_fn) else mark


def _mentioned(kind: Any) -> list[type]:
    below = [it for argument in get_args(kind) for it in _mentioned(argument)]
    return [] if kind is ABSENT else classes(kind) + below
