"""Pictures and files, from the SDK's own blocks and from each framework's."""

import json
import subprocess
import sys

import pytest

PICTURE = {"type": "image", "data": "YQ==", "mimeType": "image/gif"}
WORDS = {"type": "text", "text": "hi"}

SERVER = """
from fastmcp import FastMCP
from fastmcp.tools import ToolResult
from fastmcp.utilities.types import Audio, File, Image
from mcp.types import Annotations, EmbeddedResource, ImageContent, TextContent, TextResourceContents
mcp = FastMCP("a")
@mcp.tool
def one() -> Image: return Image(data=b"a", format="gif")
@mcp.tool
def untyped(): return ["hi", {"n": 1}, Image(data=b"a"), Audio(data=b"b")]
@mcp.tool
def file() -> File: return File(data=b"%PDF", format="pdf", name="May bill")
@mcp.tool
def words() -> list[TextContent | ImageContent]: return [TextContent(type="text", text="hi")]
@mcp.tool
def whole() -> ToolResult:
    note = TextResourceContents(uri="a://b", mime_type="text/plain", text="c")
    for_user = Annotations(audience=["user"])
    blocks = ["hi", EmbeddedResource(type="resource", resource=note, annotations=for_user)]
    return ToolResult(content=blocks, structured_content={"n": 1})
"""
PEER = """
import asyncio, json, fastmcp
async def main():
    async with fastmcp.Client(mcp) as client:
        names = [it.name for it in await client.list_tools()]
        results = {name: await client.call_tool_mcp(name, {}) for name in names}
    spelled = dict(mode="json", by_alias=True, exclude_none=True)
    print(json.dumps({name: it.model_dump(**spelled)["content"] for name, it in results.items()}))
asyncio.run(main())
"""


def test_a_server_gives_the_blocks_that_fastmcp_would(load):
    skill = load(SERVER)
    theirs = json.loads(subprocess.check_output([sys.executable, "-c", SERVER + PEER]))
    assert {name: skill(name) for name in skill.tools} == theirs
    undeclared = {name for name, it in skill.tools.items() if it["returns"] != "content"}
    assert undeclared == {"untyped", "whole"}


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("Image", "picture", [PICTURE]),
        ("Content", "[Text('hi'), picture]", [WORDS, PICTURE]),
        ("list[str | Image]", "['hi', picture]", [WORDS, PICTURE]),
        ("Iterator[Block]", "(it for it in [picture])", [PICTURE]),
        ("Image | None", "None", []),
        ("Image | dict[str, int]", "{'n': 1}", [{"type": "text", "text": '{"n":1}'}]),
    ],
)
def test_a_return_type_with_a_block_makes_content(load, kind, value, expected):
    skill = load(f"""
from collections.abc import Iterator
from skillhost import *
picture = Image(b"a", "image/gif")
@tool
def draw() -> {kind}: return {value}
""")
    assert (skill.tools["draw"]["returns"], skill("draw")) == ("content", expected)


def test_a_low_level_server_keeps_its_schema_or_its_pictures(load):
    skill = load(f"""
from mcp.server import Server
from mcp.types import ImageContent, Tool
server = Server("a")
@server.list_tools()
async def tools():
    shaped = Tool(name="shaped", inputSchema={{}}, outputSchema={{"type": "object"}})
    return [shaped, Tool(name="free", inputSchema={{}})]
@server.call_tool()
async def call(name, arguments): return [ImageContent(**{PICTURE})], {{"n": 1}}
""")
    assert skill.tools["free"]["returns"] == "json_or_content"
    assert skill("free") == [PICTURE, {"type": "text", "text": '{"n":1}'}]
    assert skill("shaped") == {"n": 1}


def test_the_agents_sdks_outputs_are_blocks(load):
    skill = load("""
from agents import ToolOutputFileContent, ToolOutputImage, ToolOutputText, function_tool
@function_tool
def draw() -> list[ToolOutputText | ToolOutputImage | ToolOutputFileContent]:
    return [
        ToolOutputText(text="hi"),
        ToolOutputImage(image_url="data:image/gif;base64,YQ=="),
        ToolOutputImage(image_url="https://a.test/1.png"),
        ToolOutputFileContent(file_data="data:application/pdf;base64,YQ==", filename="a.pdf"),
    ]
""")
    link = {"type": "resource_link", "uri": "https://a.test/1.png", "name": "image"}
    file = {"uri": "file:///a.pdf", "mimeType": "application/pdf", "blob": "YQ=="}
    assert skill.tools["draw"]["returns"] == "content"
    assert skill("draw") == [WORDS, PICTURE, link, {"type": "resource", "resource": file}]
