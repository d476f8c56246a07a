"""From JSON to the types in a signature, without pydantic."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, Literal, get_args, get_origin
from uuid import UUID

from ._types import LISTS, MAPS, SETS, UNIONS, is_model, is_record, is_typeddict, members, unwrap


@dataclass
class Converter:
    """Builds one type from JSON that the host has already checked against the manifest."""

    build: Callable[[Any], Any] = lambda value: value
    fits: Callable[[Any], bool] = lambda _: True
    """Whether a value seems meant for this type. A union chooses by it."""

    def __call__(self, value: Any) -> Any:
        return None if value is None else self.build(value)


class Converters:
    """With `exact`, a whole number becomes a `float`, and a key its type, where so annotated."""

    def __init__(self, *, exact: bool) -> None:
        self._exact = exact
        self._known: dict[int, tuple[Any, Converter]] = {}

    def of(self, kind: Any) -> Converter:
        if id(kind) not in self._known:
            # It is filled in afterwards, so that a type can hold itself.
            converter = Converter()
            self._known[id(kind)] = kind, converter
            made = self._make(unwrap(kind)[0])
            converter.build, converter.fits = made.build, made.fits
        return self._known[id(kind)][1]

    def _make(self, kind: Any) -> Converter:
        origin, inner = get_origin(kind) or kind, get_args(kind)
        if origin in UNIONS:
            return self._union(inner)
        if origin is Literal:
            return _one_of(inner)
        if origin is tuple and inner and inner[-1] is not ...:
            return _row([self.of(item) for item in inner])
        if origin in (*LISTS, *SETS, tuple):
            whole = origin if origin in (tuple, frozenset) else set if origin in SETS else list
            return _many(whole, self.of(inner[0] if inner else Any))
        if origin in MAPS:
            return self._map(*(inner or (Any, Any)))
        if is_model(kind):
            return _parsed(object, kind.__pydantic_validator__.validate_python)
        if is_record(origin):
            return self._record(origin)
        return self._scalar(kind) if isinstance(kind, type) else Converter()

    def _scalar(self, kind: type) -> Converter:
        if issubclass(kind, Enum):
            return _parsed(object, kind)
        if issubclass(kind, date | time):
            return _parsed(str, kind.fromisoformat)
        if issubclass(kind, Decimal | UUID | PurePath):
            return _parsed(str | int | float, lambda value: kind(str(value)))
        if kind is int:
            # JSON Schema counts 2.0 as an integer, and `range` does not.
            return Converter(lambda value: int(value) if _is_whole(value) else value, _is_whole)
        if kind is float:
            return Converter(
                lambda value: float(value) if self._exact and type(value) is int else value,
                lambda value: type(value) in (int, float),
            )
        if kind in (str, bool, type(None)):
            return Converter(fits=lambda value: type(value) is kind)
        return Converter()

    def _union(self, kinds: tuple[Any, ...]) -> Converter:
        choices = [self.of(kind) for kind in kinds]
        given = [self.of(kind) for kind in kinds if kind is not type(None)]
        as_sent = [unwrap(kind)[0] for kind in kinds]
        records = [(self.of(kind), _names(unwrap(kind)[0])) for kind in kinds]

        def build(value: Any) -> Any:
            if len(given) == 1:
                return given[0](value)
            if not isinstance(value, dict | list) and type(value) in as_sent:
                return value
            keys = value.keys() if isinstance(value, dict) else set()
            # Of several records that fit, the first that leaves the fewest keys unread.
            ranked = sorted(records, key=lambda it: 0 if it[1] is None else len(keys - it[1]))
            return next((choice(value) for choice, _ in ranked if choice.fits(value)), value)

        return Converter(build, lambda value: any(choice.fits(value) for choice in choices))

    def _map(self, key_kind: Any, item_kind: Any) -> Converter:
        key, item = self.of(key_kind), self.of(item_kind)
        numbered = unwrap(key_kind)[0] in (int, float)

        def name(text: str) -> Any:
            return key(json.loads(text) if numbered else text) if self._exact else text

        return Converter(
            lambda value: {name(text): item(it) for text, it in value.items()},
            lambda value: isinstance(value, dict) and all(map(item.fits, value.values())),
        )

    def _record(self, kind: Any) -> Converter:
        try:
            found = members(kind)
        except NameError:
            # It names a type that only a type checker imports, which matters only if it is sent.
            return Converter(lambda _: members(kind))
        fields = {member.name: self.of(member.kind) for member in found}
        required = {member.name for member in found if member.required}

        def build(value: Any) -> Any:
            known = {name: fields[name](it) for name, it in value.items() if name in fields}
            return value | known if is_typeddict(kind) else kind(**known)

        def fits(value: Any) -> bool:
            if not isinstance(value, dict) or not required <= value.keys():
                return False
            return all(fields[name].fits(it) for name, it in value.items() if name in fields)

        return Converter(build, fits)


def _names(kind: Any) -> set[str] | None:
    if is_record(kind) and not is_typeddict(kind):
        return set(kind.__dataclass_fields__)
    if is_typeddict(kind):
        return set(kind.__required_keys__ | kind.__optional_keys__)
    return set(kind.model_fields) if is_model(kind) else None


def _is_whole(value: object) -> bool:
    return type(value) is int or isinstance(value, float) and value.is_integer()


def _parsed(sent_as: Any, parse: Callable[[Any], Any]) -> Converter:
    def fits(value: Any) -> bool:
        try:
            return isinstance(value, sent_as) and parse(value) is not None
        except (ValueError, ArithmeticError):
            return False

    return Converter(parse, fits)


def _one_of(choices: tuple[Any, ...]) -> Converter:
    by_value = [(it.value if isinstance(it, Enum) else it, it) for it in choices]
    return Converter(
        lambda value: next(
            (it for sent, it in by_value if sent == value and sent is not it), value
        ),
        lambda value: any(sent == value for sent, _ in by_value),
    )


def _many(whole: Any, item: Converter) -> Converter:
    return Converter(
        lambda value: whole(map(item, value)) if isinstance(value, list) else value,
        lambda value: isinstance(value, list) and all(map(item.fits, value)),
    )


def _row(items: list[Converter]) -> Converter:
    return Converter(
        lambda value: tuple(item(it) for item, it in zip(items, value, strict=True)),
        lambda value: (
            isinstance(value, list)
            and len(value) == len(items)
            and all(item.fits(it) for item, it in zip(items, value, strict=True))
        ),
    )
