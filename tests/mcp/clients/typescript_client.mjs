// Both generations of the official TypeScript client, over stdio and against argv[2].

import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const info = { name: "test", version: "1" };
const capabilities = { elicitation: {} };
const url = new URL(process.argv[2]);
const stdio = { command: process.env.SKILLHOST, args: ["mcp"], env: process.env };

async function exercise(client, transport, elicitation, callTool) {
  const answers = [{ action: "decline" }, { action: "accept", content: { approve: true } }];
  client.setRequestHandler(elicitation, () => answers.pop());
  await client.connect(transport);
  const call = (name, args, options) => callTool({ name, arguments: args }, options);

  // Having seen the list, the client checks results against their output schemas.
  const { tools } = await client.listTools();
  assert.deepEqual(tools[0].outputSchema.required, ["value"]);
  const product = await call("calculator", { expression: "6*7" });
  assert.deepEqual(product.structuredContent, { value: 42 });
  assert.equal((await call("calculator", {})).isError, true);
  await assert.rejects(call("absent", {}), { code: -32602 });
  const list = await call("probe", { steps: [{ op: "echo", value: [1] }] });
  assert.equal(list.content[0].text, "[1]");

  assert.deepEqual((await call("other", { a: 1 })).structuredContent, { a: 1 });
  assert.match((await call("other", { a: 1 })).content[0].text, /approval_denied/);
  assert.deepEqual(answers, []);
  assert.match(client.getInstructions(), /approval_required/);

  const value = [
    { type: "image", data: "YQ==", mimeType: "image/png" },
    { type: "resource", resource: { uri: "file:///a.csv", text: "a,b" } },
  ];
  assert.deepEqual((await call("child", { steps: [{ op: "echo", value }] })).content, value);

  // The guest holds a lock, so the next call succeeds only if it was stopped.
  const abort = new AbortController();
  const steps = [{ op: "progress", done: 1 }, { op: "spin" }];
  const options = { signal: abort.signal, onprogress: () => abort.abort() };
  await assert.rejects(call("probe", { steps }, options));
  assert.equal(abort.signal.aborted, true);
  assert.equal((await call("probe", {})).isError, false);

  const prompt = await client.getPrompt({ name: "review", arguments: { arguments: "main.ts" } });
  assert.match(prompt.messages[0].content.text, /Review main\.ts\./);
}

for (const transport of [new OldStdio(stdio), new OldHttp(url)]) {
  const client = new OldClient(info, { capabilities });
  const callTool = (request, options) => client.callTool(request, undefined, options);
  await exercise(client, transport, ElicitRequestSchema, callTool);
  await client.close();
}

for (const mode of ["legacy", { pin: "2026-07-28" }]) {
  for (const transport of [
    new StdioClientTransport(stdio),
    new StreamableHTTPClientTransport(url),
  ]) {
    const client = new Client(info, { capabilities, versionNegotiation: { mode } });
    await exercise(client, transport, "elicitation/create", client.callTool.bind(client));

    const extension = new SkillsClient(client);
    const [skill] = (await extension.list()).skills;
    const file = await extension.read(skill);
    assert.equal(file.verified, true);
    assert.match(file.text, /Review \$ARGUMENTS\./);
    await client.close();
  }
}
