"""MCP's types, as far as tools use them, and what becomes of a result that is made of them."""

import mimetypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import skillhost
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel, to_snake
from pydantic_core import to_jsonable_python
from skillhost import SkillError
from skillhost._content import blocks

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
    _family, _format = "image", "png"

    def __init__(
        self, path: Any = None, data: bytes | None = None, format: str | None = None, **more: Any
    ) -> None:
        self.path, self.data, self._name = path, data, more.get("name")
        self.annotations = more.get("annotations")
        self._ending = (format or Path(path or "").suffix[1:] or self._format).lower()
        known = mimetypes.guess_type(f"a.{self._ending}")[0] or ""
        # Python's own name for it differs by release, and is not the one that clients know.
        known = "audio/wav" if self._ending == "wav" else known
        fits = known.startswith(self._family) or known and self._family == "application"
        self._mime_type = known if fits else f"{self._family}/{self._ending}"

    def _bytes(self) -> bytes:
        return Path(self.path).read_bytes() if self.data is None else self.data

    def to_image_content(self, mime_type: str | None = None, annotations: Any = None) -> _Message:
        return ImageContent.model_validate(
            skillhost.Image(self._bytes(), mime_type or self._mime_type)
            | {"type": self._family, "annotations": annotations or self.annotations}
        )

    _to_content = to_image_content


class Audio(Image):
    _family, _format = "audio", "wav"
    to_audio_content = Image.to_image_content


class File(Image):
    _family, _format = "application", "octet-stream"

    def to_resource_content(
        self, mime_type: str | None = None, annotations: Any = None
    ) -> _Message:
        name = Path(self.path or self._name or "resource")
        named = name.name if name.suffix else f"{name.name}.{self._ending}"
        return EmbeddedResource.model_validate(
            skillhost.File(named, self._bytes(), mime_type or self._mime_type)
            | {"annotations": annotations or self.annotations}
        )

    _to_content = to_resource_content


MEDIA = (Image, ImageContent, EmbeddedResource, ResourceLink, skillhost.Block)
CONTENT = (_Message, *MEDIA)
# A server's tool does not say beforehand whether it gives a picture.
UNDECLARED = "json_or_content"


def _items(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def is_content(value: object) -> bool:
    return any(isinstance(item, CONTENT) for item in _items(value))


def as_result(value: Any, returns: object) -> Any:
    """Blocks if `returns` asks for them, or if it is no schema and there is more than text."""
    whole = value if isinstance(value, CallToolResult) else CallToolResult(content=value)
    items, structure = _items(whole.content), whole.structured_content
    has_media = any(isinstance(item, MEDIA) for item in items)
    if whole.is_error:
        told = _plain([it for it in items if not isinstance(it, MEDIA)] or structure)
        told = "\n".join(map(str, told)) if isinstance(told, list) else told
        raise SkillError(told or "The tool failed.")
    if returns == "content" or has_media and not isinstance(returns, dict):
        if structure is not None and all(isinstance(item, MEDIA) for item in items):
            items = [*items, structure]
        return blocks([_block(item) for item in items])
    return _plain(whole.content if structure is None else structure)


def _plain(value: Any) -> Any:
    """One JSON value, in which text is a string."""
    if isinstance(value, list | tuple) and is_content(value):
        items = [_plain(item) for item in value]
        return items[0] if len(items) == 1 else items
    return value.text if isinstance(value, TextContent) else _block(value)


def _block(item: Any) -> Any:
    """A block for what is content, and plain JSON for anything else."""
    if isinstance(item, Image):
        item = item._to_content()
    if isinstance(item, _Message):
        return skillhost.Block(_spelled(to_jsonable_python(item, fallback=str)))
    return item if isinstance(item, skillhost.Block) else to_jsonable_python(item, fallback=str)


def _spelled(fields: dict[str, Any]) -> dict[str, Any]:
    """As the protocol has it, whichever version of the SDK the source was written for."""
    return {
        "_meta" if key in ("meta", "_meta") else to_camel(key): (
            _spelled(field) if key in ("resource", "annotations") else field
        )
        for key, field in fields.items()
        if field is not None
    }
