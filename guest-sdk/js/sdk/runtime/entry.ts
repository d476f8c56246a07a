/**
 * The component's exports. The top level runs once, at build time, and every call starts from a
 * snapshot of the memory that it leaves behind.
 */

// The globals must exist before the handler's modules run.
import "./globals.ts";

import toolset from "skillhost:skill/toolset@1.0.0";
import { makeContext } from "../src/context.ts";
import { HostError, SkillError } from "../src/errors.ts";
import { decode, encodeForHost } from "../src/json.ts";
import { isToolbox, type Toolbox } from "../src/toolbox.ts";
import { send } from "./client.ts";
import { packagesMissedVariables } from "./environment.ts";
import { type Handler, loadHandler } from "./handler.ts";
import { host as blocking, identity } from "./imports.ts";
import { inspect } from "./inspect.ts";
import { beginCall, settle } from "./loop.ts";

const { run: only, tools = {} } = loadHandler();
const host = { ...blocking, send };

function handlerOf(tool: string): Handler {
  if (isToolbox(tools)) {
    const toolbox = packagesMissedVariables() ? (loadHandler().tools as Toolbox) : tools;
    return (context, params) => toolbox.call(tool, context, params);
  }
  if (Object.hasOwn(tools, tool)) return tools[tool] as Handler;
  throw new TypeError(`the manifest has the tool ${tool}, and the handler's \`tools\` does not`);
}

export function name(): string {
  return SKILL_NAME;
}

export function run(params: string): string {
  try {
    beginCall();
    const handler = only ?? handlerOf(toolset.tool());
    return encodeForHost(settle(() => handler(makeContext(host, identity()), decode(params))));
  } catch (error) {
    const forUser =
      error instanceof SkillError || (error instanceof HostError && error.kind === "skill_error");
    // A thrown variant is how componentize-qjs returns the WIT `failure`.
    throw forUser
      ? { tag: "user", val: error.message.toWellFormed() }
      : { tag: "internal", val: inspect(error).toWellFormed() };
  }
}
