"""What a skill's source leaves behind as it is imported."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._tool import Tool


class Unfit(TypeError):
    """The source cannot be served as it is. The message says where, and what to do."""


@dataclass
class Registry:
    root: str = ""
    """The folder of the skill's own source, with a final slash."""
    importing: bool = False
    handlers: list[Callable[..., Any]] = field(default_factory=list)
    """The functions that are marked `@skill`."""
    suppliers: list[Callable[[], Iterable[Tool]]] = field(default_factory=list)
    """These are asked once the import is over, since a server can still change its tools."""
    modules: list[ModuleType] = field(default_factory=list)
    """Those named by `tools_from`."""
    packages: set[str] = field(default_factory=set)
    """The packages that those are part of."""
    warnings: list[str] = field(default_factory=list)
    unsupported: dict[str, str] = field(default_factory=dict)
    """The names that were taken from a framework and do nothing, each with its first place."""
    unserved: dict[str, str] = field(default_factory=dict)
    """What a server offers apart from tools, such as `prompts`, each with its first place."""

    def clear(self) -> None:
        for items in (self.handlers, self.suppliers, self.modules, self.warnings):
            items.clear()
        self.unsupported.clear()
        self.unserved.clear()

    def owns(self, file: str | None) -> bool:
        return file is not None and file.startswith(self.root) and "/skillhost-sdk/" not in file

    def place(self, file: str, line: int) -> str:
        return f"{file.removeprefix(self.root)}:{line}"

    def here(self) -> str:
        """The line of the skill's own source that is running."""
        frame: FrameType | None = sys._getframe(1)
        while frame and not self.owns(frame.f_code.co_filename):
            frame = frame.f_back
        return self.place(frame.f_code.co_filename, frame.f_lineno) if frame else "handler.py"

    def warn(self, message: str, place: str | None = None) -> None:
        self.warnings.append(f"{place or self.here()}: {message}")


registry = Registry()
