"""A handler's view of its call."""

import json
from collections.abc import Mapping
from typing import Any

from ._host import Host, Identity, SkillRequest
from ._http import Http
from ._state import State
from ._values import encode


class Context:
    """Who is calling, and all that the host lends a handler."""

    def __init__(self, host: Host, identity: Identity) -> None:
        self._host = host
        self.call_id = identity.call_id
        self.trace_id = identity.trace_id
        self.actor = identity.actor
        self.user = identity.user
        self.conversation = identity.conversation
        self.tool = ""
        """The name that was called: a tool of the set, or else the skill."""
        self.log = Log(host)
        self.http = Http(host)
        self.state = State(host, "skill")
        """Storage that all callers and versions of this skill share."""
        self.user_state = State(host, "user")
        """Storage for this skill and the calling user."""

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Tell a waiting caller how far the work has come."""
        self._host.progress(float(done), None if total is None else float(total), message)

    def call(
        self,
        name: str,
        arguments: object = None,
        *,
        reason: str | None = None,
        expected_schema: Mapping[str, Any] | None = None,
        max_depth: int | None = None,
        idempotency_key: str | None = None,
    ) -> Any:
        """Call a skill in `permissions.skills`, and return its result."""
        request = SkillRequest(
            name=name,
            arguments=encode({} if arguments is None else arguments),
            reason=reason,
            expected_schema=None if expected_schema is None else encode(expected_schema),
            max_depth=max_depth,
            idempotency_key=idempotency_key,
        )
        return json.loads(self._host.call(request))


class Log:
    """Adds lines to the call's record. So do `print` and the `logging` module."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def debug(self, message: object) -> None:
        self._host.log("debug", str(message))

    def info(self, message: object) -> None:
        self._host.log("info", str(message))

    def warning(self, message: object) -> None:
        self._host.log("warn", str(message))

    def error(self, message: object) -> None:
        self._host.log("error", str(message))
