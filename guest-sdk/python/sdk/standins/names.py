"""Which names the stand-ins answer to. Any other name in these packages is inert."""

FRAMEWORKS = ("fastmcp", "mcp", "mcp_types", "langchain", "langchain_core", "agents")

_ERRORS = "errors:ToolError,ResourceError,FastMCPError,ValidationError,NotFoundError"
_PROTOCOL_ERRORS = "errors:McpError,MCPError"
_TYPES = (
    "content:TextContent,ImageContent,AudioContent,EmbeddedResource,ResourceLink,ContentBlock,"
    "TextResourceContents,BlobResourceContents,CallToolResult,ListToolsResult,Tool,"
    "ToolAnnotations,Annotations,Icon,ErrorData,INVALID_PARAMS,INVALID_REQUEST,INTERNAL_ERROR,"
    "METHOD_NOT_FOUND,PARSE_ERROR,LoggingLevel"
)
_MEDIA = "content:Image,Audio,File"
_OFFICIAL = "server:FastMCP=OfficialServer,MCPServer=OfficialServer"
_LOW_LEVEL = "lowlevel:Server,NotificationOptions=Options,InitializationOptions=Options"
_FASTMCP_TOOLS = "server_tool:Tool=ServerTool,FunctionTool=ServerTool,tool content:ToolResult"
_LANGCHAIN = (
    "langchain:tool,BaseTool,StructuredTool,Tool,ToolException,ArgsSchema,InjectedToolArg,"
    "InjectedToolCallId,InjectedState,InjectedStore,ToolRuntime"
)
_CALLBACKS = "langchain:CallbackManagerForToolRun=Manager,AsyncCallbackManagerForToolRun=Manager"
_AGENTS = (
    "agents:function_tool,FunctionTool,RunContextWrapper,ToolContext=RunContextWrapper,"
    "ToolOutputText,ToolOutputImage,ToolOutputFileContent"
)

# For each module, groups of `file:Name,Name=NameInThatFile`.
MODULES = {
    "fastmcp": f"server:FastMCP context:Context {_MEDIA}",
    "fastmcp.dependencies": "context:Depends,CurrentContext,CurrentHeaders",
    "fastmcp.exceptions": f"{_ERRORS} {_PROTOCOL_ERRORS}",
    "fastmcp.server": "server:FastMCP context:Context",
    "fastmcp.server.context": "context:Context",
    "fastmcp.server.dependencies": "context:get_context,get_http_headers,Depends,CurrentContext",
    "fastmcp.server.lifespan": "server:lifespan",
    "fastmcp.server.server": "server:FastMCP context:Context",
    "fastmcp.tools": _FASTMCP_TOOLS,
    "fastmcp.tools.base": _FASTMCP_TOOLS,
    "fastmcp.tools.function_tool": _FASTMCP_TOOLS,
    "fastmcp.tools.tool": _FASTMCP_TOOLS,
    "fastmcp.utilities.logging": "context:get_logger",
    "fastmcp.utilities.types": _MEDIA,
    "mcp": f"{_PROTOCOL_ERRORS} content:Tool,ErrorData lowlevel:stdio_server,ServerSession=Options",
    "mcp.server": f"{_OFFICIAL} {_LOW_LEVEL}",
    "mcp.server.lowlevel": _LOW_LEVEL,
    "mcp.server.lowlevel.server": _LOW_LEVEL,
    "mcp.server.models": _LOW_LEVEL,
    "mcp.server.session": "lowlevel:ServerSession=Options",
    "mcp.server.stdio": "lowlevel:stdio_server",
    "mcp.shared.exceptions": _PROTOCOL_ERRORS,
    "mcp.types": _TYPES,
    "mcp_types": _TYPES,
    **{
        f"mcp.server.{package}{module}": names
        for package in ("fastmcp", "mcpserver")
        for module, names in {
            "": f"{_OFFICIAL} context:Context {_MEDIA} content:Icon",
            ".context": "context:Context",
            ".exceptions": _ERRORS,
            ".server": f"{_OFFICIAL} context:Context",
            ".utilities.logging": "context:get_logger",
            ".utilities.types": _MEDIA,
        }.items()
    },
    "langchain.agents": "langchain:tool,Tool",
    "langchain.callbacks.manager": _CALLBACKS,
    "langchain.pydantic_v1": "langchain:BaseModel,Field",
    "langchain.tools": _LANGCHAIN,
    "langchain.tools.base": _LANGCHAIN,
    "langchain_core.callbacks": _CALLBACKS,
    "langchain_core.callbacks.manager": _CALLBACKS,
    "langchain_core.pydantic_v1": "langchain:BaseModel,Field",
    "langchain_core.runnables": "langchain:RunnableConfig",
    "langchain_core.runnables.config": "langchain:RunnableConfig",
    "langchain_core.tools": _LANGCHAIN,
    "langchain_core.tools.base": _LANGCHAIN,
    "langchain_core.tools.convert": _LANGCHAIN,
    "langchain_core.tools.structured": _LANGCHAIN,
    "langgraph.prebuilt": "langchain:InjectedState,InjectedStore,ToolRuntime",
    "agents": _AGENTS,
    "agents.decorators": "agents:function_tool,tool=function_tool",
    "agents.run_context": _AGENTS,
    "agents.tool": _AGENTS,
    "agents.tool_context": _AGENTS,
}


def is_replaced(package: str) -> bool:
    """Also those that only serve tools, or that cannot work without a real framework."""
    return package in (*FRAMEWORKS, "langgraph", "uvicorn") or package.startswith("langchain_")


def exports(module: str) -> dict[str, str]:
    """Each name in a module, with the `file:name` that stands in for it."""
    found = {}
    for group in MODULES.get(module, "").split():
        file, _, names = group.partition(":")
        for name, _, own in (it.partition("=") for it in names.split(",")):
            found[name] = f"{file}:{own or name}"
    return found
