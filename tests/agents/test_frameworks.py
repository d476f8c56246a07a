import agents
import pydantic_ai
import pytest
from frameworks import LangGraph, OpenAI, Pydantic
from langchain_core.messages import AIMessageChunk, message_chunk_to_message
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, RetryPolicy
from shop import (
    PDF,
    PNG,
    REFUND,
    echo,
    losing_replies,
    payments,
    restock_and_refund,
    restocked,
    run_example,
)

pytestmark = pytest.mark.anyio
each = pytest.mark.parametrize("framework", [OpenAI, LangGraph, Pydantic])
OTHER = {"order_id": "A1004"}
WEBP = "UklGRhoAAABXRUJQVlA4TA=="


@each
async def test_an_approved_refund_pays_once_however_often_it_is_retried(host, framework):
    asked = []

    def ask(pause):
        assert host.approval(pause["approval_id"])["arguments"] == REFUND
        assert payments(host) == []
        asked.append(pause["tool"])
        return True

    for _ in range(2):
        run = framework(("refund_order", REFUND))
        await run_example(run.heading, host=host, model=run.model, ask=ask)
        assert run.said()[0]["status"] == "refunded"
    assert asked == ["refund_order"]
    [row] = payments(host)
    assert (row["user"], row["conversation"], row["actor"]) == ("ada", "chat-7", "model")
    assert run.offered["refund_order"]["required"] == ["order_id"]


@each
async def test_a_denied_refund_tells_the_model_why_and_the_user_may_ask_again(host, framework):
    run = framework(("refund_order", REFUND))
    await run_example(run.heading, host=host, model=run.model, ask=lambda _: False)
    [said] = run.said()
    assert said["error"] == "approval_denied" and "It is past 30 days." in said["reason"]
    assert run.failed in (None, [True])
    assert (payments(host), host.approvals()) == ([], [])

    again = framework(("refund_order", REFUND)).load(host, "chat-8", user="ada")
    assert len(await again.start()) == 1


@each
async def test_a_lost_reply_pays_once(host, framework):
    run = framework(("refund_order", REFUND)).load(host)
    [pause] = await run.start()
    assert await run.load(losing_replies(host, 2)).answer((pause, True)) == []
    assert run.said()[0]["status"] == "refunded"
    assert len(payments(host)) == 1


@each
async def test_each_call_of_a_reply_has_its_own_answer_in_another_process(host, framework):
    calls = ("refund_order", REFUND), ("order_status", OTHER), ("refund_order", OTHER)
    run = framework(*calls).load(host, user=lambda _: "Zoë")
    pauses = sorted(await run.start(), key=lambda it: it["tool_call_id"])
    run.load(host, user=lambda _: "Zoë")
    assert await run.answer(*zip(pauses, [False, True], strict=True)) == []
    said = [it.get("error") or it["status"] for it in run.said()]
    assert said == ["approval_denied", "delivered", "refunded"]
    assert [(it["user"], it["arguments"]) for it in payments(host)] == [("Zoë", OTHER)]


@each
async def test_each_nested_refund_pauses_and_the_caller_is_resumed(host, framework):
    run = framework(("wrapper", restock_and_refund("A1001", "A1004"))).load(host)
    pauses = await run.start()
    for paid, refund in enumerate([REFUND, OTHER]):
        [pause] = pauses
        assert host.approval(pause["approval_id"])["arguments"] == refund
        assert len(payments(host)) == paid
        pauses = await run.load(host).answer((pause, True))
    assert (pauses, run.said()) == ([], ["done"])
    assert (len(payments(host)), restocked(host)) == (2, 1)


@each
async def test_a_nested_refund_can_be_denied(host, framework):
    run = framework(("wrapper", restock_and_refund("A1001"))).load(host)
    [pause] = await run.start()
    assert await run.answer((pause, False)) == []
    assert "has not run: No" in run.said()[0]["reason"]
    assert (payments(host), host.approvals(), restocked(host)) == ([], [], 1)


@each
async def test_a_skill_that_could_have_paused_runs_once_and_is_not_masked(host, framework):
    run = framework(("vault", echo({"pin": "4921"}))).load(host)
    assert (await run.start(), run.said()) == ([], [{"pin": "4921"}])
    assert len(host.request("GET", "/v1/calls")) == 1


@each
async def test_errors_and_numbers_reach_the_model_as_they_are(host, framework):
    run = framework(
        ("order_status", {"order_id": "nine"}),
        ("echo", {"steps": [{"op": "crash", "message": "x"}]}),
        ("echo", '{"units": 18446744073709551615, "config": 1, "self": "é", "run_manager": 0.1}'),
        ("echo", '{"units": 30000000000000000007}'),
    )
    # LangGraph's checkpoints hold no integer beyond 64 bits.
    run.saver = None
    assert await run.load(host).start() == []
    invalid, crashed, exact, huge = run.said()
    assert invalid["error"] == "invalid_arguments" and "`order_id`" in invalid["reason"]
    assert crashed["error"] == "crashed"
    assert exact == {"units": 2**64 - 1, "config": 1, "self": "é", "run_manager": 0.1}
    assert huge["error"] == "invalid_arguments"
    assert run.failed in (None, [True, True, False, True])


@each
async def test_pictures_come_in_the_frameworks_own_form(host, framework):
    blocks = [
        {"type": "text", "text": "The label:"},
        {"type": "text", "text": ""},
        {"type": "image", "mimeType": "image/jpeg", "data": PNG},
        {"type": "resource", "resource": {"uri": "file:///a.pdf", "blob": PDF}},
        {"type": "audio", "mimeType": "audio/wav", "data": "UklGRg=="},
        {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "Fragile"}},
        {"type": "image", "mimeType": "image/png", "data": WEBP},
        {"type": "image", "mimeType": "image/png", "data": "Qk06AAAA"},
    ]
    run = framework(("show", echo(blocks))).load(host, only=["show"])
    await run.start()
    assert list(run.offered) == ["show"]
    assert run.files() == [("image/png", PNG), ("application/pdf", PDF), ("image/webp", WEBP)]
    label, sound, note, bitmap = run.texts()
    assert "cannot be shown" in bitmap
    assert label == "The label:" and "audio/wav" in sound and "Fragile" in note


@pytest.mark.parametrize(
    "stop, runs",
    [
        ({"stop_reason": "max_tokens"}, False),
        ({"stop_reason": "model_context_window_exceeded"}, False),
        ({"finish_reason": "length"}, False),
        ({"finish_reason": "MAX_TOKENS"}, False),
        ({"status": "incomplete"}, False),
        ({"stop_reason": "tool_use"}, True),
    ],
)
async def test_langgraph_runs_no_call_of_a_reply_that_was_cut_off(host, stop, runs):
    piece = {"name": "echo", "args": '{"units": 12', "id": "call_0", "index": 0}
    streamed = AIMessageChunk("", tool_call_chunks=[piece], response_metadata=stop)
    run = LangGraph()
    run.message = lambda: message_chunk_to_message(streamed)
    await run.load(host).start()
    [said] = run.said()
    assert said == {"units": 12} if runs else "cut short" in said["reason"]
    assert len(host.request("GET", "/v1/calls")) == runs


async def test_an_id_that_a_provider_uses_again_is_another_call(host):
    for order in [REFUND, OTHER]:
        run = OpenAI(("order_status", order)).load(host)
        await run.start()
        assert run.said()[0]["order_id"] == order["order_id"]


def test_definitions_come_out_of_each_vendors_format(host):
    for format in ["openai", "openai-responses", "anthropic", "gemini"]:
        [tool] = OpenAI().load(host, format=format, only=["order_status"]).skills.tools
        assert tool.description.startswith("Look up an order")
        assert tool.params_json_schema["required"] == ["order_id"]


def test_a_mistyped_option_is_named(host):
    with pytest.raises(ValueError, match="no tool named refund$"):
        OpenAI().load(host, only=["echo", "refund"])
    with pytest.raises(TypeError, match="user_id"):
        OpenAI().load(host, user_id="ada")


async def openai_says_yes(run):
    state = await run.restore()
    state.approve(state.get_interruptions()[0])
    return run.keep(await agents.Runner.run(run.agent, state))


async def pydantic_says_yes(run):
    return await run.resume(pydantic_ai.DeferredToolResults(approvals={"call_0": True}))


@pytest.mark.parametrize(
    "framework, yes", [(OpenAI, openai_says_yes), (Pydantic, pydantic_says_yes)]
)
async def test_the_frameworks_own_yes_covers_the_tool_and_no_nested_call(host, framework, yes):
    for call in [("refund_order", REFUND), ("wrapper", restock_and_refund("A1004"))]:
        run = framework(call).load(host)
        await run.start()
        await yes(run.load(host))
        assert [it["arguments"] for it in payments(host)] == [REFUND]


async def test_an_openai_guardrail_comes_before_any_call(host):
    @agents.tool_input_guardrail
    def refuse(_):
        return agents.ToolGuardrailFunctionOutput.reject_content('"stopped"')

    run = OpenAI(("wrapper", restock_and_refund()), ("refund_order", REFUND)).load(host)
    for tool in run.skills.tools:
        tool.tool_input_guardrails = [refuse]
    [pause] = await run.start()
    await run.answer((pause, True))
    assert run.said() == ["stopped", "stopped"]
    assert host.request("GET", "/v1/calls") == []


async def test_a_tool_node_takes_no_resume_value_for_consent_and_retries_with_its_key(host):
    run = LangGraph(("refund_order", REFUND), ("refund_order", OTHER))
    config = {"configurable": {"thread_id": "chat-7"}}
    saver = InMemorySaver()

    def graph(client):
        node = ToolNode(run.load(client).skills.tools)
        policy = RetryPolicy(initial_interval=0, jitter=False)
        builder = StateGraph(MessagesState).add_node("tools", node, retry_policy=policy)
        return builder.add_edge(START, "tools").compile(checkpointer=saver)

    graph(host).invoke({"messages": [run.message()]}, config)
    assert graph(host).invoke(Command(resume=True), config)["__interrupt__"]
    assert payments(host) == []

    for request in host.approvals():
        host.approve(request["id"])
    result = graph(losing_replies(host, 6)).invoke(Command(resume=True), config)
    assert ['"status":"refunded"' in it.content for it in result["messages"][1:]] == [True, True]
    assert len(payments(host)) == 2
