"""Each framework behind one face, with a model that makes the given tool calls and then answers.

A call is `(tool, arguments as JSON text)`. `told` is what the model last read of each.
"""

import base64
import json

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.function import FunctionModel
from skillhost_client import langgraph, openai_agents
from skillhost_client import pydantic_ai as pydantic_skills


class Framework:
    def __init__(self, *calls):
        self.calls = [(tool, it if isinstance(it, str) else json.dumps(it)) for tool, it in calls]
        self.told, self.failed, self.offered = [], None, {}
        self.model = self.scripted()

    def said(self):
        return [json.loads(it) for it in self.told]


class OpenAI(Framework):
    heading = "OpenAI Agents SDK"

    def scripted(self):
        def respond(call):
            self.offered = {it.name: it.params_json_schema for it in call.tools}
            outputs = [it for it in call.input if it.get("type") == "function_call_output"]
            self.told = [it["output"] for it in sorted(outputs, key=lambda it: it["call_id"])]
            if outputs:
                return [assistant_message("Done.")]
            return [function_call(*it, call_id=f"call_{n}") for n, it in enumerate(self.calls)]

        return ScriptedModel([ModelStep.respond(respond) for _ in range(20)])

    def load(self, host, conversation="chat-7", **options):
        self.skills = openai_agents.Skills(host, conversation=conversation, **options)
        self.agent = agents.Agent(name="Support", model=self.model, tools=self.skills.tools)
        return self

    async def start(self):
        return self.keep(await agents.Runner.run(self.agent, "Hello."))

    def keep(self, result):
        self.stored = result.to_state().to_string()
        return json.loads(json.dumps(self.skills.pauses(result)))

    async def restore(self):
        return await agents.RunState.from_string(self.agent, self.stored)

    async def answer(self, *answers):
        state = await self.restore()
        for pause, yes in answers:
            await (
                self.skills.approve(state, pause) if yes else self.skills.deny(state, pause, "No")
            )
        return self.keep(await agents.Runner.run(self.agent, state))

    def files(self):
        urls = (it.get("image_url") or it.get("file_data") for it in self.told[0])
        return [tuple(it.removeprefix("data:").split(";base64,")) for it in urls if it]

    def texts(self):
        return [it["text"] for it in self.told[0] if it["type"] == "input_text"]


class LangGraph(Framework):
    heading = "LangGraph"

    def scripted(outer):
        class Model(BaseChatModel):
            _llm_type = "scripted"

            def bind_tools(self, tools, **_):
                outer.offered = {it.name: it.tool_call_schema for it in tools}
                return self

            def _generate(self, messages, *_, **__):
                results = [it for it in messages if isinstance(it, ToolMessage)]
                results.sort(key=lambda it: it.tool_call_id)
                outer.told = [it.content for it in results]
                outer.failed = [it.status == "error" for it in results]
                reply = AIMessage("Done.") if results else outer.message()
                return ChatResult(generations=[ChatGeneration(message=reply)])

        outer.saver = InMemorySaver()
        return Model()

    def message(self):
        calls = enumerate(self.calls)
        calls = [{"name": it, "args": json.loads(a), "id": f"call_{n}"} for n, (it, a) in calls]
        return AIMessage("", tool_calls=calls)

    def load(self, host, conversation="chat-7", **options):
        self.skills = langgraph.Skills(host, **options)
        self.agent = create_agent(self.model, self.skills.tools, checkpointer=self.saver)
        self.config = {"configurable": {"thread_id": conversation}}
        return self

    async def start(self):
        return await self.run({"messages": "Hello."})

    async def run(self, input):
        self.pauses = (await self.agent.ainvoke(input, self.config)).get("__interrupt__", [])
        return [it.value for it in self.pauses]

    async def answer(self, *answers):
        for pause, yes in answers:
            [found] = [it for it in self.pauses if it.value == pause]
            go = await (self.skills.aapprove(found) if yes else self.skills.adeny(found, "No"))
            pauses = await self.run(go)
        return pauses

    def files(self):
        return [(it["mime_type"], it["base64"]) for it in self.told[0] if it["type"] != "text"]

    def texts(self):
        return [it["text"] for it in self.told[0] if it["type"] == "text"]


class Pydantic(Framework):
    heading = "Pydantic AI"

    def scripted(self):
        def respond(messages, info):
            self.offered = {it.name: it.parameters_json_schema for it in info.function_tools}
            results = [p for it in messages for p in it.parts if p.part_kind == "tool-return"]
            results.sort(key=lambda it: it.tool_call_id)
            self.told = [it.content for it in results]
            self.failed = [it.outcome != "success" for it in results]
            calls = [pydantic_ai.ToolCallPart(*it, f"call_{n}") for n, it in enumerate(self.calls)]
            return pydantic_ai.ModelResponse([pydantic_ai.TextPart("Done.")] if results else calls)

        return FunctionModel(respond)

    def load(self, host, conversation="chat-7", **options):
        self.skills, self.conversation = pydantic_skills.Skills(host, **options), conversation
        outputs = [str, pydantic_ai.DeferredToolRequests]
        self.agent = pydantic_ai.Agent(self.model, toolsets=[self.skills], output_type=outputs)
        return self

    async def start(self):
        return self.keep(await self.agent.run("Hello.", conversation_id=self.conversation))

    def keep(self, result):
        self.stored = result.all_messages_json()
        pauses = [] if result.output == "Done." else self.skills.pauses(result.output)
        return json.loads(json.dumps(pauses))

    async def answer(self, *answers):
        results = pydantic_ai.DeferredToolResults()
        for pause, yes in answers:
            skills = self.skills
            await (skills.approve(results, pause) if yes else skills.deny(results, pause, "No"))
        return await self.resume(results)

    async def resume(self, results):
        history = ModelMessagesTypeAdapter.validate_json(self.stored)
        run = self.agent.run(message_history=history, deferred_tool_results=results)
        return self.keep(await run)

    def files(self):
        files = (it for it in self.told[0] if isinstance(it, pydantic_ai.BinaryContent))
        return [(it.media_type, base64.b64encode(it.data).decode()) for it in files]

    def texts(self):
        return [it for it in self.told[0] if isinstance(it, str)]
