// A server of the official SDK from the era of sessions becomes a toolset.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const sessions = new Map();
let runs = 0;

async function open() {
  const server = new McpServer({ name: "greetings", version: "1.0.0" });
  const tool = { description: "Greets someone.", inputSchema: { name: z.string() } };
  server.registerTool("say.hello", tool, ({ name }) => {
    runs += 1;
    return { content: [{ type: "text", text: `Hello, ${name}!` }] };
  });
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
    onsessionclosed: (id) => sessions.delete(id),
  });
  await server.connect(transport);
  return transport;
}

const web = createServer(async (request, response) => {
  const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await open());
  await transport.handleRequest(request, response);
}).listen(0, "127.0.0.1");
await once(web, "listening");

const skillhost = (...words) =>
  new Promise((resolve, reject) => {
    execFile(process.env.SKILLHOST, ["--trust", "--json", ...words], (_, stdout, stderr) =>
      stdout ? resolve(JSON.parse(stdout)) : reject(new Error(stderr)),
    );
  });

await skillhost("new", "greetings", "--from", `http://127.0.0.1:${web.address().port}/mcp`);
const file = "skills/greetings/manifest.yaml";
assert.match(readFileSync(file, "utf8"), /revision: 2025-11-25/);
assert.equal((await skillhost("call", "say_hello", "name=Ada")).result, "Hello, Ada!");

// With no revision, the first request is turned away, and the tool still runs once.
writeFileSync(file, readFileSync(file, "utf8").replace(/ +revision: .*\n/, ""));
assert.equal((await skillhost("call", "say_hello", "name=Bob")).result, "Hello, Bob!");
assert.equal(runs, 2);
web.close();
web.closeAllConnections();
