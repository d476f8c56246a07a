"""The Python client takes every result in values.json, and each tool keeps its vendor's rules."""

import asyncio
import json
import re
import sys
from pathlib import Path
from urllib.request import urlopen

from anthropic import types as anthropic
from google.genai import types as gemini
from jsonschema import Draft202012Validator
from mcp import Client
from openai.types import chat, responses
from pydantic import TypeAdapter

URL = sys.argv[1]
VALUES = json.loads(Path("values.json").read_text(encoding="utf-8"))


def objects(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for member in value if isinstance(value, list) else []:
        yield from objects(member)


def check(name, schema, vendor):
    """The rules are those that the vendors' errors state. This compiles each pattern, too."""
    Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object", schema
    assert not {"$ref", "allOf", "anyOf", "oneOf", "enum", "const", "not"} & set(schema), schema
    assert set(schema.get("required", [])) <= set(schema["properties"]), schema
    for part in objects(schema):
        assert "array" not in part.get("type", "") or isinstance(part["items"], dict), part
        assert not re.search(r"\(\?<?[=!]", part.get("pattern", "")), part
        if "$ref" in part:
            assert part["$ref"].removeprefix("#/$defs/") in schema["$defs"], part
            assert vendor != "gemini" or len(part) == 1, part
    if vendor in ("anthropic", "mcp"):
        assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in schema["properties"])
    errors = Draft202012Validator(schema).iter_errors(VALUES[name])
    # Python has its own idea of `\W` and of multiples, and no vendor checks arguments by it.
    assert {error.validator for error in errors} <= {"pattern", "multipleOf", "oneOf"}, name


def tools(vendor, kind):
    with urlopen(f"{URL}/v1/tools?format={vendor}") as reply:
        found = json.load(reply)
    assert TypeAdapter(list[kind]).validate_python(found)
    return found


def check_vendors():
    functions = [it["function"] for it in tools("openai", chat.ChatCompletionFunctionToolParam)]
    for tool in functions + tools("openai-responses", responses.FunctionToolParam):
        assert len(tool["description"]) <= 1024
        check(tool["name"], tool["parameters"], "openai")
    for tool in tools("anthropic", anthropic.ToolParam):
        check(tool["name"], tool["input_schema"], "anthropic")
    for tool in tools("gemini", gemini.Tool)[0]["functionDeclarations"]:
        check(tool["name"], tool["parametersJsonSchema"], "gemini")


async def check_client(mode):
    async with Client(f"{URL}/mcp", mode=mode) as client:
        listed = (await client.list_tools()).tools
        assert {tool.name for tool in listed} == set(VALUES)
        for tool in listed:
            check(tool.name, tool.input_schema, "mcp")
            result = await client.call_tool(tool.name, VALUES[tool.name])
            assert tool.output_schema and result.structured_content == VALUES[tool.name], result


check_vendors()
for era in ("auto", "legacy"):
    asyncio.run(check_client(era))
