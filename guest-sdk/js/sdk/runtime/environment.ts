/** `process.env`, which a build does not have. */

import environment from "wasi:cli/environment@0.2.0";
import { callerInSource } from "./inspect.ts";
import { isCalling } from "./loop.ts";

type Variables = Record<string, string | undefined>;

let actual: Variables | undefined;
let madeUp: Variables | undefined;
const readByPackages = new Set<string>();

// Packages look for NODE_ENV and the like as they load, and do without. The author would not.
const noneYet = new Proxy<Variables>(
  {},
  {
    get(_, name): undefined {
      if (callerInSource() === undefined) return void readByPackages.add(String(name));
      throw new Error(`process.env.${String(name)} is read at build time; read it inside run()`);
    },
  },
);

export function variables(): Variables {
  if (!isCalling()) return madeUp ?? noneYet;
  actual ??= Object.fromEntries(environment.getEnvironment());
  return actual;
}

/** Whether this call has a variable that a package found unset at build time. */
export function packagesMissedVariables(): boolean {
  return [...readByPackages].some((name) => Object.hasOwn(variables(), name));
}

/** For a run that only describes the tools, and of which no snapshot is kept. */
export function describeWith(values: Variables): void {
  madeUp = values;
}

export function isDescribing(): boolean {
  return madeUp !== undefined;
}
