// Both generations of the TypeScript client list every tool, and take every result in values.json.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/client/validators/ajv";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const values = JSON.parse(readFileSync("values.json", "utf8"));
const info = { name: "test", version: "1" };
const url = new URL(`${process.argv[2]}/mcp`);
const newer = (mode) => new Client(info, { versionNegotiation: { mode } });

for (const [client, transport] of [
  [new OldClient(info), new OldHttp(url)],
  [newer("legacy"), new StreamableHTTPClientTransport(url)],
  [newer({ pin: "2026-07-28" }), new StreamableHTTPClientTransport(url)],
]) {
  await client.connect(transport);
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name).sort(), Object.keys(values).sort());
  const ajv = new AjvJsonSchemaValidator();
  for (const { name, inputSchema, outputSchema } of tools) {
    assert.ok(outputSchema, name);
    assert.doesNotThrow(() => ajv.getValidator(inputSchema), name);
    const result = await client.callTool({ name, arguments: values[name] });
    assert.deepEqual(result.structuredContent, values[name], JSON.stringify(result));
  }
  await client.close();
}
