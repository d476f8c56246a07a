"""From the types in a signature to JSON Schema, without pydantic."""

import json
from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, Literal, TypeVar, get_args, get_origin
from uuid import UUID

from . import _docstring
from ._types import (
    ABSENT,
    LISTS,
    MAPS,
    SETS,
    UNIONS,
    Member,
    Sensitive,
    is_model,
    is_record,
    members,
    unwrap,
)
from ._values import encode

Schema = dict[str, Any]

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
# A `datetime` is also a `date`, so it comes first.
_FORMATS = {datetime: "date-time", date: "date", time: "time", UUID: "uuid", PurePath: "path"}
_BOUNDS = {
    "gt": "exclusiveMinimum",
    "ge": "minimum",
    "lt": "exclusiveMaximum",
    "le": "maximum",
    "multiple_of": "multipleOf",
}
_LENGTHS = {"string": "Length", "array": "Items", "object": "Properties"}


class NeedsPydantic(TypeError):
    """A type that only pydantic can describe, if anything can."""


def of_members(fields: Iterable[Member]) -> Schema:
    writer = _Writer(writing=False)
    return writer.finish(writer.object(fields, {}))


def of_result(kind: Any) -> Schema:
    writer = _Writer(writing=True)
    return writer.finish(writer.schema(kind))


class _Writer:
    def __init__(self, *, writing: bool) -> None:
        self._writing = writing
        self._names: dict[Any, str] = {}
        self._definitions: Schema = {}

    def finish(self, schema: Schema) -> Schema:
        return {**schema, "$defs": self._definitions}

    def object(self, fields: Iterable[Member], described: dict[str, str]) -> Schema:
        properties, required = {}, []
        for member in fields:
            if type(member.default).__name__ == "FieldInfo":
                raise NeedsPydantic("Field")
            schema = properties[member.name] = self.schema(member.kind)
            if member.name in described:
                schema.setdefault("description", described[member.name])
            if member.required:
                required.append(member.name)
            elif member.default is not ABSENT:
                try:
                    schema["default"] = json.loads(encode(member.default))
                except (TypeError, ValueError):
                    pass  # Python still supplies it.
        return {"type": "object", "properties": properties, "required": required}

    def schema(self, kind: Any) -> Schema:
        if type(kind).__name__ == "TypeAliasType":
            return self._defined(kind, lambda: self.schema(kind.__value__))
        kind, notes = unwrap(kind)
        schema = self._bare(kind)
        for note in notes:
            _annotate(schema, note)
        return schema

    def _bare(self, kind: Any) -> Schema:
        origin, inner = get_origin(kind) or kind, get_args(kind)
        if kind in (Any, object, ABSENT) or isinstance(kind, TypeVar):
            return {}
        if origin in UNIONS:
            return {"anyOf": [self.schema(choice) for choice in inner]}
        if origin is Literal:
            return _listed(inner)
        if origin is tuple and inner and inner[-1] is not ...:
            items, count = [self.schema(item) for item in inner], len(inner)
            return {"type": "array", "prefixItems": items, "minItems": count, "maxItems": count}
        if origin in (*LISTS, *SETS, tuple):
            unique = {"uniqueItems": True} if origin in SETS else {}
            return {"type": "array", "items": self.schema(inner[0] if inner else Any), **unique}
        if origin in MAPS:
            values = self.schema(inner[1] if inner else Any)
            return {"type": "object", "additionalProperties": values or True}
        if is_record(origin) and not is_model(origin):
            return self._defined(origin, lambda: self._record(origin))
        if isinstance(kind, type):
            if kind in _TYPES:
                return {"type": _TYPES[kind]}
            if issubclass(kind, Enum):
                return _listed(kind)
            if kind is Decimal:
                text = {"type": "string"}
                return text if self._writing else {"anyOf": [{"type": "number"}, text]}
            for base, name in _FORMATS.items():
                if issubclass(kind, base):
                    return {"type": "string", "format": name}
        raise NeedsPydantic(getattr(kind, "__name__", str(kind)))

    def _record(self, kind: type) -> Schema:
        # A dataclass without a docstring is given its signature for one.
        own = vars(kind).get("__doc__") or ""
        text, described = _docstring.parse("" if own.startswith(f"{kind.__name__}(") else own)
        schema = self.object(members(kind, self._writing), described)
        return {**schema, "description": text} if text else schema

    def _defined(self, kind: Any, describe: Any) -> Schema:
        if kind not in self._names:
            name = kind.__name__
            while name in self._names.values():
                name += "_"
            self._names[kind] = name
            self._definitions[name] = describe()
        return {"$ref": f"#/$defs/{self._names[kind]}"}


def _listed(choices: Iterable[Any]) -> Schema:
    values = json.loads(encode(list(choices)))
    types = {_TYPES.get(type(value)) for value in values}
    return (
        {"type": types.pop(), "enum": values}
        if len(types) == 1 and all(types)
        else {"enum": values}
    )


def _annotate(schema: Schema, note: Any) -> None:
    package = type(note).__module__.partition(".")[0]
    if isinstance(note, str):
        schema["description"] = note
    elif note is Sensitive or isinstance(note, Sensitive):
        schema["x-sensitive"] = True
    elif isinstance(text := getattr(note, "documentation", None), str):
        schema["description"] = text
    elif package == "annotated_types":
        _constrain(schema, note)
    elif package == "pydantic" or hasattr(note, "__get_pydantic_core_schema__"):
        raise NeedsPydantic(type(note).__name__)


def _constrain(schema: Schema, note: Any) -> None:
    """The host enforces what the schema says, so a constraint that it cannot say needs pydantic."""
    kind, found = schema.get("type"), {}
    if kind in ("integer", "number"):
        found = {keyword: getattr(note, name, None) for name, keyword in _BOUNDS.items()}
    elif kind in _LENGTHS:
        found = {
            end + _LENGTHS[kind]: getattr(note, f"{end}_length", None) for end in ("min", "max")
        }
    if not (found := {key: it for key, it in found.items() if isinstance(it, int | float)}):
        raise NeedsPydantic(type(note).__name__)
    schema.update(found)
