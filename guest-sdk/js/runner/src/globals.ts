/** The globals of Node.js that are not modules. */

import { format, inspect } from "node-inspect-extracted";
import { fetch } from "../skillhost-sdk/runtime/client.ts";
import { Headers, Request, Response } from "../skillhost-sdk/runtime/fetch.ts";
import { getRandomValues, randomUUID } from "./crypto.ts";
import { now, timers } from "./timers.ts";

let indent = "";
const [counts, started] = [new Map<string, number>(), new Map<string, number>()];

const printer =
  (stream: "stdout" | "stderr") =>
  (...parts: unknown[]): void =>
    void process[stream].write(`${format(...parts).replace(/^/gm, indent)}\n`);
const [log, error] = [printer("stdout"), printer("stderr")];

Object.assign(console, {
  log,
  info: log,
  debug: log,
  table: log,
  error,
  warn: error,
  trace: error,
});
Object.assign(console, {
  assert: (holds: unknown, ...parts: unknown[]) => holds || error("Assertion failed", ...parts),
  clear: () => {},
  count(label = "default"): void {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  dir: (value: unknown, options?: object) => log(inspect(value, options)),
  group(...parts: unknown[]): void {
    if (parts.length > 0) log(...parts);
    indent += "  ";
  },
  groupEnd(): void {
    indent = indent.slice(2);
  },
  time: (label = "default") => void started.set(label, now()),
  timeEnd: (label = "default") =>
    log(`${label}: ${(now() - (started.get(label) ?? 0)).toFixed(3)}ms`),
});

// Its timer must not keep a script alive that has nothing left to do.
AbortSignal.timeout = (ms): AbortSignal => {
  const controller = new AbortController();
  const reason = new DOMException("The operation was aborted due to timeout", "TimeoutError");
  timers.setTimeout(() => controller.abort(reason), ms).unref();
  return controller.signal;
};

Object.assign(globalThis, { Headers, Request, Response });
Object.assign(globalThis, { crypto: { getRandomValues, randomUUID }, fetch });
Object.defineProperty(globalThis, "global", { value: globalThis });
Object.defineProperty(globalThis, "performance", { value: { now } });
