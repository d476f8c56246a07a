"""Reading annotations."""

import dataclasses
import inspect
import typing
from collections.abc import Mapping, MutableMapping, MutableSequence, MutableSet, Sequence, Set
from functools import cache
from types import UnionType
from typing import Annotated, Any, NotRequired, Required, Union, get_args, get_origin

UNIONS = (Union, UnionType)
LISTS = (
    list,
    Sequence,
    MutableSequence,
    get_origin(typing.Iterable),
    get_origin(typing.Collection),
)
SETS = (set, frozenset, Set, MutableSet)
MAPS = (dict, Mapping, MutableMapping)
ABSENT: Any = inspect.Parameter.empty


class Sensitive:
    """`Annotated[str, Sensitive]` is masked in the journal and in logs."""

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {**handler(schema), "x-sensitive": True}


@dataclasses.dataclass(frozen=True)
class Member:
    """A function's parameter, or a field of a dataclass or a TypedDict."""

    name: str
    kind: Any
    required: bool
    default: Any = ABSENT


def unwrap(kind: Any) -> tuple[Any, list[Any]]:
    """The type behind any aliases and qualifiers, and what `Annotated` says of it."""
    notes: list[Any] = []
    while True:
        origin = get_origin(kind)
        if origin is Annotated:
            kind, *more = get_args(kind)
            notes = more + notes
        elif origin in (Required, NotRequired) or getattr(origin, "_name", None) == "ReadOnly":
            (kind,) = get_args(kind)
        elif isinstance(kind, typing.NewType):
            kind = kind.__supertype__
        elif isinstance(kind, dataclasses.InitVar):
            kind = kind.type
        elif type(kind).__name__ == "TypeAliasType":
            kind = kind.__value__
        else:
            return (type(None) if kind is None else kind), notes


def classes(kind: Any) -> list[type]:
    """The classes that a value of this type may be an instance of."""
    kind, _ = unwrap(kind)
    origin = get_origin(kind) or kind
    if origin in UNIONS:
        return [found for choice in get_args(kind) for found in classes(choice)]
    return [origin] if isinstance(origin, type) else []


def is_typeddict(kind: Any) -> bool:
    # `typing.is_typeddict` does not know those of typing_extensions.
    return isinstance(kind, type) and hasattr(kind, "__required_keys__")


def is_record(kind: Any) -> bool:
    return is_typeddict(kind) or isinstance(kind, type) and dataclasses.is_dataclass(kind)


def is_model(kind: Any) -> bool:
    return isinstance(kind, type) and hasattr(kind, "__pydantic_validator__")


@cache
def members(record: Any, writing: bool = False) -> list[Member]:
    """The fields that a record is made from or, when `writing`, those that it shows."""
    hints = typing.get_type_hints(record, include_extras=True)
    if is_typeddict(record):
        return [
            Member(name, kind, _is_required(record, name, kind)) for name, kind in hints.items()
        ]
    if writing:
        return [Member(it.name, hints[it.name], True) for it in dataclasses.fields(record)]
    found = []
    for name, parameter in inspect.signature(record).parameters.items():
        if field := record.__dataclass_fields__.get(name):
            default = ABSENT if field.default is dataclasses.MISSING else field.default
            found.append(Member(name, hints[name], parameter.default is ABSENT, default))
    return found


def _is_required(record: Any, name: str, kind: Any) -> bool:
    # With postponed annotations, `__required_keys__` overlooks the qualifiers.
    while get_origin(kind) is Annotated:
        kind = get_args(kind)[0]
    qualifier = get_origin(kind)
    return (
        qualifier is Required or qualifier is not NotRequired and name in record.__required_keys__
    )
