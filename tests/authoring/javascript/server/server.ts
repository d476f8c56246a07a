#!/usr/bin/env node
import "dotenv/config";
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
import { forecast } from "./lib/api.js";

const KEY = process.env.WEATHER_KEY;
if (!KEY) {
  console.error("Set WEATHER_KEY.");
  process.exit(1);
}

const server = new McpServer({ name: "weather", version: "1.0.0" });

server.registerTool(
  "get-forecast",
  {
    description: "Tells tomorrow's weather.",
    inputSchema: { city: z.string().describe("Its name."), days: z.number().default(1) },
    outputSchema: { high: z.number() },
  },
  async ({ city, days }, { sendNotification, _meta }) => {
    const params = { progressToken: _meta.progressToken, progress: 1 };
    await sendNotification({ method: "notifications/progress", params });
    const high = await forecast(city, days, KEY);
    if (high === undefined)
      return { isError: true, content: [{ type: "text", text: "No such city." }] };
    return { content: [{ type: "text", text: String(high) }], structuredContent: { high } };
  },
);
server.tool("units", "Names the units.", async () => ({
  content: ["Celsius", "millimetres"].map((text) => ({ type: "text", text })),
}));
server.tool("icon", "Draws the sky.", async () => ({
  content: [{ type: "image", mimeType: "image/png", data: "AAAA" }],
  structuredContent: { sky: "clear" },
}));
server.tool("history", "Reads old weather.", async () => ({
  content: [{ type: "text", text: await readFile("history.txt", "utf8") }],
}));
server.prompt("small-talk", () => ({ messages: [] }));

async function main() {
  process.on("SIGINT", () => process.exit(0));
  setInterval(() => {}, 60_000).unref();
  await server.connect(new StdioServerTransport());
  console.error("Running on stdio");
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  main().catch((error) => {
    console.error("Fatal:", error);
    process.exit(1);
  });
}
