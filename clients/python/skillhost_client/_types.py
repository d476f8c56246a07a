"""What the server's replies hold. Each may gain keys."""

from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

Actor = Literal["human", "model", "agent", "application", "harness"]
Format = Literal["openai", "openai-responses", "anthropic", "gemini"]
ErrorKind = Literal[
    "approval_denied",
    "approval_required",
    "busy",
    "cancelled",
    "conflict",
    "crashed",
    "invalid_arguments",
    "invalid_handler",
    "invalid_output",
    "missing_dependency",
    "not_eligible",
    "not_implemented",
    "outcome_unknown",
    "permission_denied",
    "rate_limited",
    "resource_limit",
    "skill_error",
    "timeout",
    "unavailable",
    "unknown_skill",
]


@dataclass(frozen=True)
class Outcome:
    """A call that succeeded. With `content`, its result is a list of MCP content blocks."""

    result: Any
    content: bool
    verified: bool
    skill: str
    version: str
    call_id: str
    trace_id: str
    duration_ms: float


class Skill(TypedDict):
    name: str
    version: str
    set: NotRequired[str]
    description: str
    tags: list[str]
    kind: str
    disabled: bool
    needs_approval: bool
    nested_approval: bool


class Approval(TypedDict):
    """A call that waits for consent, with its sensitive arguments masked."""

    id: str
    skill: str
    set: NotRequired[str]
    version: str
    user: str | None
    arguments: Any
    requested_at: str
    expires_at: str
    obstacle: str | None


class Rated(TypedDict):
    calls: int
    counted: int


class Candidate(TypedDict):
    skill: str
    score: float


class Route(TypedDict):
    decision: Literal["select", "ask", "abstain"]
    skill: str | None
    score: float
    reason: str
    candidates: list[Candidate]
