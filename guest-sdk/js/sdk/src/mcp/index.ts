/** Serves the tools of an MCP server: `export const tools = toolsFrom(() => import("./server.ts"))`. */

import type { Context } from "../context.ts";
import { SkillError } from "../errors.ts";
import type { Level } from "../host.ts";
import type { Description, Toolbox } from "../toolbox.ts";
import { Session } from "./session.ts";

interface Page {
  tools: {
    name: string;
    title?: string;
    description?: string;
    inputSchema: object;
    outputSchema?: object;
  }[];
  nextCursor?: string;
}

interface Result {
  content?: { type: string; text?: string }[];
  structuredContent?: unknown;
  isError?: boolean;
}

const LEVELS: Record<string, Level> = {
  debug: "debug",
  info: "info",
  notice: "info",
  warning: "warn",
};

/** The server starts anew in each call, so its top level sees that call's environment. */
export function toolsFrom(load: () => Promise<unknown>): Toolbox {
  const session = new Session();
  return {
    [Symbol.toStringTag]: "Toolbox",

    async describe(warn) {
      const capabilities = await session.start(load);
      for (const feature of ["resources", "prompts"].filter((it) => it in capabilities)) {
        warn(`the server offers ${feature}, and a skill has only its tools`);
      }
      const described: [string, Description][] = [];
      const listed = "tools" in capabilities ? await list(session) : [];
      for (const { name, title, description, inputSchema, outputSchema } of listed) {
        if (!description) warn(`${name} has no description, by which a model would choose it`);
        // A tool does not say beforehand whether it gives a picture.
        const returns: Description["returns"] = outputSchema ?? "json_or_content";
        const schemas = { parameters: inputSchema, returns };
        described.push([name, { description: description || title || name, ...schemas }]);
      }
      if (described.length === 0) throw new Error("The server has no tools.");
      return Object.fromEntries(described);
    },

    async call(name, context, params) {
      JSON.stringify(params, refuseBigInt);
      session.onNotification = (method, notice) => relay(context, method, notice);
      await session.start(load);
      const request = { name, arguments: params, _meta: { progressToken: context.callId } };
      const isPromised = async () =>
        (await list(session)).some((tool) => tool.name === name && tool.outputSchema);
      return resultOf(await session.ask<Result>("tools/call", request), isPromised);
    },
  };
}

async function list(session: Session): Promise<Page["tools"]> {
  const tools: Page["tools"] = [];
  let cursor: string | undefined;
  do {
    const page = await session.ask<Page>("tools/list", { cursor });
    tools.push(...page.tools);
    cursor = page.nextCursor;
  } while (cursor);
  return tools;
}

function refuseBigInt(key: string, value: unknown): unknown {
  if (typeof value !== "bigint") return value;
  throw new SkillError(`${key} is ${value}, which the MCP SDK would round: it is past 2^53.`);
}

function relay(context: Context, method: string, notice: Record<string, unknown>): void {
  if (method === "notifications/message") {
    context.log[LEVELS[String(notice.level)] ?? "error"](notice.data);
  } else if (method === "notifications/progress") {
    const { progress, total, message } = notice as {
      progress: number;
      total?: number;
      message?: string;
    };
    context.progress(progress, total, message);
  }
}

/** A picture comes before a structure, unless a schema has promised that. */
async function resultOf(result: Result, isPromised: () => Promise<boolean>): Promise<unknown> {
  const { content = [], structuredContent, isError } = result;
  const texts = content.filter(({ type }) => type === "text").map(({ text }) => text);
  if (isError) throw new SkillError(texts.join("\n") || "The tool failed.");
  const isText = texts.length === content.length;
  if (structuredContent === undefined) return isText ? texts.join("\n") : content;
  if (isText || (await isPromised())) return structuredContent;
  const told = { type: "text", text: JSON.stringify(structuredContent) };
  return texts.length > 0 ? content : [...content, told];
}
