"""What the adapters share: the list of tools, a key for each tool call, and consent."""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, NotRequired, TypedDict, TypeVar, Unpack, cast

from ._client import Client
from ._content import MEDIA, Content, content, text
from ._errors import ApprovalRequired, CallError, RequestError
from ._types import Actor, Format

Context = TypeVar("Context")


class ToolCall(TypedDict):
    tool: str
    arguments: str
    """As JSON text."""
    tool_call_id: str
    user: str | None
    conversation: str | None


class Pause(ToolCall):
    """A tool call that waits for a person. It is plain JSON, to be stored with the run."""

    approval_id: NotRequired[str]
    """The server's request. It is absent if the framework paused before the server was asked."""


class Options(TypedDict, total=False):
    only: Collection[str]
    """The skills to offer, by name. The default is all that the actor may call."""
    format: Format
    """The vendor whose rules the definitions must meet. The default is OpenAI."""
    actor: Actor
    secrets: Mapping[str, str]
    media: Collection[str]
    """The types of file that the model can take."""


@dataclass(frozen=True)
class Definition:
    name: str
    description: str
    parameters: dict[str, Any]
    needs_approval: bool
    nested_approval: bool


@dataclass(frozen=True)
class Reply:
    """What the model is told. It has `failed` also while it has a `pause`."""

    content: Content
    failed: bool = False
    pause: Pause | None = None
    call_id: str | None = None


class Tools(Generic[Context]):
    """`Context` is what the framework knows of a run."""

    def __init__(
        self,
        client: Client,
        user: str | Callable[[Context], str | None] | None,
        conversation: str | Callable[[Context], str | None] | None,
        **options: Unpack[Options],
    ) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self._client, self._options = client, options
        self._user, self._conversation = user, conversation
        self.definitions = _definitions(client, options)

    def tool_call(self, tool: str, arguments: str, tool_call_id: str, context: Context) -> ToolCall:
        user, conversation = (
            it(context) if callable(it) else it for it in (self._user, self._conversation)
        )
        return ToolCall(
            tool=tool,
            arguments=arguments,
            tool_call_id=tool_call_id,
            user=None if user is None else str(user),
            conversation=None if conversation is None else str(conversation),
        )

    def run(self, call: ToolCall, *, approved: bool = False) -> Reply:
        """`approved` is a yes that the framework got. It covers no call that the skill makes."""
        try:
            outcome = self._client.call(
                call["tool"],
                call["arguments"],
                user=call["user"],
                conversation=call["conversation"],
                idempotency_key=key(call),
                actor=self._options.get("actor"),
                secrets=self._options.get("secrets"),
            )
        except ApprovalRequired as error:
            pause = cast(Pause, {**call, "approval_id": error.approval_id})
            if approved and error.kind == "approval_required":
                self.approve(pause)
                return self.run(call)
            said = failure(error.kind, error.message, approval_id=error.approval_id)
            return Reply(said, True, pause, error.call_id)
        except CallError as error:
            return Reply(failure(error.kind, error.message), True, call_id=error.call_id)
        except RequestError as error:
            # No model can mend these.
            if error.kind in ("unauthorized", "forbidden"):
                raise
            return Reply(failure(error.kind, error.message), True)
        return Reply(content(outcome, self._options.get("media", MEDIA)), call_id=outcome.call_id)

    def approve(self, pause: Pause) -> None:
        _decide(pause, self._client.approve)

    def deny(self, pause: Pause, reason: str) -> str:
        """For a framework that will not run the tool again. Returns what to tell the model."""
        if _decide(pause, lambda approval_id: self._client.deny(approval_id, reason)):
            # A denial waits for the next try, and would otherwise meet the user's next request.
            told = self.run(pause).content
            if isinstance(told, str):
                return told
        denial = f"A person denied this call of `{pause['tool']}`"
        return failure("approval_denied", f"{denial}: {reason}" if reason else f"{denial}.")


def key(call: ToolCall) -> str:
    """The same for each try of a tool call, in any process.

    Some providers number their calls anew in each reply, so the id alone is not enough.
    """
    arguments = call["arguments"]
    with suppress(ValueError, RecursionError):
        arguments = json.dumps(json.loads(arguments), sort_keys=True)
    parts = [call["user"], call["conversation"], call["tool_call_id"], call["tool"], arguments]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _decide(pause: Pause, decision: Callable[[str], object]) -> bool:
    """False if no request is pending: it has expired, or was answered at another door."""
    if "approval_id" not in pause:
        return False
    try:
        decision(pause["approval_id"])
    except RequestError as error:
        if error.kind != "not_found":
            raise
        return False
    return True


def _definitions(client: Client, options: Options) -> dict[str, Definition]:
    actor, only = options.get("actor"), options.get("only")
    skills = {skill["name"]: skill for skill in client.skills(actor=actor)}
    entries = client.tools(options.get("format", "openai"), actor=actor)
    tools = [it for entry in entries for it in _unwrapped(entry)]
    found = {}
    for tool in tools:
        if skill := skills.get(name := tool["name"]):
            schema = (
                tool.get("parameters") or tool.get("input_schema") or tool["parametersJsonSchema"]
            )
            marks = skill["needs_approval"], skill["nested_approval"]
            found[name] = Definition(name, tool["description"], schema, *marks)
    if only is None:
        return found
    names = [only] if isinstance(only, str) else only
    if missing := [name for name in names if name not in found]:
        raise ValueError(f"the server offers no tool named {', '.join(missing)}")
    return {name: found[name] for name in names}


def _unwrapped(entry: dict[str, Any]) -> Any:
    return entry.get("functionDeclarations") or [entry.get("function", entry)]


def failure(kind: str, reason: str, **more: str) -> str:
    return text({"error": kind, "reason": reason, **more})
