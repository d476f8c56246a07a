/**
 * The component's exports. Imports run once, at build time, and every call starts from a snapshot
 * of the memory that they leave behind.
 */

// The globals must exist before the handler's modules run.
import "./globals.ts";

import * as exported from "skillhost:handler";
import { makeContext } from "../src/context.ts";
import { HostError, SkillError } from "../src/errors.ts";
import { encode } from "../src/host.ts";
import { host, identity } from "./imports.ts";
import { inspect } from "./inspect.ts";
import { settle } from "./loop.ts";

// Spread, so that a missing export gets the message below rather than the bundler's.
const { run: handler } = { ...exported };
if (typeof handler !== "function") {
  throw new TypeError("the handler must export a function: run(context, params)");
}

export function name(): string {
  return SKILL_NAME;
}

export function run(params: string): string {
  try {
    return encode(settle(() => handler?.(makeContext(host, identity()), JSON.parse(params))));
  } catch (error) {
    const forUser =
      error instanceof SkillError || (error instanceof HostError && error.kind === "skill_error");
    // A thrown variant is how componentize-qjs returns the WIT `failure`.
    throw forUser
      ? { tag: "user", val: error.message.toWellFormed() }
      : { tag: "internal", val: inspect(error).toWellFormed() };
  }
}
