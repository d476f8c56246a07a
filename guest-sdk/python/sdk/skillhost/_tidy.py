"""Makes a generated schema easy to review, and true to what the host does with it."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from ._schema import Schema

_SUBSCHEMAS = ("items", "additionalProperties", "propertyNames", "not", "contains", "contentSchema")
_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_MAPS = ("properties", "patternProperties", "$defs")
_FIRST = ("type", "description")
_DEFINITIONS = "#/$defs/"
# The host checks formats, and `date-time` and `time` demand an offset, which Python does not.
_LENIENT = {"date-time": "iso-date-time", "time": "iso-time", "duration": "iso-duration"}
# A type that is used all over would grow the schema without bound if it were always spelled out.
_MOST_INLINED = 2_000


def tidy(schema: Schema) -> Schema:
    tidied: Schema = _mapped(_inlined(schema), _tidied)
    return tidied


def walk(schema: Any) -> Iterator[Schema]:
    """A schema, and every schema within it."""
    if isinstance(schema, dict):
        yield schema
        below = [schema.get(key) for key in _SUBSCHEMAS]
        below += [it for key in _LISTS for it in schema.get(key, ())]
        below += [it for key in _MAPS for it in schema.get(key, {}).values()]
        for part in below:
            yield from walk(part)


def _tidied(schema: Schema) -> Schema:
    # JSON has no infinity.
    schema = {k: v for k, v in schema.items() if not isinstance(v, float) or math.isfinite(v)}
    schema.pop("title", None)
    schema.pop("discriminator", None)
    if schema.get("required") == []:
        del schema["required"]
    # The host would fill in a `const`, and so confirm `confirm: Literal[True]` for the caller.
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if schema.get("format") == "password":
        schema["x-sensitive"] = True
    elif schema.get("format") in _LENIENT:
        schema["format"] = _LENIENT[schema["format"]]
    # A default that is secret does not belong in a file, and pydantic shows only stars for it.
    if any(it.get("x-sensitive") for it in walk(schema)) and schema.get("default") is not None:
        del schema["default"]
    return {key: schema[key] for key in _FIRST if key in schema} | schema


def _inlined(root: Schema) -> Schema:
    """Replaces each reference with what it names, unless that holds itself."""
    definitions = root.get("$defs", {})
    kept: Schema = {}
    room = _MOST_INLINED

    def expand(schema: Schema, within: tuple[str, ...]) -> Schema:
        def replace(part: Schema) -> Schema:
            nonlocal room
            name = part.get("$ref", "").removeprefix(_DEFINITIONS)
            if name not in definitions:
                return part
            room -= 1
            if name in within or room < 0:
                if name not in kept:
                    kept[name] = {}
                    kept[name] = expand(definitions[name], (name,))
                return part
            del part["$ref"]
            return expand(definitions[name], (*within, name)) | part

        expanded: Schema = _mapped(schema, replace)
        return expanded

    whole = expand({key: it for key, it in root.items() if key != "$defs"}, ())
    return whole | {"$defs": kept} if kept else whole


def _mapped(schema: Schema | bool, change: Callable[[Schema], Schema]) -> Any:
    """A copy, with `change` applied to each schema from the inside out."""
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for key, value in schema.items():
        if key in _SUBSCHEMAS:
            copy[key] = _mapped(value, change)
        elif key in _LISTS:
            copy[key] = [_mapped(it, change) for it in value]
        elif key in _MAPS:
            copy[key] = {name: _mapped(it, change) for name, it in value.items()}
    return change(copy)
