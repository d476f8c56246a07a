"""A typed client for skillhost.

    with Client.start(skills="skills") as host:
        print(host.call("calculator", {"expression": "6 * 7"}).result)

The modules `openai_agents`, `langgraph` and `pydantic_ai` give the skills to those frameworks.
"""

from ._client import AsyncMethods, Client
from ._errors import (
    ApprovalDenied,
    ApprovalRequired,
    CallError,
    RequestError,
    SkillhostError,
    StartError,
    Unreachable,
)
from ._tools import Pause
from ._types import Actor, Approval, ErrorKind, Format, Outcome, Rated, Route, Skill

__all__ = [
    "Actor",
    "Approval",
    "ApprovalDenied",
    "ApprovalRequired",
    "AsyncMethods",
    "CallError",
    "Client",
    "ErrorKind",
    "Format",
    "Outcome",
    "Pause",
    "Rated",
    "RequestError",
    "Route",
    "Skill",
    "SkillhostError",
    "StartError",
    "Unreachable",
]
