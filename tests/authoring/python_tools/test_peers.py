"""The same file, under a stand-in and under the real framework."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from conftest import REPOSITORY
from skillhost import SkillError
from skillhost._tidy import tidy, walk

EXAMPLE = REPOSITORY / "examples/fastmcp"
TOOLS = '''
from datetime import date
from enum import Enum
from typing import Annotated, Literal
from pydantic import BaseModel, Field

class Unit(str, Enum):
    C = "c"
    F = "f"

class Place(BaseModel):
    """A point."""
    lat: float = Field(ge=-90, le=90)
    names: list[str] = []

def forecast(
    place: Place,
    start: date,
    days: Annotated[int, Field(description="How many.", le=7)] = 3,
    unit: Unit = Unit.C,
    detail: Literal["low", "high"] | None = None,
) -> dict[str, str]:
    """Tell the weather."""
    return {"got": repr((place, start, days, unit, detail))}

async def total(numbers: list[float], label: str = "sum") -> str:
    """Add numbers.

    Args:
        numbers: What to add.
    """
    return f"{label} {sum(numbers)!r}"
'''
CALLS = [
    ("forecast", {"place": {"lat": 1}, "start": "2030-01-02", "unit": "f"}),
    ("add", {"numbers": [1, 2]}),
]
SERVER = "mcp = Server('a')\nmcp.tool()(forecast)\nmcp.tool(name='add')(total)"
FRAMEWORKS = {
    "fastmcp": f"from fastmcp import FastMCP as Server\n{SERVER}",
    "official": f"from mcp.server.mcpserver import MCPServer as Server\n{SERVER}",
    "langchain": "from langchain_core.tools import StructuredTool, tool\n"
    "all = [tool(forecast), StructuredTool.from_function(coroutine=total, name='add')]",
    "agents": "from agents import function_tool\n"
    "all = [function_tool(forecast, strict_mode=False),"
    " function_tool(total, name_override='add', strict_mode=False)]",
}
DESK_CALLS = [
    ("get_ticket", {"ticket_id": 1}),
    ("get_ticket", {"ticket_id": 99}),
    ("search_tickets", {"text": "printer", "limit": 1}),
    ("open_ticket", {"ticket": {"subject": "Help", "requester": "BO@example.com"}}),
    ("open_ticket", {"ticket": {"subject": "Help", "requester": "nobody"}}),
    ("update_ticket", {"ticket_id": 2, "changes": {"priority": "low"}}),
    ("assign_ticket", {"ticket_id": 2, "to": {"kind": "team", "name": "billing"}}),
    ("reply_to_ticket", {"ticket_id": 2, "message": "Sorry.", "internal": True}),
    ("close_tickets", {"ticket_ids": [1, 99]}),
    ("summarize_backlog", {}),
    ("answer_due", {"opened": "2030-01-04T16:00:00", "priority": "normal"}),
    ("verify_caller", {"ticket_id": 1, "pin": "739104"}),
]


def real(file, calls):
    command = [sys.executable, "-B", Path(__file__).with_name("peer.py"), file, json.dumps(calls)]
    return json.loads(subprocess.check_output(command))


def ours(skill, calls):
    for name, arguments in calls:
        try:
            yield skill(name, **arguments)
        except SkillError:
            yield "error"


def comparable(schema):
    """Without what the stand-ins change on purpose, which docs/python.md lists."""
    schema = tidy(schema)
    for part in walk(schema):
        part.pop("description", None)
        for member in part.get("properties", {}).values() if part is not schema else ():
            member.pop("default", None)
    return schema["properties"], schema.get("required")


def assert_same_tools(skill, listed):
    assert skill.tools.keys() == listed.keys()
    for name, (description, schema) in listed.items():
        tool = skill.tools[name]
        assert tool["description"].split() == description.split()
        assert comparable(tool["parameters"]) == comparable(schema)
        for key, theirs in tidy(schema)["properties"].items():
            if "description" in theirs:
                assert skill.properties(name)[key]["description"] == theirs["description"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_names_descriptions_schemas_and_results_match(load, tmp_path, framework):
    skill = load(TOOLS + FRAMEWORKS[framework])
    listed, results = real(tmp_path / "handler.py", CALLS)
    assert_same_tools(skill, listed)
    assert list(ours(skill, CALLS)) == results


@contextmanager
def fresh_desk():
    os.environ["DESK_TOKEN"] = "token"
    with subprocess.Popen([sys.executable, EXAMPLE / "desk.py"], stdout=subprocess.PIPE) as desk:
        try:
            os.environ["DESK_URL"] = desk.stdout.readline().decode().strip()
            yield
        finally:
            desk.kill()


def test_the_example_matches(load):
    skill = load((EXAMPLE / "server.py").read_text())
    with fresh_desk():
        listed, results = real(EXAMPLE / "server.py", DESK_CALLS)
    assert_same_tools(skill, listed)
    assert results.count("error") == 2
    with fresh_desk():
        assert list(ours(skill, DESK_CALLS)) == results
