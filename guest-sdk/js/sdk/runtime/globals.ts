/** The web and Node.js globals that handlers and their dependencies expect. */

// The loop comes first, so that the additions build on it.
import { isCalling, now } from "./loop.ts";
import "./dynamic.ts";
import "./locales.ts";

import random from "wasi:random/random@0.2.0";
import { makeLog } from "../src/context.ts";
import { addition } from "./additions/index.ts";
import { fetch } from "./client.ts";
import { isDescribing, variables } from "./environment.ts";
import { Headers, Request, Response } from "./fetch.ts";
import { host } from "./imports.ts";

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
  if (!isCalling() && !isDescribing())
    throw new Error("randomness drawn at build time would repeat in every call");
  return random.getRandomBytes(BigInt(length));
}

const crypto = {
  get subtle(): unknown {
    return addition<{ subtle: unknown }>("subtle")?.subtle;
  },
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

const process = Object.defineProperty({}, "env", { get: variables, enumerable: true });

Object.assign(globalThis, { console, crypto, process, self: globalThis });
Object.assign(globalThis, { fetch, Headers, Request, Response });
Object.defineProperty(globalThis, "performance", { value: { now } });
