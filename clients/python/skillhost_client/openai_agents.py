"""Skills as tools of the OpenAI Agents SDK."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Unpack, cast

from agents import (
    FunctionTool,
    RunContextWrapper,
    RunResult,
    RunResultStreaming,
    RunState,
    Tool,
    ToolApprovalItem,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
)
from agents.tool_context import ToolContext

from . import _json
from ._client import Client, in_thread
from ._content import File
from ._tools import Definition, Options, Pause, Reply, ToolCall, Tools, key

__all__ = ["Skills"]

# Each is needed only within its turn, but a run that is abandoned leaves its own behind.
_MAX_EARLY_REPLIES = 1024


class Skills:
    """Give `tools` to an `Agent`. `user` and `conversation` may be functions of a run's context."""

    def __init__(
        self,
        client: Client,
        *,
        conversation: str | Callable[[Any], str | None],
        user: str | Callable[[Any], str | None] | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._tools = Tools(client, user, conversation, **options)
        self._early = OrderedDict[str, Reply]()
        self.tools: list[Tool] = [self._tool(it) for it in self._tools.definitions.values()]

    def pauses(self, result: RunResult | RunResultStreaming) -> list[Pause]:
        """Those of the run's interruptions that are for skills."""
        pauses = []
        for item in result.interruptions:
            if item.name in self._tools.definitions and item.call_id:
                context = result.context_wrapper.context
                call = self._tools.tool_call(item.name, item.arguments or "", item.call_id, context)
                early = self._early.get(key(call))
                pauses.append(early.pause if early and early.pause else cast(Pause, call))
        return pauses

    async def approve(self, state: RunState[Any, Any], pause: Pause) -> None:
        """If the skill then needs a second approval, the resumed run pauses again."""
        item = _interruption(state, pause)
        await in_thread(self._tools.approve)(pause)
        # The SDK cannot pause a call that it has approved.
        is_nested = (
            "approval_id" in pause and self._tools.definitions[pause["tool"]].nested_approval
        )
        if not (is_nested and await self._try_early(pause)):
            state.approve(item)

    async def deny(self, state: RunState[Any, Any], pause: Pause, reason: str = "") -> None:
        item = _interruption(state, pause)
        state.reject(item, rejection_message=await in_thread(self._tools.deny)(pause, reason))

    def _tool(self, definition: Definition) -> FunctionTool:
        name = definition.name

        # The SDK pauses only before a tool runs, and only a call tells whether this one must.
        async def needs_approval(
            run: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
        ) -> bool:
            if tool.tool_input_guardrails:
                return definition.needs_approval
            call = self._tools.tool_call(name, _json.dumps(arguments), call_id, run.context)
            return await self._try_early(call)

        async def invoke(run: ToolContext[Any], arguments: str) -> Any:
            call = self._tools.tool_call(name, arguments, run.tool_call_id, run.context)
            # A repeat would have its sensitive values masked.
            reply = self._early.pop(key(call), None)
            if reply is None or reply.pause:
                approved = run.is_tool_approved(name, run.tool_call_id) is True
                reply = await in_thread(self._tools.run)(call, approved=approved)
            if isinstance(reply.content, str):
                return reply.content
            return [_output(part) for part in reply.content]

        may_pause = definition.needs_approval or definition.nested_approval
        tool = FunctionTool(
            name=name,
            description=definition.description,
            params_json_schema=definition.parameters,
            on_invoke_tool=invoke,
            strict_json_schema=False,
            needs_approval=needs_approval if may_pause else False,
        )
        return tool

    async def _try_early(self, call: ToolCall) -> bool:
        reply = self._early[key(call)] = await in_thread(self._tools.run)(call)
        if len(self._early) > _MAX_EARLY_REPLIES:
            self._early.popitem(last=False)
        return reply.pause is not None


def _interruption(state: RunState[Any, Any], pause: Pause) -> ToolApprovalItem:
    for item in state.get_interruptions():
        if (item.name, item.call_id) == (pause["tool"], pause["tool_call_id"]):
            return item
    raise ValueError(f"this run does not wait for the tool call {pause['tool_call_id']}")


def _output(part: str | File) -> ToolOutputText | ToolOutputImage | ToolOutputFileContent:
    if isinstance(part, str):
        return ToolOutputText(text=part)
    url = f"data:{part.media_type};base64,{part.base64}"
    if part.is_image:
        return ToolOutputImage(image_url=url)
    return ToolOutputFileContent(file_data=url, filename=part.name)
