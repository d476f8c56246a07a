"""The function tools of OpenAI's Agents SDK."""

import base64
import inspect
import json
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

from skillhost import Block, Context, File, Image, Text
from skillhost._registry import registry
from skillhost._tool import Arguments, Result, Supplier
from skillhost._types import Member, classes

from .framework import FrameworkTool, Written
from .inert import unsupported


class RunContextWrapper:
    def __init__(self, call: Context, tool_name: str) -> None:
        self.tool_name, self.tool_call_id = tool_name, call.call_id

    def __class_getitem__(cls, _parameters: object) -> type[Self]:
        return cls

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise unsupported(f"RunContextWrapper.{name}, which lives in the agent's process,")


class ToolOutputText(Text):
    def __init__(self, *, text: str, **_more: Any) -> None:
        super().__init__(text)


class ToolOutputImage(Block):
    def __init__(self, *, image_url: str | None = None, **_more: Any) -> None:
        is_inline = image_url and image_url.startswith("data:")
        super().__init__(Image(*_decoded(image_url)) if is_inline else _link(image_url, "image"))


class ToolOutputFileContent(Block):
    def __init__(self, *, file_data: str | None = None, **more: Any) -> None:
        name = more.get("filename") or "file"
        super().__init__(
            File(name, *_decoded(file_data)) if file_data else _link(more.get("file_url"), name)
        )


def _decoded(data: Any) -> tuple[bytes, str]:
    """The bytes and the media type of a data URL, or of bare base64."""
    head, _, body = data.rpartition(",")
    kind = head.removeprefix("data:").removesuffix(";base64")
    return base64.b64decode(body), kind or "application/octet-stream"


def _link(url: str | None, name: str) -> dict[str, str]:
    if not url:
        raise unsupported("A `file_id`, which only OpenAI can read,")
    return {"type": "resource_link", "uri": url, "name": name}


class _Decorated(FrameworkTool):
    def offer(self, options: dict[str, Any]) -> Self:
        self.pass_over(options)
        enabled = options.get("is_enabled", True)
        if callable(enabled):
            registry.warn(f"{self.name} is left out: `is_enabled` needs an agent", self.place)
        elif enabled:
            registry.suppliers.append(lambda: [self])
        return self

    def supplier(self, parameter: Member) -> Supplier | None:
        if RunContextWrapper in classes(parameter.kind):
            return lambda context: RunContextWrapper(context, self.name)
        return super().supplier(parameter)

    def returns(self) -> None:
        """The SDK checks no result against its annotation, so many a tool breaks the promise."""

    def make_result(self, kind: Any) -> Result:
        return super().make_result(Any)


def function_tool(func: Callable[..., Any] | None = None, **options: Any) -> Any:
    def mark(function: Callable[..., Any]) -> _Decorated:
        name, description = options.get("name_override"), options.get("description_override")
        return _Decorated(function, name, description).offer(options)

    return mark if func is None else mark(func)


class FunctionTool(_Decorated):
    """One that is made by hand. Its function takes the arguments as JSON text."""

    closed = False

    def __init__(
        self,
        name: str,
        description: str,
        params_json_schema: dict[str, Any],
        on_invoke_tool: Callable[..., Any],
        **options: Any,
    ) -> None:
        super().__init__(on_invoke_tool, name, description)
        self._schema = params_json_schema
        self.offer(options)

    def make_arguments(self, fields: Sequence[Member]) -> Arguments:
        return Written(self._schema)

    async def call(self, context: Context, arguments: dict[str, Any]) -> object:
        result = self.function(RunContextWrapper(context, self.name), json.dumps(arguments))
        return self.write(await result if inspect.isawaitable(result) else result)
