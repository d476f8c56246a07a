/** `process`, and the two ways in which a script ends. */

import environment from "wasi:cli/environment@0.2.0";
import wasi from "wasi:cli/exit@0.2.12";
import EventEmitter from "events";
import { inspect } from "node-inspect-extracted";
import { Readable, Writable } from "readable-stream";
import * as disk from "./disk.ts";
import * as stdio from "./stdio.ts";
import { nanoseconds, nextTick, now } from "./timers.ts";

let isExiting = false;

export function exit(code: unknown = process.exitCode): never {
  process.exitCode = Number(code ?? 0);
  if (!isExiting) {
    isExiting = true;
    process.emit("exit", process.exitCode);
  }
  return wasi.exitWithCode(Number(process.exitCode) & 0xff);
}

/** Ends the script, unless it listens for uncaught exceptions. */
export function uncaught(error: unknown): void {
  if (process.listenerCount("uncaughtException") > 0) {
    process.emit("uncaughtException", error as Error);
    return;
  }
  stdio.write(2, `${error instanceof Error ? "" : "Uncaught "}${inspect(error)}\n`);
  exit(1);
}

function output(fd: 1 | 2): Writable {
  const stream = new Writable({
    write(bytes, _, done): void {
      stdio.write(fd, bytes);
      done();
    },
  });
  return Object.assign(stream, { fd, end: (last?: string) => last && stream.write(last) });
}

function hrtime([seconds, rest] = [0, 0]): [number, number] {
  const passed = nanoseconds() - BigInt(seconds) * 1_000_000_000n - BigInt(rest);
  return [Number(passed / 1_000_000_000n), Number(passed % 1_000_000_000n)];
}

/** For what is known only in a call. */
export function start(argv: string[]): void {
  Object.assign(process.env, Object.fromEntries(environment.getEnvironment()));
  process.argv.push(process.execPath, ...argv);
}

Object.setPrototypeOf(process, new EventEmitter());
Object.assign(process, {
  arch: "wasm32",
  argv0: "node",
  execArgv: [],
  execPath: "node",
  pid: 1,
  platform: "linux",
  version: "v22.0.0",
  versions: { node: "22.0.0" },
  chdir: disk.chdir,
  cwd: disk.cwd,
  emitWarning: (warning: unknown) => stdio.write(2, `Warning: ${String(warning)}\n`),
  exit,
  nextTick,
  hrtime: Object.assign(hrtime, { bigint: nanoseconds }),
  uptime: () => now() / 1000,
  stdout: output(1),
  stderr: output(2),
  stdin: Object.assign(
    new Readable({
      read(): void {
        const bytes = stdio.read();
        setImmediate(() => this.push(bytes.length > 0 ? bytes : null));
      },
    }),
    { fd: 0 },
  ),
});
Object.assign(globalThis, {
  onunhandledrejection({ reason, promise }: PromiseRejectionEvent): void {
    if (!process.emit("unhandledRejection", reason, promise)) uncaught(reason);
  },
});
