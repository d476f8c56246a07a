// A `skillhost serve` of this process's own.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { dirname, join, resolve, sep } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { StartError } from "./errors.ts";

/** The first four are the command's flags. */
export interface StartOptions {
  skills?: string | string[];
  config?: string;
  state?: string;
  trust?: boolean;
  cwd?: string;
  /** Added to this process's environment. */
  env?: Record<string, string>;
  binary?: string;
}

export interface Child {
  url: string;
  token: string;
  stop(): Promise<void>;
}

/** Enough of its log to say why it did not start. */
const KEPT_CHARACTERS = 16_000;

/** It stops when its stdin closes, which the system sees to if this process is killed. */
export async function start(options: StartOptions): Promise<Child> {
  const program = find(options.binary);
  const child = spawn(program, ["serve", "--child", "--json", ...flags(options)], {
    cwd: options.cwd,
    env: { ...process.env, ...options.env },
    // A Ctrl-C that this process survives must not stop it.
    detached: true,
  });
  let said = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    said = (said + text).slice(-KEPT_CHARACTERS);
    process.stderr.write(text);
  });
  const closed = new Promise<void>((done) => child.once("close", () => done()));
  const banner = await new Promise<string>((done, fail) => {
    createInterface(child.stdout).once("line", done);
    child.once("error", (cause) => {
      const advice = "give the path of skillhost as `binary` or in SKILLHOST_BIN";
      const where = options.cwd ? ` in ${options.cwd}` : "";
      fail(new StartError(`cannot run ${program}${where}; ${advice}`, { cause }));
    });
    closed.then(() => fail(new StartError(`${program} exited with ${child.exitCode}: ${said}`)));
  });

  // A script that forgets `close` still ends.
  const handles = [child, child.stdin as Socket, child.stdout as Socket, child.stderr as Socket];
  for (const handle of handles) handle.unref();
  const { url, token } = JSON.parse(banner) as Child;
  const stop = () => {
    for (const handle of handles) handle.ref();
    child.stdin.end();
    return closed;
  };
  return { url, token, stop };
}

function flags({ skills = [], config, state, trust }: StartOptions): string[] {
  return [
    "--listen=127.0.0.1:0",
    ...[skills].flat().map((folder) => `--skills=${folder}`),
    ...(config === undefined ? [] : [`--config=${config}`]),
    ...(state === undefined ? [] : [`--state=${state}`]),
    ...(trust ? ["--trust"] : []),
  ];
}

function find(binary: string | undefined): string {
  const named = binary || process.env.SKILLHOST_BIN;
  // The child may have another working directory.
  if (named) return named.includes(sep) ? resolve(named) : named;
  // Not `new URL(path, import.meta.url)`, which a bundler takes for an asset.
  const own = join(dirname(fileURLToPath(import.meta.url)), "..", "bin", "skillhost");
  return existsSync(own) ? own : "skillhost";
}
