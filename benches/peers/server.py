"""The benchmark's task on the official MCP SDK, with no sandbox."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("vowels")


@server.tool()
async def count_vowels(text: str) -> int:
    """Count the vowels in a text."""
    return sum(letter in "aeiouAEIOU" for letter in text)


server.run()
