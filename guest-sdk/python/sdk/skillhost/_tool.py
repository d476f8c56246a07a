"""A function as a tool."""

import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Sequence
from functools import cached_property
from importlib import import_module
from typing import Any, Protocol, TypeVar, overload

from . import _content, _docstring, _plain, _signature
from ._context import Context
from ._registry import Unfit, registry
from ._schema import NeedsPydantic, Schema
from ._tidy import tidy
from ._types import ABSENT, Member, classes

F = TypeVar("F", bound=Callable[..., Any])

Supplier = Callable[[Context], object]


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(*, name: str | None = None, description: str | None = None) -> Callable[[F], F]: ...
def tool(
    function: F | None = None, /, *, name: str | None = None, description: str | None = None
) -> F | Callable[[F], F]:
    """Offer a function as one of the skill's tools. It stays an ordinary function.

    Its name, docstring and annotations describe it. A parameter of type `Context` gets the call's.
    """

    def mark(function: F) -> F:
        if not callable(function):
            raise TypeError(f"@tool marks a function; write @tool(name={function!r})")
        made = Tool(function, name, description)
        registry.suppliers.append(lambda: [made])
        return function

    return mark if function is None else mark(function)


def tools_from(module: str) -> None:
    """Offer a module's tools: those that it marks for any framework, or else its functions."""
    registry.packages.add(module.partition(".")[0])
    registry.modules.append(import_module(module))


def finished(result: Any) -> Any:
    """Runs a coroutine to its end. Only a skill that has one pays for importing asyncio."""
    return import_module("asyncio").run(result) if inspect.iscoroutine(result) else result


class Arguments(Protocol):
    def schema(self) -> Schema: ...
    def read(self, arguments: dict[str, Any]) -> dict[str, Any]: ...


class Result(Protocol):
    def schema(self) -> Schema: ...
    def write(self, value: object) -> object: ...


class Tool:
    """Each framework's stand-in overrides the parts in which that framework differs."""

    closed = True
    """Whether an argument that the function does not take is refused, rather than ignored."""
    whole_docstring = False
    """Whether the description keeps the sections on arguments and results."""

    def __init__(
        self, function: Callable[..., Any], name: str | None = None, description: str | None = None
    ) -> None:
        self.function = function
        source = _signature.source_of(function)
        self.name: str = name or getattr(function, "__name__", None) or source.__name__
        self.description = description
        code = getattr(source, "__code__", None)
        own = code is not None and registry.owns(code.co_filename)
        self.place = (
            registry.place(code.co_filename, code.co_firstlineno)
            if code and own
            else registry.here()
        )

    def prepare(self) -> None:
        """Build what each call needs, so that a snapshot holds it."""
        _ = self.arguments, self.gives_content or self.result, self._suppliers

    def describe(self) -> dict[str, Any]:
        docstring = self.function.__doc__ if inspect.isroutine(self.function) else None
        docstring = inspect.cleandoc(docstring or _signature.source_of(self.function).__doc__ or "")
        prose, documented = _docstring.parse(docstring)
        parameters = tidy(self.arguments.schema())
        for name, schema in parameters.get("properties", {}).items():
            if name in documented and not self._is_described(name):
                schema["description"] = documented[name]
        if self.closed:
            parameters["additionalProperties"] = False
        text = self.description or (docstring if self.whole_docstring else prose)
        described = {"description": inspect.cleandoc(text).strip(), "parameters": parameters}
        returns = "content" if self.gives_content else self.returns()
        return described | {"returns": returns} if returns else described

    def call(self, context: Context, arguments: dict[str, Any]) -> object:
        """Returns the result, or an awaitable of it."""
        return self.invoke(self.values(context, arguments))

    def values(self, context: Context, arguments: dict[str, Any]) -> dict[str, Any]:
        supplied = {name: supply(context) for name, supply in self._suppliers.items()}
        return self.arguments.read(arguments) | supplied

    def invoke(self, values: dict[str, Any]) -> object:
        defaults = {it.name: it.default for it in self.signature.parameters}
        leading = [values.pop(name, defaults[name]) for name in self.signature.positional]
        value = self.function(*leading, **values)
        if inspect.isawaitable(value) or isinstance(value, AsyncGenerator):
            return self._finish(value)
        return self.write(list(value) if isinstance(value, Generator) else value)

    async def _finish(self, pending: Awaitable[object] | AsyncGenerator[object, Any]) -> object:
        if isinstance(pending, AsyncGenerator):
            return self.write([item async for item in pending])
        return self.write(await pending)

    def write(self, value: object) -> object:
        return _content.blocks(value) if self.gives_content else self.result.write(value)

    def returns(self) -> Schema | str | None:
        promised = self.signature.result not in (ABSENT, type(None))
        return tidy(self.result.schema()) if promised else None

    def supplier(self, parameter: Member) -> Supplier | None:
        """How to fill a parameter that is not the caller's to give."""
        if any(issubclass(it, Context) for it in classes(parameter.kind)):
            return lambda context: context
        return None

    def make_arguments(self, fields: Sequence[Member]) -> Arguments:
        try:
            return _plain.Arguments(fields)
        except NeedsPydantic as error:
            arguments: Arguments = _with_pydantic(error, lambda it: it.Arguments(fields))
            return arguments

    def make_result(self, kind: Any) -> Result:
        try:
            return _plain.Result(kind)
        except NeedsPydantic as error:
            result: Result = _with_pydantic(error, lambda it: it.Result(kind))
            return result

    @cached_property
    def signature(self) -> _signature.Signature:
        return _signature.read(self.function)

    @cached_property
    def arguments(self) -> Arguments:
        fields = [it for it in self.signature.parameters if it.name not in self._suppliers]
        return self.make_arguments(fields)

    @cached_property
    def gives_content(self) -> bool:
        return _content.mentions(self.signature.result, (_content.Block,))

    @cached_property
    def result(self) -> Result:
        return self.make_result(self.signature.result)

    @cached_property
    def _suppliers(self) -> dict[str, Supplier]:
        found = {it.name: self.supplier(it) for it in self.signature.parameters}
        return {name: supplier for name, supplier in found.items() if supplier}

    def _is_described(self, name: str) -> bool:
        """A type's own docstring says less about an argument than the function's does."""
        return "description" in self.arguments.schema().get("properties", {}).get(name, {})


def _with_pydantic(wanted: NeedsPydantic, make: Callable[[Any], Any]) -> Any:
    try:
        adapters = import_module("skillhost._pydantic")
    except ImportError:
        raise Unfit(
            f"`{wanted}` has no schema; use a JSON type, a dataclass or a TypedDict, or import "
            "pydantic, which knows more types"
        ) from None
    return make(adapters)
