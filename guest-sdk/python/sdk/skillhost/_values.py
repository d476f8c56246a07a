"""Between JSON and the types in a handler's signature."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints, is_typeddict
from uuid import UUID

hints = cache(get_type_hints)


def encode(value: object) -> str:
    return json.dumps(
        value, default=_plain, allow_nan=False, ensure_ascii=False, separators=(",", ":")
    )


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")


def convert(value: Any, kind: Any) -> Any:
    """Build a `kind` from JSON that the host has already checked against the manifest."""
    origin, inner = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin in (Union, UnionType):
        choices = [choice for choice in inner if choice is not NoneType]
        return convert(value, choices[0]) if len(choices) == 1 else value
    if origin in (list, Sequence) and inner:
        return [convert(item, inner[0]) for item in value]
    if origin in (dict, Mapping) and inner:
        return {key: convert(item, inner[1]) for key, item in value.items()}
    if is_typeddict(kind):
        return {key: convert(item, hints(kind).get(key)) for key, item in value.items()}
    if not isinstance(kind, type):
        return value
    if dataclasses.is_dataclass(kind):
        names = (field.name for field in dataclasses.fields(kind) if field.name in value)
        return kind(**{name: convert(value[name], hints(kind)[name]) for name in names})
    if issubclass(kind, datetime | date | time):
        return kind.fromisoformat(value)
    if issubclass(kind, Decimal | UUID):
        return kind(str(value))
    # JSON Schema counts 2.0 as an integer, and `range` does not.
    if kind is int and isinstance(value, float) and value.is_integer():
        return int(value)
    return kind(value) if issubclass(kind, Enum) else value
