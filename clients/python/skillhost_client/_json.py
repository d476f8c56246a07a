"""JSON that rounds no number. The server decides whether it can keep one."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any


def loads(text: str | bytes | bytearray) -> Any:
    """As `json.loads`, but a number that a float would change is a `Decimal`."""
    return json.loads(text, parse_float=_number)


def _number(text: str) -> float | Decimal:
    near, exact = float(text), Decimal(text)
    return near if Decimal(repr(near)) == exact else exact


def dumps(value: Any) -> str:
    """As `json.dumps`, but a `Decimal` is written as the number that it is."""
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_key(key)}:{dumps(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(dumps, value)) + "]"
    return json.dumps(value)


def _key(key: Any) -> str:
    return json.dumps(key if isinstance(key, str) else dumps(key))
