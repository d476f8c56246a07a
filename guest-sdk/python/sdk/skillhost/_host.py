"""The seam between the typed API and whatever stands behind it: the real host, or a fake."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from ._http import Request, Response

Level = Literal["debug", "info", "warn", "error"]
Scope = Literal["skill", "user"]


@dataclass(frozen=True)
class Identity:
    call_id: str
    trace_id: str
    actor: str
    user: str | None
    conversation: str | None


@dataclass(frozen=True)
class SkillRequest:
    name: str
    arguments: str
    reason: str | None
    expected_schema: str | None
    max_depth: int | None
    idempotency_key: str | None


class Host(Protocol):
    """Mirrors the imports of the `skill` world. A refusal is raised as `HostError`."""

    def log(self, level: Level, message: str) -> None: ...
    def progress(self, done: float, total: float | None, message: str | None) -> None: ...
    def send(self, request: Request) -> Response: ...
    def get(self, scope: Scope, key: str) -> str | None: ...
    def set(self, scope: Scope, key: str, value: str) -> None: ...
    def delete(self, scope: Scope, key: str) -> None: ...
    def swap(self, scope: Scope, key: str, old: str | None, new: str) -> bool: ...
    def keys(self, scope: Scope, prefix: str, after: str | None) -> list[str]: ...
    def call(self, request: SkillRequest) -> str: ...
