"""Imports the skill's source, and finds what it offers: one handler, or several tools."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from logging import Handler, Logger
from pathlib import Path
from typing import Any

import skillhost_discovery
import skillhost_modules
import skillhost_review
import standins
from skillhost import Context
from skillhost._handler import bind
from skillhost._registry import Unfit, registry
from skillhost._tidy import walk
from skillhost._tool import Tool, finished
from skillhost_environment import Environment, import_watched


@dataclass
class Loaded:
    _handle: Callable[[str, Context, Any], object]
    _description: str | None = None
    warnings: list[str] = field(default_factory=list)
    """For `build` to show."""

    def run(self, tool: str, context: Context, arguments: dict[str, Any]) -> object:
        context.tool = tool
        return finished(self._handle(tool, context, arguments))

    def description(self) -> str | None:
        """The tools as JSON, or `None` for a skill that is one `@skill` function."""
        return self._description


def load() -> Loaded:
    spec = find_spec("handler")
    if spec is None or spec.origin is None:
        raise SystemExit("there is no handler.py")
    registry.root = f"{Path(spec.origin).parent}/"
    # `argparse` needs a program's name.
    sys.argv = sys.argv or [spec.origin]
    standins.install()
    log_handlers = skillhost_modules.log_handlers()
    try:
        tools, environment = import_watched(skillhost_discovery.tools)
        # Or each call would import it.
        is_async = any(b"async def" in it for it in skillhost_modules.sources().values())
        if is_async or standins.serves_mcp():
            import_module("asyncio")
        if registry.handlers:
            return _one_handler(tools, environment)
        return _toolset(tools, environment, skillhost_modules.log_handlers() - log_handlers)
    except Unfit as error:
        raise SystemExit(str(error)) from None


def _one_handler(tools: dict[str, Tool], environment: Environment) -> Loaded:
    if len(registry.handlers) != 1:
        count = len(registry.handlers)
        raise Unfit(f"handler.py must mark one function with @skill, and marks {count}")
    if tools:
        raise Unfit("a skill has one @skill function or has tools, and this one has both")
    handle = bind(registry.handlers[0])
    warnings = [
        f"{place}: {name} is read at import, which happens at build time, with no environment; "
        "read it inside run()"
        for place, name in environment.own_reads
    ]
    return Loaded(lambda _, context, arguments: handle(context, arguments), None, warnings)


def _toolset(
    tools: dict[str, Tool], environment: Environment, log_handlers: set[tuple[Logger, Handler]]
) -> Loaded:
    review = skillhost_review.Review(skillhost_modules.sources())
    described = skillhost_discovery.describe(tools)
    for tool in described.values():
        _drop_unsafe_defaults(tool["parameters"], review, environment)
    warnings = [*registry.warnings, *_left_out(), *review.warnings(), *environment.warnings()]

    def handle(name: str, context: Context, arguments: dict[str, Any]) -> object:
        current = tools
        environment.note_frozen(context)
        if environment.has_changed():
            # The first run's handlers would write each line twice.
            for logger, handler in log_handlers:
                logger.removeHandler(handler)
            with environment.naming_unset():
                current = skillhost_discovery.tools()
        if name not in current:
            raise LookupError(f"the code makes no tool named {name}")
        return current[name].call(context, arguments)

    return Loaded(handle, json.dumps(described, allow_nan=False), warnings)


def _drop_unsafe_defaults(
    parameters: dict[str, Any], review: skillhost_review.Review, environment: Environment
) -> None:
    """The host fills in a schema's defaults. These must be left for Python to fill in."""
    computed = review.computed_defaults() if environment.is_read() else set()
    for schema in walk(parameters):
        for name, member in schema.get("properties", {}).items():
            if isinstance(member, dict) and "default" in member:
                # To a model that tracks which fields were set, a filled one would count as set.
                tracked = member["default"] is None or review.tracks_unset_fields
                if name in computed or schema is not parameters and tracked:
                    del member["default"]


def _left_out() -> list[str]:
    warnings = [f"{place}: {what} are not served" for what, place in registry.unserved.items()]
    by_place: dict[str, list[str]] = {}
    for name, place in registry.unsupported.items():
        by_place.setdefault(place, []).append(name)
    return warnings + [
        f"{place}: not supported, so a tool that uses it fails: {', '.join(names)}"
        for place, names in by_place.items()
    ]
