"""Imports the skill's source, and finds what it offers: one handler, or several tools."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import skillhost_snapshot
from skillhost import Context
from skillhost._handler import bind, marked


@dataclass
class Loaded:
    _handle: Any
    warnings: list[str] = field(default_factory=list)
    """For `build` to show."""

    def run(self, tool: str, context: Context, arguments: dict[str, Any]) -> object:
        return self._handle(context, arguments)

    def description(self) -> str | None:
        """The tools as JSON, or `None` for a skill that is one `@skill` function."""
        return None


def load() -> Loaded:
    with skillhost_snapshot.watching_environment():
        import_module("handler")
    if len(marked) != 1:
        raise SystemExit(f"handler.py must mark one function with @skill, and marks {len(marked)}")
    return Loaded(bind(marked[0]))
