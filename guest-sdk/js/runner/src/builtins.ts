/** The modules that come with Node.js. What is missing here says so when it is used. */

import { parseArgs } from "@pkgjs/parseargs";
import assert from "assert";
import events from "events";
import { format, inspect, stripVTControlCharacters } from "node-inspect-extracted";
import path from "path-browserify";
import stream from "readable-stream";
import { StringDecoder } from "string_decoder";
import util from "util";
import * as crypto from "./crypto.ts";
import { absolute } from "./disk.ts";
import { fs, promises } from "./fs.ts";
import { createInterface } from "./readline.ts";
import { timers } from "./timers.ts";

const NO_PROGRAMS = "a script cannot start other programs here";
const NO_SOCKETS = "a script has no sockets here; use fetch";
const NO_THREADS = "a script cannot start threads here";
const UNSUPPORTED = "it is not part of the JavaScript runtime here";

const MISSING: Record<string, string> = {
  ...each("child_process cluster", NO_PROGRAMS),
  ...each("dgram dns dns/promises http http2 https net tls", NO_SOCKETS),
  ...each("worker_threads", NO_THREADS),
  ...each("async_hooks querystring sqlite test v8 vm zlib", UNSUPPORTED),
};

function each(names: string, why: string): Record<string, string> {
  return Object.fromEntries(names.split(" ").map((name) => [name, why]));
}

export const pathToFileURL = (file: string): URL =>
  new URL(`file://${absolute(file).replace(/[%?#\\]/g, encodeURIComponent)}`);
export const fileURLToPath = (url: string | URL): string => absolute(new URL(url));

const os = {
  EOL: "\n",
  arch: () => process.arch,
  availableParallelism: () => 1,
  cpus: () => [],
  homedir: () => process.env.HOME ?? "/tmp",
  hostname: () => "localhost",
  platform: () => process.platform,
  tmpdir: () => "/tmp",
  type: () => "Linux",
};

const MODULES: Record<string, object> = {
  assert,
  "assert/strict": assert.strict,
  buffer: { Buffer },
  console,
  crypto: { ...crypto },
  events,
  fs,
  "fs/promises": promises,
  os,
  path: Object.assign(path, { posix: path }),
  "path/posix": path,
  perf_hooks: { performance },
  process,
  readline: { createInterface },
  "readline/promises": { createInterface },
  stream,
  "stream/promises": stream.promises,
  string_decoder: { StringDecoder },
  timers,
  "timers/promises": {
    setTimeout: (ms: number, value: unknown) => new Promise((done) => setTimeout(done, ms, value)),
  },
  tty: { isatty: () => false },
  url: { URL, URLSearchParams, fileURLToPath, pathToFileURL },
  util: { ...util, TextDecoder, TextEncoder, format, inspect, parseArgs, stripVTControlCharacters },
};

export function builtin(specifier: string): object | undefined {
  const name = specifier.replace(/^node:/, "");
  if (name === "process" || name === "console") return MODULES[name];
  if (Object.hasOwn(MISSING, name)) MODULES[name] = {};
  if (Object.hasOwn(MODULES, name)) return complete(name, MODULES[name]);
  return name === specifier ? undefined : complete(name, {});
}

/** Many scripts import what they use on one branch only, so it is the use that fails. */
function complete(name: string, module: object): object {
  return new Proxy(module, {
    get(_, key): unknown {
      // Code asks for these to tell what kind of value it has.
      const isProbe = typeof key === "symbol" || /^(then|default|toJSON|_.*)$/.test(key);
      if (isProbe || key in module) return Reflect.get(module, key);
      return function missing(): never {
        throw new Error(`${name}.${key} cannot be used: ${MISSING[name] ?? UNSUPPORTED}`);
      };
    },
  });
}
