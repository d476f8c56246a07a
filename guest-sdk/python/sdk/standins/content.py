"""MCP's types, as far as tools use them, and what becomes of a result that is made of them."""

import base64
import mimetypes
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel, to_snake
from pydantic_core import to_jsonable_python
from skillhost import SkillError

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603


class _Message(BaseModel):
    """Version 1 of the SDK spells fields in camel case, and version 2 in snake case."""

    model_config = ConfigDict(extra="allow", alias_generator=to_camel, populate_by_name=True)

    def __getattr__(self, name: str) -> Any:
        if (field := to_snake(name)) in vars(self):
            return vars(self)[field]
        return super().__getattr__(name)  # type: ignore[misc]


class TextContent(_Message):
    type: Literal["text"] = "text"
    text: str


class ImageContent(_Message):
    type: str = "image"
    data: str
    mime_type: str


class AudioContent(ImageContent):
    type: str = "audio"


class EmbeddedResource(_Message):
    type: str = "resource"


class ResourceLink(_Message):
    type: str = "resource_link"


class ErrorData(_Message):
    code: int
    message: str
    data: Any = None


class Tool(_Message):
    name: str
    description: str | None = None
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None = None


class ListToolsResult(_Message):
    tools: list[Tool]


class CallToolResult(_Message):
    content: Any = Field(default_factory=list)
    structured_content: Any = None
    is_error: bool = False


class ToolResult(CallToolResult):
    def __init__(self, content: Any = None, structured_content: Any = None, **more: Any) -> None:
        super().__init__(content=content, structured_content=structured_content, **more)


LoggingLevel = str
ContentBlock = TextContent | ImageContent | AudioContent | EmbeddedResource | ResourceLink
Annotations = ToolAnnotations = Icon = TextResourceContents = BlobResourceContents = _Message


class Image:
    _type, _family, _format = "image", "image", "png"

    def __init__(
        self, path: Any = None, data: bytes | None = None, format: str | None = None, **_more: Any
    ) -> None:
        self.path, self.data = path, data
        guess = mimetypes.guess_type(path)[0] if path and not format else None
        self._mime_type = guess or f"{self._family}/{(format or self._format).lower()}"

    def to_image_content(self) -> ImageContent:
        data = Path(self.path).read_bytes() if self.data is None else self.data
        text = base64.b64encode(data).decode()
        return ImageContent(type=self._type, data=text, mime_type=self._mime_type)


class Audio(Image):
    _type, _family, _format = "audio", "audio", "wav"


class File(Image):
    _type, _family, _format = "file", "application", "octet-stream"


CONTENT = (_Message, Image)


def is_content(value: object) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(item, CONTENT) for item in items)


def plain(value: Any) -> Any:
    """A skill's result is one JSON value. Text is a string, and other content an object."""
    if isinstance(value, CallToolResult):
        if value.is_error:
            told = plain(value.content or value.structured_content)
            raise SkillError("\n".join(map(str, told)) if isinstance(told, list) else told)
        return plain(
            value.content if value.structured_content is None else value.structured_content
        )
    if isinstance(value, list | tuple) and is_content(value):
        items = [plain(item) for item in value]
        return items[0] if len(items) == 1 else items
    if isinstance(value, Image):
        value = value.to_image_content()
    if isinstance(value, TextContent):
        return value.text
    return to_jsonable_python(value, fallback=str)
