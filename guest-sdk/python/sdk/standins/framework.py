"""What the tools of every framework have in common."""

from collections.abc import Mapping, Sequence
from typing import Any

from skillhost import _pydantic
from skillhost._registry import registry
from skillhost._schema import Schema
from skillhost._tool import Arguments, Result, Tool
from skillhost._types import Member

_POLICY = "set `invocation.approval` or `invocation.actors` for it in the manifest"
# Options that would hold a call back. Whoever relies on one must hear that it does not.
_GUARDS = {
    "auth": _POLICY,
    "needs_approval": "set `invocation: {approval: required}` for it in the manifest",
    "tool_input_guardrails": "check the arguments in the tool",
    "tool_output_guardrails": "check the result in the tool",
    "timeout": "set `limits.timeout` for it in the manifest",
}


class FrameworkTool(Tool):
    """All of them validate with pydantic, so their stand-ins do."""

    by_alias = True

    def make_arguments(self, fields: Sequence[Member]) -> Arguments:
        return _pydantic.Arguments(fields)

    def make_result(self, kind: Any) -> Result:
        return _pydantic.Result(kind, by_alias=self.by_alias)

    def pass_over(self, options: Mapping[str, object]) -> None:
        for option, remedy in _GUARDS.items():
            if options.get(option):
                registry.warn(f"{self.name}: `{option}` is not applied; {remedy}", self.place)


class Written:
    """Arguments whose schema was written by hand. The host has checked them against it."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema

    def schema(self) -> Schema:
        return {"type": "object", **self._schema}

    def read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments


def not_served(what: str) -> Any:
    """A decorator that leaves its function alone."""
    if registry.importing:
        registry.unserved.setdefault(what, registry.here())
    return lambda function: function
