"""Checks `tools` and `dispatch` against the types in the SDK of each vendor."""

import base64
import json
import os
import subprocess

from anthropic import types as anthropic
from google.genai import types as gemini
from openai.types import chat, responses
from pydantic import TypeAdapter

# One call that succeeds, and one that is refused.
CALLS = [("a", "order_status", {"order_id": "A1002"}), ("b", "calculator", {})]


def skillhost(command, vendor, message=None):
    args = [os.environ["SKILLHOST"], command, "--format", vendor]
    return json.loads(subprocess.check_output(args, input=message, text=True))


def whole(value):
    """Pydantic checks an iterable's items only as they are taken."""
    if isinstance(value, dict):
        return {key: whole(member) for key, member in value.items()}
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return value
    return [whole(item) for item in value]


def check(kind, value):
    """Keys that the type lacks are dropped, which the comparison then shows."""
    adapter = TypeAdapter(kind)
    assert whole(adapter.validate_python(value, strict=True)) == value, value
    return value


def check_results(first, second):
    assert first["status"] == "shipped", first
    assert second == {"error": "invalid_arguments", "reason": "`expression` is required"}, second


def openai_chat():
    assert len(check(list[chat.ChatCompletionFunctionToolParam], skillhost("tools", "openai"))) == 5
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
        for id, name, args in CALLS
    ]
    message = chat.ChatCompletionMessage(role="assistant", tool_calls=calls)
    replies = skillhost("dispatch", "openai", message.model_dump_json())
    check(list[chat.ChatCompletionToolMessageParam], replies)
    assert [reply["tool_call_id"] for reply in replies] == ["a", "b"]
    check_results(*(json.loads(reply["content"]) for reply in replies))


def openai_responses():
    assert (
        len(check(list[responses.FunctionToolParam], skillhost("tools", "openai-responses"))) == 5
    )
    output = [
        responses.ResponseFunctionToolCall(
            type="function_call", id=f"fc_{id}", call_id=id, name=name, arguments=json.dumps(args)
        ).model_dump()
        for id, name, args in CALLS
    ]
    replies = skillhost("dispatch", "openai-responses", json.dumps(output))
    check(list[responses.response_input_item_param.FunctionCallOutput], replies)
    assert [reply["call_id"] for reply in replies] == ["a", "b"]
    check_results(*(json.loads(reply["output"]) for reply in replies))


def anthropic_messages():
    assert len(check(list[anthropic.ToolParam], skillhost("tools", "anthropic"))) == 5
    message = anthropic.Message(
        id="msg",
        type="message",
        role="assistant",
        model="model",
        stop_reason="tool_use",
        usage={"input_tokens": 1, "output_tokens": 1},
        content=[{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in CALLS],
    )
    reply = check(anthropic.MessageParam, skillhost("dispatch", "anthropic", message.to_json()))
    blocks = check(list[anthropic.ToolResultBlockParam], reply["content"])
    assert [(it["tool_use_id"], it["is_error"]) for it in blocks] == [("a", False), ("b", True)]
    check_results(*(json.loads(block["content"]) for block in blocks))


def gemini_content():
    # These types refuse unknown keys themselves.
    [tool] = gemini.GenerateContentConfig(tools=skillhost("tools", "gemini")).tools
    assert [it.parameters_json_schema["type"] for it in tool.function_declarations] == [
        "object"
    ] * 5
    parts = [{"function_call": {"id": i, "name": n, "args": a}} for i, n, a in CALLS]
    response = gemini.GenerateContentResponse(
        candidates=[{"content": {"role": "model", "parts": parts}}]
    )
    for camel_case in (True, False):
        reply = skillhost("dispatch", "gemini", response.model_dump_json(by_alias=camel_case))
        first, second = (part.function_response for part in gemini.Content(**reply).parts)
        assert (first.id, second.name) == ("a", "calculator")
        check_results(first.response["output"], second.response)


def pictures():
    png, pdf, wav = (
        base64.b64encode(it).decode() for it in (b"\x89PNG\r\n", b"%PDF-1.4", b"RIFF....WAVE")
    )
    blocks = [
        {"type": "text", "text": "A dot."},
        {"type": "image", "data": png, "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "file:///a.pdf", "blob": pdf}},
        {"type": "audio", "data": wav, "mimeType": "audio/wav"},
    ]
    args = {"steps": [{"op": "echo", "value": blocks}]}
    call = {"name": "probe", "arguments": json.dumps(args)}

    def reply(vendor, part):
        return skillhost("dispatch", vendor, json.dumps([part]))

    tool, user = reply("openai", {"id": "a", "function": call})
    check(chat.ChatCompletionToolMessageParam, tool)
    assert len(check(list[chat.ChatCompletionContentPartParam], user["content"])) == 3

    [item] = reply("openai-responses", {"type": "function_call", "call_id": "a", **call})
    assert len(check(responses.response_input_item_param.FunctionCallOutput, item)["output"]) == 4

    used = {"type": "tool_use", "id": "a", "name": "probe", "input": args}
    [result] = reply("anthropic", used)["content"]
    assert len(check(anthropic.ToolResultBlockParam, result)["content"]) == 4

    content = reply("gemini", {"functionCall": {"name": "probe", "args": args}})
    parts = gemini.Content.model_validate_json(json.dumps(content)).parts[0].function_response.parts
    assert [part.inline_data.data[:4] for part in parts] == [b"\x89PNG", b"%PDF"]


openai_chat()
openai_responses()
anthropic_messages()
gemini_content()
os.chdir("pictures")
pictures()
