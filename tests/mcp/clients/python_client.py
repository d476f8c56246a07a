"""The official Python client, in both eras of the protocol, over stdio and against argv[1]."""

import asyncio
import json
import os
import subprocess
import sys

from mcp import Client, MCPError, StdioServerParameters
from mcp.types import ElicitResult

SKILLHOST = os.environ["SKILLHOST"]


def skillhost(*args):
    return subprocess.check_output([SKILLHOST, *args], text=True)


def cancelled():
    calls = json.loads(skillhost("calls", "--json", "--failed"))
    return sum(call["error"]["kind"] == "cancelled" for call in calls)


async def exercise(server, mode, revision):
    answers = ["decline", "accept"]
    changed = asyncio.Event()

    async def ask(_context, question):
        assert "other" in question.message, question
        return ElicitResult(action=answers.pop(), content={"approve": True})

    async def notice(message):
        if getattr(message, "method", None) == "notifications/tools/list_changed":
            changed.set()

    async with Client(
        server, mode=mode, elicitation_callback=ask, message_handler=notice
    ) as client:
        assert client.protocol_version == revision, client.protocol_version
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["calculator"].output_schema["required"] == ["value"]
        assert tools["calculator"].annotations.read_only_hint

        result = await client.call_tool("calculator", {"expression": "6*7"})
        assert result.structured_content == {"value": 42}, result
        assert (await client.call_tool("calculator", {})).is_error
        try:
            await client.call_tool("absent", {})
            raise AssertionError("an unknown tool was called")
        except MCPError as error:
            assert error.code == -32602

        assert (await client.call_tool("other", {"a": 1})).structured_content == {"a": 1}
        assert "approval_denied" in (await client.call_tool("other", {"a": 1})).content[0].text
        assert not answers

        picture = {"type": "image", "data": "YQ==", "mimeType": "image/png"}
        result = await client.call_tool("child", {"steps": [{"op": "echo", "value": [picture]}]})
        assert result.content[0].mime_type == "image/png", result

        prompt = await client.get_prompt("review", {"arguments": "main.py"})
        assert "Review main.py." in prompt.messages[0].content.text
        [resource] = (await client.list_resources()).resources
        assert "Review $ARGUMENTS." in (await client.read_resource(resource.uri)).contents[0].text

        running = asyncio.Event()

        async def progress(*_report):
            running.set()

        before = cancelled()
        steps = [{"op": "progress", "done": 1}, {"op": "spin"}]
        spin = client.call_tool("probe", {"steps": steps}, progress_callback=progress)
        spin = asyncio.create_task(spin)
        await running.wait()
        spin.cancel()
        while cancelled() == before:
            await asyncio.sleep(0.1)

        if mode == "legacy":
            skillhost("deploy", "extra")
            await changed.wait()
        else:
            async with client.listen(tools_list_changed=True) as events:
                skillhost("deploy", "extra")
                await anext(aiter(events))
        assert "extra" in [tool.name for tool in (await client.list_tools()).tools]
        skillhost("undeploy", "extra")
        while "extra" in [tool.name for tool in (await client.list_tools()).tools]:
            await asyncio.sleep(0.1)


async def main():
    stdio = StdioServerParameters(command=SKILLHOST, args=["mcp"], env=dict(os.environ))
    for server in (sys.argv[1], stdio):
        for mode, revision in (("auto", "2026-07-28"), ("legacy", "2025-11-25")):
            await asyncio.wait_for(exercise(server, mode, revision), 120)


asyncio.run(main())
