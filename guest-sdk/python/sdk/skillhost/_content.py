"""The blocks of a result that has pictures or files in it."""

import base64
from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any, get_args, get_origin
from urllib.parse import quote

from ._types import UNIONS, classes, unwrap
from ._values import encode


class Block(dict[str, Any]):
    """One of MCP's content blocks, as its JSON."""


Content = list[Block]
"""As a tool's return type, it gives the tool `returns: content`. So does any one kind of block."""


class Text(Block):
    def __init__(self, text: str) -> None:
        super().__init__(type="text", text=text)


class Image(Block):
    def __init__(self, data: bytes, mime_type: str) -> None:
        super().__init__(type="image", data=_base64(data), mimeType=mime_type)


class Audio(Block):
    def __init__(self, data: bytes, mime_type: str) -> None:
        super().__init__(type="audio", data=_base64(data), mimeType=mime_type)


class File(Block):
    """An embedded resource, whose URI is made from its name."""

    def __init__(self, name: str, data: bytes | str, mime_type: str) -> None:
        body = {"text": data} if isinstance(data, str) else {"blob": _base64(data)}
        resource = {"uri": f"file:///{quote(name, safe='')}", "mimeType": mime_type, **body}
        super().__init__(type="resource", resource=resource)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def mentions(kind: Any, wanted: tuple[type, ...]) -> bool:
    """Whether a value of this type may be one of these, or a list that has one."""
    kind, _ = unwrap(kind)
    found = classes(kind)
    if any(issubclass(it, wanted) for it in found):
        return True
    is_list = any(
        issubclass(it, Iterable | AsyncIterable) and not issubclass(it, Mapping) for it in found
    )
    below = get_args(kind) if is_list or get_origin(kind) in UNIONS else ()
    return any(mentions(it, wanted) for it in below)


def blocks(value: object) -> Content:
    """One item stands for a list of it, and what is no block becomes text."""
    items = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return [
        it if isinstance(it, Block) else Text(it if isinstance(it, str) else encode(it))
        for it in items
    ]
