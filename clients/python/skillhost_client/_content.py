"""A result as a model reads it: text, and the files that it can take."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ._types import Outcome

# What the three large vendors all take. Another type can fail a model's whole request.
MEDIA = frozenset({"image/png", "image/jpeg", "image/webp", "application/pdf"})
_UNKNOWN = "application/octet-stream"
# How each type's base64 begins. Vendors refuse a file that is not of the type that it claims.
_SIGNATURES = {
    "image/png": "iVBORw0KGg",
    "image/jpeg": "/9j/",
    "image/gif": "R0lGOD",
    "image/webp": "UklG.{7}XRUJQ",
    "application/pdf": "JVBERi",
}


@dataclass(frozen=True)
class File:
    media_type: str
    base64: str
    name: str

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


Content = str | list[str | File]


def content(outcome: Outcome, media: Collection[str]) -> Content:
    if not outcome.content:
        return text(outcome.result)
    parts = (_part(block, media) for block in outcome.result)
    # Vendors refuse empty text.
    return [it for it in parts if isinstance(it, File) or it.strip()] or "(no content)"


def text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _part(block: dict[str, Any], media: Collection[str]) -> str | File:
    body = block.get("resource", block)
    data = body.get("data", body.get("blob"))
    if data is None:
        return str(block["text"]) if block["type"] == "text" else text(body)
    declared = body.get("mimeType", _UNKNOWN).partition(";")[0].strip().lower()
    other = _UNKNOWN if declared in _SIGNATURES else declared
    media_type = next((it for it, start in _SIGNATURES.items() if re.match(start, data)), other)
    if media_type not in media:
        return f"[The result has a file of type {media_type}, which cannot be shown here.]"
    name = re.split("[?#]", body.get("uri", ""))[0].rpartition("/")[2] or "file"
    # OpenAI goes by the name's ending.
    if media_type == "application/pdf" and not name.lower().endswith(".pdf"):
        name += ".pdf"
    return File(media_type, data, name)
