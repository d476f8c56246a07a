/**
 * The component's exports. Imports run once, at build time, and every call starts from a snapshot
 * of the memory that they leave behind.
 */

// The globals must exist before the handler's modules run.
import "./globals.ts";

import * as exported from "skillhost:handler";
import toolset from "skillhost:skill/toolset@1.0.0";
import { makeContext } from "../src/context.ts";
import { HostError, SkillError } from "../src/errors.ts";
import { encode } from "../src/host.ts";
import { host, identity } from "./imports.ts";
import { inspect } from "./inspect.ts";
import { settle } from "./loop.ts";

// Spread, so that a missing export gets the message below rather than the bundler's.
const { run: only, tools } = { ...exported };
const byName = new Map(Object.entries(typeof only === "function" ? {} : (tools ?? {})));
if (typeof only !== "function" && byName.size === 0) {
  throw new TypeError(
    "the handler must export a function: run(context, params), or `tools`, an object of them",
  );
}

function handlerOf(tool: string): (context: unknown, params: unknown) => unknown {
  const handler = byName.get(tool) ?? only;
  if (handler) return handler;
  throw new TypeError(`the manifest has the tool ${tool}, and the handler's \`tools\` does not`);
}

export function name(): string {
  return SKILL_NAME;
}

export function run(params: string): string {
  try {
    const handler = handlerOf(toolset.tool());
    return encode(settle(() => handler(makeContext(host, identity()), JSON.parse(params))));
  } catch (error) {
    const forUser =
      error instanceof SkillError || (error instanceof HostError && error.kind === "skill_error");
    // A thrown variant is how componentize-qjs returns the WIT `failure`.
    throw forUser
      ? { tag: "user", val: error.message.toWellFormed() }
      : { tag: "internal", val: inspect(error).toWellFormed() };
  }
}
