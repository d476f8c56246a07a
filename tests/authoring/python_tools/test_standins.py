"""Files that were written for other frameworks. test_peers.py compares them with the real ones."""

import pytest
from skillhost import SkillError

FASTMCP = "from fastmcp import Context, FastMCP\nmcp = FastMCP('a')\n"


@pytest.mark.parametrize(
    ("package", "server"),
    [
        ("fastmcp", "FastMCP"),
        ("mcp.server.fastmcp", "FastMCP"),
        ("mcp.server.mcpserver", "MCPServer"),
    ],
)
def test_context_lifespan_and_errors(load, package, server):
    skill = load(f"""
        import asyncio
        from contextlib import asynccontextmanager
        from {package} import Context, {server}
        from {package}.exceptions import ToolError
        events = []

        @asynccontextmanager
        async def lifespan(server):
            yield {{"db": 7}}
            events.append("stopped")

        mcp = {server}("a", lifespan=lifespan)

        @mcp.tool()
        async def work(n: int, ctx: Context | None = None):
            await asyncio.create_task(ctx.warning("careful"))
            await ctx.report_progress(1, 2)
            if n < 0:
                raise ToolError("Too few.")
            return [ctx.request_context.lifespan_context["db"], *events]

        mcp.run()
    """)
    assert list(skill.properties("work")) == ["n"]
    assert [skill("work", n=1), skill("work", n=1)] == [[7], [7, "stopped"]]
    assert skill.context.logs == [("warn", "careful")]
    with pytest.raises(SkillError, match="Too few"):
        skill("work", n=-1)


def test_only_what_the_server_would_list_is_offered(load):
    skill = load(f"""{FASTMCP}
sub = FastMCP("b")
for name, options in zip("abcd", [{{}}, {{"enabled": False}}, {{"tags": {{"admin"}}}}, {{}}]):
    sub.tool(lambda: 1, name=name, **options)
sub.remove_tool("d")
mcp.mount(sub, namespace="sub")
mcp.disable(tags={{"admin"}})
mcp.tool(lambda: 2, name="files.read")
""")
    assert (list(skill.tools), skill("sub_a")) == (["files_read", "sub_a"], 1)


def test_dependencies_are_hidden_and_supplied(load):
    skill = load(f"""{FASTMCP}
from contextlib import contextmanager
from fastmcp.dependencies import CurrentContext, Depends
@contextmanager
def user(ctx=CurrentContext()):
    yield ctx.request_id
@mcp.tool(exclude_args=["role"])
def who(name: str = Depends(user), role: str = "guest"): return [name, role]
""")
    assert (skill.properties("who"), skill("who")) == ({}, ["fake-call", "guest"])


def test_content_becomes_json(load):
    skill = load(f"""{FASTMCP}
from fastmcp.tools import ToolResult
from mcp.types import CallToolResult, TextContent
@mcp.tool
def text() -> list[TextContent]: return [TextContent(type="text", text="hi")]
@mcp.tool
def data() -> ToolResult: return ToolResult(content="3", structured_content={{"n": 3}})
@mcp.tool
def fail(): return CallToolResult(content=text(), isError=True)
""")
    assert [it.get("returns") for it in skill.tools.values()] == [None, *["json_or_content"] * 2]
    assert (skill("text"), skill("data")) == ("hi", {"n": 3})
    with pytest.raises(SkillError, match="^hi$"):
        skill("fail")


def test_what_is_not_supported_is_named_with_its_line(load):
    skill = load(f"""{FASTMCP}from fastmcp.server.middleware import Middleware
class Guard(Middleware): ...
mcp.add_middleware(Guard())
@mcp.resource("a://b")
def b(): ...
@mcp.prompt
def c(): ...
notes = []
@mcp.tool(auth=print)
async def ask(ctx: Context):
    notes.append(LIMIT)
    await ctx.sample("?")
@mcp.tool
async def elicit(): ctx = mcp.get_context(); await ctx.elicit("?")
if __name__ == "__main__":
    LIMIT = 3
""")
    for part in [
        ":5: the middleware Guard is not run",
        ":6: resources are not served",
        ":8: prompts are not served",
        ":11: ask: `auth` is not applied",
        ":13: a change to `notes` lasts for one call",
        ":14: ctx.sample is not supported",
        ":16: ctx.elicit is not supported",
        ":18: `LIMIT` is set under `__main__`",
    ]:
        assert f"handler.py{part}" in skill.warnings
    with pytest.raises(NotImplementedError, match="Context.elicit is not supported"):
        skill("elicit")


@pytest.mark.parametrize("line", ["FastMCP.from_openapi({})", "mcp.add_transform(1)"])
def test_what_the_tools_depend_on_stops_the_build(load, line):
    with pytest.raises(SystemExit, match="handler.py:3: .* is not supported"):
        load(FASTMCP + line)


def test_a_low_level_server_that_is_made_as_it_starts(load):
    server = """
        import asyncio
        from mcp import types
        from mcp.server import Server
        from mcp.server.stdio import stdio_server

        async def serve():
            server = Server("a")

            @server.list_tools()
            async def tools():
                return [types.Tool(name="echo", description="Echo.", inputSchema={})]

            @server.call_tool()
            async def call(name, arguments):
                return [types.TextContent(type="text", text=f"{name} {arguments['it']}")]

            async with stdio_server() as streams:
                await server.run(*streams, server.create_initialization_options())

        if __name__ == "__main__":
            asyncio.run(serve())
    """
    skill = load("from skillhost import tools_from\ntools_from('server')", server=server)
    assert (skill.warnings, skill("echo", it=1)) == ("", "echo 1")


def test_langchain_classes_and_the_agent_beside_them(load):
    skill = load("""
        from langchain.tools import BaseTool
        from langchain_core.tools import Tool, ToolException, tool
        from langchain_openai import ChatOpenAI

        @tool
        def double(n: int):
            "Double."
            return 2 * n

        class Quadruple(BaseTool):
            name: str = "quadruple"
            description: str = "Quadruple."

            def _run(self, n: int, run_manager=None):
                if n < 0:
                    raise ToolException("Too few.")
                return double.invoke({"n": double.invoke(n)})

        model = ChatOpenAI(model="m").bind_tools([Tool("ask", lambda q: model.invoke(q), "Ask.")])
    """)
    assert (sorted(skill.tools), skill("quadruple", n=2)) == (["ask", "double", "quadruple"], 8)
    assert "a tool that uses it fails: langchain_openai.ChatOpenAI" in skill.warnings
    with pytest.raises(SkillError, match="Too few"):
        skill("quadruple", n=-1)
    with pytest.raises(NotImplementedError, match="ChatOpenAI"):
        skill("ask", q="?")


def test_langchain_tools_in_an_older_style(load):
    skill = load("""
        from langchain.tools import BaseTool, Tool
        from langchain_community.utilities import SerpAPIWrapper
        from pydantic.v1 import BaseModel, Field

        class Input(BaseModel):
            n: int = Field(gt=0)

        class Double(BaseTool):
            name = "double"
            description = "Double."
            args_schema = Input

            def _run(self, n):
                return 2 * n

        tools = [Double(), Tool("search", SerpAPIWrapper().run, "Search.")]
    """)
    assert (list(skill.tools), skill("double", n=2)) == (["double"], 4)
    assert "search is left out" in skill.warnings
    with pytest.raises(SkillError, match="n: ensure this value is greater"):
        skill("double", n=0)


def test_an_agents_guards_are_named(load):
    skill = load("""
        from agents import RunContextWrapper, function_tool

        @function_tool(needs_approval=True)
        def pay(run: RunContextWrapper[int]): return run.context

        @function_tool(is_enabled=False)
        def hidden(): ...
    """)
    assert list(skill.tools) == ["pay"]
    assert "approval: required" in skill.warnings and "run.context is not" in skill.warnings


def test_a_skills_own_module_is_not_stood_in_for(load):
    assert load("import agents\ndef f(): return agents.N", agents="N = 3")("f") == 3


def test_plain_functions(load):
    source = (
        "from json import loads\ndef a(): ...\ndef _b(): ...\ndef main(): ...\ndef c(*x): ...\n"
    )
    skill = load(source)
    assert list(skill.tools) == ["a"] and "c is left out" in skill.warnings


def test_plain_functions_that_are_listed(load):
    assert list(load("__all__ = ['b', 'N']\nN = 1\ndef a(): ...\ndef b(): ...").tools) == ["b"]
