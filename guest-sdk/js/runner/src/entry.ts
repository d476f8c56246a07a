/** The component's exports. A script ends with an exit through WASI, from wherever it is. */

// In this order, since each is there for the packages that the later ones load.
import "./early.ts";
import "./process.ts";
import "./globals.ts";

import { beginCall } from "../skillhost-sdk/runtime/loop.ts";
import { runMain } from "./loader.ts";
import { exit, start, uncaught } from "./process.ts";
import { turn } from "./timers.ts";

/** What Node.js exits with when a top-level `await` can never end. */
const UNSETTLED = 13;

export function name(): string {
  return "script-runner";
}

export function run(orders: string): never {
  const { argv, cwd }: { argv: string[]; cwd: string } = JSON.parse(orders);
  beginCall();
  start(argv);
  process.chdir(cwd);
  let isSettled = false;
  runMain(argv[0])
    .catch(uncaught)
    .then(() => {
      isSettled = true;
    });
  for (;;) {
    try {
      if (!turn()) exit(isSettled ? process.exitCode : UNSETTLED);
    } catch (error) {
      uncaught(error);
    }
  }
}
