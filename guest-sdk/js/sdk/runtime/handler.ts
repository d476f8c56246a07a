/** The handler's module. */

import load from "skillhost:handler";
import type { Context } from "../src/context.ts";
import type { Toolbox } from "../src/toolbox.ts";
import { settle } from "./loop.ts";

export type Handler = (context: Context, params: unknown) => unknown;

export interface Exports {
  run?: Handler;
  tools?: Record<string, Handler> | Toolbox;
}

/** Runs the top level. Unless that awaits, what it has queued is left for the call. */
export function loadHandler(): Exports {
  let exports: Exports | undefined;
  const loading = load((delivered) => {
    exports = { ...delivered };
  });
  if (!exports) settle(() => loading);
  const { run, tools } = exports ?? {};
  if (typeof run === "function") return { run };
  if (Object.keys(tools ?? {}).length > 0) return { tools };
  throw new TypeError(
    "the handler must export a function: run(context, params), or `tools`, an object of them",
  );
}
