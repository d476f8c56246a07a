"""The official SDK's `Server`, whose tools are a list of schemas and one function."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from types import SimpleNamespace
from typing import Any, Self

from skillhost import Context
from skillhost._registry import registry
from skillhost._tidy import tidy
from skillhost._tool import Tool, finished

from . import content, inert
from .framework import not_served


class Options:
    """Anything that only a transport would read."""

    def __init__(self, *_arguments: object, **_options: object) -> None:
        pass


@asynccontextmanager
async def stdio_server(*_streams: object) -> AsyncIterator[tuple[None, None]]:
    yield None, None


class Server:
    def __init__(self, name: str, *_arguments: object, **options: Any) -> None:
        self.name = name
        self.lifespan = options.get("lifespan")
        self.request_context = SimpleNamespace(
            lifespan_context={}, meta=None, session=inert.Inert()
        )
        self._list: Any = None
        self._call: Any = None
        # Version 2 of the SDK takes functions of a context and a request.
        if on_list := options.get("on_list_tools"):
            self._list = lambda: on_list(self.request_context, None)
        if on_call := options.get("on_call_tool"):
            self._call = lambda name, arguments: on_call(
                self.request_context, SimpleNamespace(name=name, arguments=arguments, meta=None)
            )
        for what in ("resources", "prompts"):
            if options.get(f"on_list_{what}"):
                not_served(what)
        registry.suppliers.append(self._offered)

    def __class_getitem__(cls, _parameters: object) -> type[Self]:
        return cls

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        for what in ("resource", "prompt", "completion"):
            if what in name:
                return lambda: not_served(f"{what}s")  # noqa: B023
        return inert.named(f"Server.{name}")

    def list_tools(self) -> Callable[[Any], Any]:
        def mark(function: Any) -> Any:
            takes_request = bool(inspect.signature(function).parameters)
            self._list = (lambda: function(None)) if takes_request else function
            return function

        return mark

    def call_tool(self, **_options: object) -> Callable[[Any], Any]:
        def mark(function: Any) -> Any:
            self._call = function
            return function

        return mark

    create_initialization_options = get_capabilities = Options

    async def run(self, *_arguments: object, **_options: object) -> None:
        """The host does the serving."""

    def _offered(self) -> Iterator[Tool]:
        if self._list and self._call:
            listed = finished(self._list())
            for it in getattr(listed, "tools", listed):
                yield _Listed(self, it)


class _Listed(Tool):
    def __init__(self, server: Server, listed: content.Tool) -> None:
        super().__init__(server._call, listed.name, listed.description)
        self._server, self._listed = server, listed

    def prepare(self) -> None:
        pass

    def describe(self) -> dict[str, Any]:
        parameters = tidy({"type": "object", **self._listed.input_schema})
        returns = self._listed.output_schema
        described = {
            "description": inspect.cleandoc(self.description or ""),
            "parameters": parameters,
        }
        return described | {"returns": tidy(returns) if returns else content.UNDECLARED}

    async def call(self, context: Context, arguments: dict[str, Any]) -> object:
        request = self._server.request_context
        request.request_id = context.call_id
        async with AsyncExitStack() as stack:
            if lifespan := self._server.lifespan:
                request.lifespan_context = await stack.enter_async_context(lifespan(self._server))
            result = await self.function(self.name, arguments)
        # A pair is the content, and then the same as data.
        paired = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        if paired:
            result = content.CallToolResult(content=result[0], structured_content=result[1])
        return content.as_result(result, self._listed.output_schema)
