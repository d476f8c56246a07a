"""A server of the official SDK becomes a toolset, whose tools are then called."""

import json
import os
import socket
import subprocess
import threading
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("sums")


@server.tool()
async def add(a: int, b: int, context: Context) -> dict[str, int]:
    """Adds two numbers."""
    await context.report_progress(1, 2)
    if a < 0:
        raise ToolError("No debts.")
    return {"sum": a + b}


def skillhost(*arguments):
    command = [os.environ["SKILLHOST"], "--trust", "--json", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


listener = socket.create_server(("127.0.0.1", 0))
web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="warning"))
threading.Thread(target=web.run, args=([listener],), daemon=True).start()

skillhost("new", "sums", "--from", f"http://127.0.0.1:{listener.getsockname()[1]}/mcp")
manifest = Path("skills/sums/manifest.yaml")
assert "revision" not in manifest.read_text()
for revision in ("", "  revision: 2025-11-25\n"):
    manifest.write_text(manifest.read_text().replace("handler:\n", f"handler:\n{revision}"))
    added = skillhost("call", "add", "a=40", "b=2")
    assert added.get("result") == {"sum": 42} and added["verified"], added
    refused = skillhost("call", "add", "a=-1", "b=2")["error"]
    assert refused["kind"] == "skill_error" and "No debts." in refused["message"], refused
    assert skillhost("check", "--servers")["problems"] == skillhost("check")["problems"]
