// An agent loop whose tools come from `skillhost mcp`. From the repository's root, with Node 22:
//
//     npm ci --prefix examples/typescript
//     OPENAI_API_KEY=... node examples/typescript/agent.ts "Where is order A1002?"
//
// OPENAI_BASE_URL and OPENAI_MODEL choose another model, and SKILLHOST another binary.

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import OpenAI from "openai";

const MAX_TURNS = 10;

async function answer(skills: Client, question: string): Promise<string> {
  const openai = new OpenAI();
  const model = process.env.OPENAI_MODEL ?? "gpt-4.1-mini";
  const tools = (await skills.listTools()).tools.map(
    ({ name, description, inputSchema }): OpenAI.ChatCompletionTool => ({
      type: "function",
      function: { name, description, parameters: inputSchema },
    }),
  );
  // During a rollout, this keeps the whole conversation on one version of each skill.
  const conversation = crypto.randomUUID();
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: question }];

  for (let turn = 0; turn < MAX_TURNS; turn++) {
    const reply = await openai.chat.completions.create({ model, messages, tools });
    const { message, finish_reason } = reply.choices[0];
    // MCP takes one call and never sees the reply, and a call that was cut off can look whole.
    const finished = finish_reason === "tool_calls" || finish_reason === "stop";
    const unfinished = `Your reply stopped for ${finish_reason}, so no call ran. Try a shorter one.`;
    const calls = message.tool_calls?.filter((call) => call.type === "function") ?? [];
    if (!calls.length) {
      if (finished) return message.content ?? "";
      throw new Error(`The model gave no answer: it stopped for ${finish_reason}.`);
    }
    messages.push(message);
    for (const call of calls) {
      // The model can mend a bad call, so it is told of the error.
      const content = finished ? await run(skills, call, conversation).catch(String) : unfinished;
      messages.push({ role: "tool", tool_call_id: call.id, content });
    }
  }
  throw new Error(`The model gave no answer in ${MAX_TURNS} turns.`);
}

async function run(
  skills: Client,
  call: OpenAI.ChatCompletionMessageFunctionToolCall,
  conversation: string,
): Promise<string> {
  const { content } = await skills.callTool({
    name: call.function.name,
    // skillhost takes the model's own text. `JSON.parse` would round an id past 2^53.
    arguments: call.function.arguments as never,
    _meta: { "skillhost/conversation": conversation },
  });
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

const question = process.argv[2];
if (!question) {
  throw new Error("Usage: node agent.ts QUESTION");
}
const skills = new Client({ name: "example-agent", version: "1.0.0" });
const command = process.env.SKILLHOST ?? "skillhost";
await skills.connect(new StdioClientTransport({ command, args: ["--trust", "mcp"] }));
try {
  console.log(await answer(skills, question));
} finally {
  await skills.close();
}
