/** The web and Node.js globals that handlers and their dependencies expect. */

// The loop comes first, so that core-js builds on it.
import { isCalling, now } from "./loop.ts";
import "core-js/actual/promise/index.js";
import "core-js/actual/array/from-async.js";
import "core-js/actual/structured-clone.js";
import "core-js/actual/url/index.js";

import { TextDecoder, TextEncoder } from "skillhost:encoding";
import environment from "wasi:cli/environment@0.2.0";
import random from "wasi:random/random@0.2.0";
import { makeLog } from "../src/context.ts";
import { Headers, Request, Response } from "./fetch.ts";
import { host } from "./imports.ts";
import { callerInSource } from "./inspect.ts";

async function fetch(...args: ConstructorParameters<typeof globalThis.Request>): Promise<unknown> {
  const request = new globalThis.Request(...args);
  try {
    return await host.send(request);
  } catch (cause) {
    throw new TypeError("fetch failed", { cause });
  }
}

const log = makeLog({ log: (level, parts) => isCalling() && host.log(level, parts) });
const plain = ["log", "dir", "table", "trace", "group", "groupCollapsed"];
// The journal has no nesting, and times each call itself.
const silent = ["groupEnd", "time", "timeLog", "timeEnd", "count", "countReset", "clear"];
const console = {
  ...log,
  ...Object.fromEntries(plain.map((name) => [name, log.info])),
  ...Object.fromEntries(silent.map((name) => [name, () => {}])),
  assert(holds: unknown, ...parts: unknown[]): void {
    if (!holds) log.error("Assertion failed:", ...parts);
  },
};

function randomBytes(length: number): Uint8Array<ArrayBuffer> {
  if (!isCalling()) throw new Error("randomness drawn at build time would repeat in every call");
  return random.getRandomBytes(BigInt(length));
}

const crypto = {
  getRandomValues<T extends ArrayBufferView>(array: T): T {
    new Uint8Array(array.buffer, array.byteOffset).set(randomBytes(array.byteLength));
    return array;
  },
  randomUUID(): string {
    const hex = Array.from(randomBytes(16), (byte, at) => {
      const marked = at === 6 ? (byte & 0x0f) | 0x40 : at === 8 ? (byte & 0x3f) | 0x80 : byte;
      return marked.toString(16).padStart(2, "0");
    });
    return hex.join("").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};

// QuickJS's own generator is seeded before the snapshot, so every call would draw the same numbers.
const drawAtBuildTime = Math.random;
const POOL_BYTES = 512;
let pool = new DataView(new ArrayBuffer(0));
let drawn = 0;
Math.random = (): number => {
  if (!isCalling()) return drawAtBuildTime();
  if (drawn === pool.byteLength) [pool, drawn] = [new DataView(randomBytes(POOL_BYTES).buffer), 0];
  drawn += 8;
  return ((pool.getUint32(drawn - 8) >>> 11) * 2 ** 32 + pool.getUint32(drawn - 4)) / 2 ** 53;
};

// Packages look for NODE_ENV and the like as they load, and do without. The author would not.
const noEnvironmentYet = new Proxy<Record<string, string>>(
  {},
  {
    get(_, name): undefined {
      if (callerInSource() === undefined) return;
      throw new Error(`process.env.${String(name)} is read at build time; read it inside run()`);
    },
  },
);
let variables: Record<string, string> | undefined;
const process = {
  get env(): Record<string, string> {
    if (!isCalling()) return noEnvironmentYet;
    variables ??= Object.fromEntries(environment.getEnvironment());
    return variables;
  },
};

Object.assign(globalThis, { console, crypto, fetch, process, self: globalThis });
Object.assign(globalThis, { Headers, Request, Response, TextDecoder, TextEncoder });
Object.defineProperty(globalThis, "performance", { value: { now } });
