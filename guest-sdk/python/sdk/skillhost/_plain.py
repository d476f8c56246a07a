"""A tool's arguments and result, for the types of the standard library."""

from collections.abc import Sequence
from typing import Any

from . import _schema
from ._convert import Converters
from ._errors import invalid_arguments
from ._schema import Schema
from ._types import Member


class Arguments:
    def __init__(self, fields: Sequence[Member]) -> None:
        self._schema = _schema.of_members(fields)
        converters = Converters(exact=True)
        self._converters = {member.name: converters.of(member.kind) for member in fields}

    def schema(self) -> Schema:
        return self._schema

    def read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        values = {}
        for name, convert in self._converters.items():
            if name in arguments:
                try:
                    values[name] = convert(arguments[name])
                except (ValueError, ArithmeticError) as error:
                    reason = error if isinstance(error, ValueError) else "it is not a number"
                    raise invalid_arguments([f"{name}: {reason}"]) from None
        return values


class Result:
    def __init__(self, kind: Any) -> None:
        self._schema = _schema.of_result(kind)

    def schema(self) -> Schema:
        return self._schema

    def write(self, value: object) -> object:
        return value
