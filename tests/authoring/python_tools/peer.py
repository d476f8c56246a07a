"""Prints what a real framework makes of a file: peer.py FILE CALLS_AS_JSON"""

import asyncio
import json
import runpy
import sys

from pydantic_core import to_jsonable_python


async def through_mcp(server, calls):
    from fastmcp import Client

    async with Client(server) as client:
        listed = {it.name: it for it in await client.list_tools()}
        results = []
        for name, arguments in calls:
            result = await client.call_tool_mcp(name, arguments)
            data = result.structured_content
            if result.is_error:
                results.append("error")
            elif data is None:
                results.append(result.content[0].text)
            else:
                results.append(data["result"] if list(data) == ["result"] else data)
    return {name: (it.description, it.input_schema) for name, it in listed.items()}, results


async def through_langchain(tools, calls):
    named = {it.name: it for it in tools}
    listed = {it.name: (it.description, it.tool_call_schema.model_json_schema()) for it in tools}
    return listed, [await named[name].ainvoke(arguments) for name, arguments in calls]


async def through_agents(tools, calls):
    from agents.tool_context import ToolContext

    named, results = {it.name: it for it in tools}, []
    for name, arguments in calls:
        text = json.dumps(arguments)
        context = ToolContext(None, tool_name=name, tool_call_id="1", tool_arguments=text)
        results.append(await named[name].on_invoke_tool(context, text))
    return {it.name: (it.description, it.params_json_schema) for it in tools}, results


names, calls = runpy.run_path(sys.argv[1]), json.loads(sys.argv[2])
if "mcp" in names:
    asked = through_mcp(names["mcp"], calls)
else:
    asked = (through_agents if "function_tool" in names else through_langchain)(names["all"], calls)
print(json.dumps(to_jsonable_python(asyncio.run(asked))))
