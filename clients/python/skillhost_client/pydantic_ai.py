"""Skills as a toolset of Pydantic AI."""

import base64
from collections.abc import Callable
from typing import Any, Unpack, cast

from pydantic import TypeAdapter
from pydantic_ai import (
    AbstractToolset,
    ApprovalRequired,
    BinaryContent,
    DeferredToolRequests,
    DeferredToolResults,
    RunContext,
    ToolDefinition,
    ToolDenied,
    ToolFailed,
    ToolReturn,
    ToolsetTool,
)

from . import _json
from ._client import Client, in_thread
from ._content import File
from ._tools import Options, Pause, Tools

__all__ = ["Skills"]

_OBJECT = TypeAdapter(dict[str, Any])


class Skills(AbstractToolset[Any]):
    """Give it to an `Agent` that has `DeferredToolRequests` among its output types.

    `user` and `conversation` may be functions of a run's context.
    """

    def __init__(
        self,
        client: Client,
        *,
        user: str | Callable[[RunContext[Any]], str | None] | None = None,
        conversation: str | Callable[[RunContext[Any]], str | None] = lambda it: it.conversation_id,
        id: str = "skillhost",
        **options: Unpack[Options],
    ) -> None:
        self._id = id
        self._tools = Tools(client, user, conversation, **options)

    def pauses(self, requests: DeferredToolRequests) -> list[Pause]:
        """Those of the requests that are for skills."""
        metadata = (requests.metadata.get(it.tool_call_id, {}) for it in requests.approvals)
        return [cast(Pause, it[self._id]) for it in metadata if self._id in it]

    async def approve(self, results: DeferredToolResults, pause: Pause) -> None:
        await in_thread(self._tools.approve)(pause)
        results.approvals[pause["tool_call_id"]] = True

    async def deny(self, results: DeferredToolResults, pause: Pause, reason: str = "") -> None:
        message = await in_thread(self._tools.deny)(pause, reason)
        results.approvals[pause["tool_call_id"]] = ToolDenied(message)

    @property
    def id(self) -> str:
        return self._id

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name,
                    description=it.description,
                    parameters_json_schema=it.parameters,
                    strict=False,
                ),
                max_retries=ctx.max_retries,
                args_validator=_AnyObject(),
            )
            for name, it in self._tools.definitions.items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> ToolReturn:
        assert ctx.tool_call_id is not None
        call = self._tools.tool_call(name, _json.dumps(tool_args), ctx.tool_call_id, ctx)
        reply = await in_thread(self._tools.run)(call, approved=ctx.tool_call_approved)
        if reply.pause:
            raise ApprovalRequired({self._id: reply.pause})
        # Not `ModelRetry`, which ends the run after a few, and urges the model to repeat an effect.
        if reply.failed:
            raise ToolFailed(str(reply.content))
        content = reply.content
        value = content if isinstance(content, str) else [_part(part) for part in content]
        return ToolReturn(value, metadata={"call_id": reply.call_id})


class _AnyObject:
    """Leaves the schema to the server, and rounds no number on the way there."""

    def validate_json(self, input: str | bytes | bytearray, **_: Any) -> Any:
        _OBJECT.validate_json(input)
        return _json.loads(input)

    def validate_python(self, input: Any, **_: Any) -> Any:
        return _OBJECT.validate_python(input)


def _part(part: str | File) -> str | BinaryContent:
    if isinstance(part, str):
        return part
    data = BinaryContent(base64.b64decode(part.base64), media_type=part.media_type)
    return BinaryContent.narrow_type(data)
