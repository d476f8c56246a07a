"""Skills as tools of LangGraph, and of LangChain's agents."""

import uuid
from collections.abc import Callable, Mapping
from typing import Any, Unpack

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, ToolException
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, Interrupt, interrupt
from pydantic import InstanceOf

from . import _json
from ._client import Client, in_thread
from ._content import File
from ._tools import Options, Tools, failure

__all__ = ["Skills"]

_RUNTIME = "skillhost_runtime"
_STOP_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
# Unlike the server, this lists the early ones: LangChain passes on any provider's own words.
_EARLY_STOPS = (
    "length",
    "max_tokens",
    "context_window",
    "incomplete",
    "content_filter",
    "refusal",
    "safety",
    "error",
)


def _thread_id(config: RunnableConfig) -> str | None:
    return config.get("configurable", {}).get("thread_id")


class Skills:
    """Give `tools` to `create_agent` or a `ToolNode`. A pause needs a checkpointer.

    `user` and `conversation` may be functions of a run's config. The value of each interrupt is a
    `Pause`.
    """

    def __init__(
        self,
        client: Client,
        *,
        user: str | Callable[[RunnableConfig], str | None] | None = None,
        conversation: str | Callable[[RunnableConfig], str | None] = _thread_id,
        **options: Unpack[Options],
    ) -> None:
        self._client = client
        self._tools = Tools(client, user, conversation, **options)
        self.tools: list[BaseTool] = [
            _Skill(
                name=it.name, description=it.description, args_schema=it.parameters, of=self._tools
            )
            for it in self._tools.definitions.values()
        ]

    def approve(self, pause: Interrupt) -> Command[Any]:
        """Returns the input that resumes the graph."""
        self._tools.approve(pause.value)
        return Command(resume={pause.id: "approved"})

    def deny(self, pause: Interrupt, reason: str = "") -> Command[Any]:
        """Returns the input that resumes the graph.

        Raises `RequestError` if the request is not pending, since someone may have approved it.
        """
        self._client.deny(pause.value["approval_id"], reason)
        return Command(resume={pause.id: "denied"})

    async def aapprove(self, pause: Interrupt) -> Command[Any]:
        return await in_thread(self.approve)(pause)

    async def adeny(self, pause: Interrupt, reason: str = "") -> Command[Any]:
        return await in_thread(self.deny)(pause, reason)


class _Skill(BaseTool):
    of: InstanceOf[Tools[RunnableConfig]]

    def __init__(self, **fields: Any) -> None:
        super().__init__(handle_tool_error=True, response_format="content_and_artifact", **fields)

    @staticmethod
    def func(skillhost_runtime: ToolRuntime) -> None:
        """A `ToolNode` reads this signature, and adds what it names to the arguments."""

    @property
    def _injected_args_keys(self) -> frozenset[str]:
        return frozenset({_RUNTIME})

    # Spread as keywords, a skill's `config` or `self` would clash with LangChain's own.
    def _to_args_and_kwargs(
        self, tool_input: str | dict[str, Any], tool_call_id: str | None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        if isinstance(tool_input, dict):
            if isinstance(runtime := tool_input.get(_RUNTIME), ToolRuntime):
                _require_finished(runtime.state, tool_call_id)
            tool_input = _json.dumps({key: it for key, it in tool_input.items() if key != _RUNTIME})
        return (tool_input, tool_call_id or uuid.uuid4().hex), {}

    def _run(self, arguments: str, tool_call_id: str) -> tuple[Any, dict[str, str | None]]:
        call = self.of.tool_call(self.name, arguments, tool_call_id, ensure_config())
        # The resume value is no consent: LangGraph hands those out by position, so in a node with
        # several calls it could reach another. The server knows what was decided.
        while (reply := self.of.run(call)).pause:
            interrupt(reply.pause)
        if reply.failed:
            raise ToolException(reply.content)
        content = reply.content
        blocks = content if isinstance(content, str) else [_block(part) for part in content]
        return blocks, {"call_id": reply.call_id}


def _require_finished(state: Any, tool_call_id: str | None) -> None:
    """LangChain closes the JSON of a streamed call that was cut off, so 1250 can become 12."""
    if isinstance(state, Mapping):
        state = state.get("messages", [])
    messages = state if isinstance(state, list) else getattr(state, "messages", [])
    replies = (it for it in reversed(messages) if isinstance(it, AIMessage))
    own = (it for it in replies if any(call["id"] == tool_call_id for call in it.tool_calls))
    metadata = next((it.response_metadata for it in own), {})
    for key in _STOP_KEYS:
        reason = str(metadata.get(key, ""))
        if any(word in reason.lower() for word in _EARLY_STOPS):
            message = (
                f"This call did not run, because it may be cut short: `{key}` is `{reason}`. "
                "If it is still needed, make it again in a shorter reply."
            )
            raise ToolException(failure("invalid_arguments", message))


def _block(part: str | File) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    data = {"base64": part.base64, "mime_type": part.media_type}
    if part.is_image:
        return {"type": "image", **data}
    return {"type": "file", **data, "extras": {"filename": part.name}}
