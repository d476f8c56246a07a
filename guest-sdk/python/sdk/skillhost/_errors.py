"""What the host can refuse, and how a handler can fail."""

from collections.abc import Iterable
from typing import Any


class SkillError(Exception):
    """A message for the user. The caller sees `skill_error`; any other exception is `crashed`."""


class HostError(Exception):
    """An HTTP request, a state operation or a call to another skill did not succeed.

    `kind` is such as `permission_denied` or `timeout`. Another skill's `skill_error` that is
    left uncaught reaches the user as this skill's own.
    """

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(f"{kind}: {message}")
        self.kind = kind
        self.message = message


def invalid_arguments(faults: Iterable[str]) -> SkillError:
    return SkillError(f"The arguments are not valid. {'; '.join(faults)}")


def from_validation(error: Any) -> SkillError:
    """pydantic's own message quotes the values, which may be sensitive."""
    faults = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors())
    return invalid_arguments(f"{path}: {message}" if path else message for path, message in faults)
