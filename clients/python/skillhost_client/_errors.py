from typing import Any

from ._types import ErrorKind


class SkillhostError(Exception):
    """The base of all that this package raises."""


class StartError(SkillhostError):
    """The child process could not be started."""


class Unreachable(SkillhostError, ConnectionError):
    """No answer came. A call may have run: repeat it with the same idempotency key."""


class _Refusal(SkillhostError):
    message: str
    retry_after: float | None
    """In seconds, if the server said when to try again."""

    # These are the exception's `args`, so it survives pickling.
    def __init__(self, reply: dict[str, Any], retry_after: float | None = None) -> None:
        super().__init__(reply, retry_after)
        self.reply = reply
        self.message = reply["error"]["message"]
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.reply['error']['kind']}: {self.message}"


class RequestError(_Refusal):
    """A request that became no call, such as `unauthorized`, `forbidden` or `not_found`."""

    @property
    def kind(self) -> str:
        return str(self.reply["error"]["kind"])


class CallError(_Refusal):
    """A call that was refused or failed. Its message is fit for a model."""

    def __init__(self, reply: dict[str, Any], retry_after: float | None = None) -> None:
        super().__init__(reply, retry_after)
        self.kind: ErrorKind = reply["error"]["kind"]
        self.call_id: str = reply["call_id"]
        self.trace_id: str = reply["trace_id"]


class ApprovalRequired(CallError):
    """Approve `approval_id`, and make the same call again.

    If the approval is for a call that the skill made, `kind` is that of the skill's own failure.
    """

    @property
    def approval_id(self) -> str:
        return str(self.reply["error"]["approval_id"])


class ApprovalDenied(CallError):
    """A person refused to consent. The message has their reason."""


def from_reply(reply: dict[str, Any], retry_after: float | None) -> SkillhostError:
    if "call_id" not in reply:
        return RequestError(reply, retry_after)
    if "approval_id" in reply["error"]:
        return ApprovalRequired(reply)
    if reply["error"]["kind"] == "approval_denied":
        return ApprovalDenied(reply)
    return CallError(reply, retry_after)
