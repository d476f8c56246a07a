"""`FastMCP`, of the `fastmcp` package and of the official SDK."""

import copy
from collections.abc import Callable, Collection, Iterator
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace
from typing import Any, NoReturn, Self

from skillhost._registry import Unfit, registry

from . import inert
from .context import Context, get_context
from .framework import not_served
from .server_tool import OfficialTool, ServerTool

lifespan = asynccontextmanager

_AUTH = "is not applied; callers are checked by the host's tokens and policy"
_MIDDLEWARE = "is not run; the host has its own journal, policy and limits"


class FastMCP:
    _tool_class = ServerTool

    def __init__(self, name: str | None = None, instructions: str | None = None, **options: Any):
        self.name, self.instructions = name, instructions
        self.version = options.get("version")
        self.lifespan = options.get("lifespan")
        self.settings = SimpleNamespace(**{"host": "127.0.0.1", "port": 8000, **options})
        self._tools: dict[str, ServerTool] = {}
        self._mounts: list[tuple[FastMCP, str | None, dict[str, str]]] = []
        self._rules: list[tuple[bool, Callable[[ServerTool], bool]]] = []
        self._mounted = False
        registry.suppliers.append(lambda: () if self._mounted else self._offered())

        for option in ("providers", "transforms", "tool_transformations"):
            if options.get(option):
                _refuse(f"`{option}`")
        for option in ("auth", "token_verifier", "auth_server_provider"):
            if options.get(option):
                registry.warn(f"`{option}` {_AUTH}")
        if self.lifespan:
            registry.warn("the lifespan starts and stops around every call")
        for middleware in options.get("middleware") or ():
            self.add_middleware(middleware)
        for tool in options.get("tools") or ():
            self.add_tool(tool)
        if options.get("include_tags") is not None:
            self.enable(tags=options["include_tags"], only=True)
        self.disable(tags=options.get("exclude_tags") or ())

    def __class_getitem__(cls, _parameters: object) -> type[Self]:
        return cls

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name == "middleware":
            registry.warn(f"middleware {_MIDDLEWARE}")
            return []
        if name in ("add_provider", "add_transform", "add_tool_transformation", "local_provider"):
            _refuse(f"`{name}`")
        return inert.named(f"FastMCP.{name}")

    def tool(self, name_or_fn: Any = None, **options: Any) -> Any:
        def mark(function: Any) -> Any:
            named = {"name": name_or_fn} if isinstance(name_or_fn, str) else {}
            made = self.add_tool(function, **options | named)
            # Version 2 returns the tool, and the others the function. This serves for both.
            with suppress(AttributeError):
                function.fn, function.enable, function.disable = function, made.enable, made.disable
            return function

        return mark(name_or_fn) if callable(name_or_fn) else mark

    def add_tool(self, fn: Any, name: str | None = None, **options: Any) -> ServerTool:
        made = fn if isinstance(fn, ServerTool) else self._tool_class(fn, name, **options)
        made.server = self
        if earlier := self._tools.get(made.name):
            raise Unfit(f"{earlier.place} and {made.place} both make a tool named {made.name}")
        self._tools[made.name] = made
        return made

    def remove_tool(self, name: str, *_version: object) -> None:
        del self._tools[name]

    def enable(self, *, only: bool = False, **which: Any) -> Self:
        self._rules += [(False, lambda _: True)] * only + [(True, _matcher(**which))]
        return self

    def disable(self, **which: Any) -> Self:
        self._rules.append((False, _matcher(**which)))
        return self

    def mount(self, server: Any, namespace: Any = None, **options: Any) -> None:
        if isinstance(server, str):
            server, namespace = namespace, server
        if not isinstance(server, FastMCP):
            _refuse("mounting anything but a FastMCP of this skill")
        server._mounted = True
        prefix = namespace or options.get("prefix")
        self._mounts.append((server, prefix, options.get("tool_names") or {}))

    async def import_server(self, server: Any, prefix: Any = None) -> None:
        self.mount(server, prefix)

    def _offered(self) -> Iterator[ServerTool]:
        tools = list(self._tools.values())
        for server, prefix, names in self._mounts:
            for tool in map(copy.copy, server._offered()):
                name = names.get(tool.name, tool.name)
                tool.name = f"{prefix}_{name}" if prefix else name
                tools.append(tool)
        for tool in tools:
            verdicts = [verdict for verdict, matches in self._rules if matches(tool)]
            if [tool.enabled, *verdicts][-1]:
                yield tool

    def get_context(self) -> Context:
        return get_context()

    def add_middleware(self, middleware: object) -> None:
        registry.warn(f"the middleware {type(middleware).__name__} {_MIDDLEWARE}")

    def resource(self, *_arguments: object, **_options: object) -> Any:
        return not_served("resources")

    def prompt(self, name_or_fn: object = None, **_options: object) -> Any:
        keep = not_served("prompts")
        return name_or_fn if callable(name_or_fn) else keep

    def completion(self, handler: object = None) -> Any:
        keep = not_served("completions")
        return handler or keep

    def custom_route(self, *_arguments: object, **_options: object) -> Any:
        return not_served("HTTP routes")

    add_resource = add_template = add_resource_fn = resource
    add_prompt = prompt

    def run(self, *_arguments: object, **_options: object) -> None:
        """The host does the serving."""

    async def run_async(self, *_arguments: object, **_options: object) -> None:
        pass

    run_stdio_async = run_http_async = run_sse_async = run_streamable_http_async = run_async

    @classmethod
    def from_openapi(cls, *_arguments: object, **_options: object) -> NoReturn:
        _refuse("a server that is made from OpenAPI, from FastAPI or as a proxy")

    from_fastapi = from_client = as_proxy = from_openapi


class OfficialServer(FastMCP):
    _tool_class = OfficialTool


def _matcher(
    names: Collection[str] | None = None,
    keys: Collection[str] | None = None,
    tags: Collection[str] | None = None,
    components: Collection[str] | None = None,
    version: object = None,
) -> Callable[[ServerTool], bool]:
    if version is not None:
        _refuse("choosing tools by their version")

    def matches(tool: ServerTool) -> bool:
        tests = [
            (names, {tool.name}),
            (keys and [key.partition("@")[0] for key in keys], {f"tool:{tool.name}"}),
            (tags, tool.tags),
            (components, {"tool"}),
        ]
        results = [not has.isdisjoint(wanted) for wanted, has in tests if wanted]
        return bool(results) and all(results)

    return matches


def _refuse(what: str) -> NoReturn:
    raise Unfit(f"{registry.here()}: {what} is not supported, and the tools depend on it")
