"""A tool's arguments and result, through pydantic. Only skills that use it import this."""

import inspect
import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any, cast

from pydantic import Field, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from ._errors import from_validation
from ._schema import Schema
from ._types import ABSENT, Member, unwrap


class _Quiet(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}


class Arguments:
    def __init__(self, fields: Sequence[Member]) -> None:
        def collect(**values: Any) -> dict[str, Any]:
            return values

        # As a function's, the parameters may have any name. A model's fields may not.
        collect.__annotations__ = {member.name: _described(member) for member in fields}
        parameters = [
            inspect.Parameter(it.name, inspect.Parameter.KEYWORD_ONLY, default=it.default).replace(
                annotation=collect.__annotations__[it.name]
            )
            for it in fields
        ]
        vars(collect)["__signature__"] = inspect.Signature(parameters)
        self._adapter: TypeAdapter[Any] = TypeAdapter(cast(Any, collect))
        self._names = set(self.schema()["properties"])

    def schema(self) -> Schema:
        schema = self._adapter.json_schema(schema_generator=_Quiet)
        schema.pop("additionalProperties", None)
        return schema

    def read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        known = {name: value for name, value in arguments.items() if name in self._names}
        values: dict[str, Any] = _validated(self._adapter.validate_python, known)
        return values


class ModelArguments:
    """Arguments that a model describes, and that a function takes field by field."""

    def __init__(self, model: Any) -> None:
        self._adapter: TypeAdapter[Any] = TypeAdapter(model)

    def schema(self) -> Schema:
        schema = self._adapter.json_schema(schema_generator=_Quiet)
        schema.pop("description", None)
        return schema

    def read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return dict(_validated(self._adapter.validate_python, arguments))


class Result:
    def __init__(self, kind: Any, *, by_alias: bool = True) -> None:
        self._by_alias = by_alias
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(Any if kind is ABSENT else kind)
        except PydanticUserError:
            self._adapter = TypeAdapter(Any)

    def schema(self) -> Schema:
        try:
            return self._adapter.json_schema(
                mode="serialization", by_alias=self._by_alias, schema_generator=_Quiet
            )
        except PydanticUserError:
            return {}

    def write(self, value: object) -> object:
        # A value that is not what was promised is written as it is, for the host to judge.
        text = self._adapter.dump_json(value, by_alias=self._by_alias, warnings=False, fallback=str)
        return json.loads(text)


def _described(member: Member) -> Any:
    """pydantic passes over the text in `Annotated[str, "A city."]`."""
    if member.kind is ABSENT:
        return Any
    _, notes = unwrap(member.kind)
    fields = [it for it in (*notes, member.default) if isinstance(it, FieldInfo)]
    texts = [it for it in notes if isinstance(it, str)]
    if texts and not any(field.description for field in fields):
        return Annotated[member.kind, Field(description=texts[-1])]
    return member.kind


def _validated(validate: Callable[[Any], Any], arguments: dict[str, Any]) -> Any:
    try:
        return validate(arguments)
    except ValidationError as error:
        raise from_validation(error) from None
