/**
 * The parts of the platform that a handler holds only if its source may use them.
 *
 * Each is a script, which builder/additions.js makes from a module of this folder. One that the
 * source names runs at build time. Any other runs in the calls that touch it.
 */

import additions from "skillhost:additions";

// biome-ignore lint/security/noGlobalEval: the scripts are the SDK's own.
const evaluate = globalThis.eval;
const loaded = new Map<string, Record<string, unknown>>();
/** The globals that stand for an addition which has not run yet. */
const promised = new Set<string>();

export function isBundled(name: string): boolean {
  return name in additions;
}

/** An addition's exports, if it is bundled. */
export function addition<Exports>(name: string): Exports | undefined {
  const found = additions[name];
  if (found && !loaded.has(name)) {
    // A polyfill that finds its own name takes it for the real thing.
    const missing = found.globals.filter((global) => promised.delete(global));
    for (const global of missing) Reflect.deleteProperty(globalThis, global);
    const exports = evaluate(found.script);
    loaded.set(name, exports);
    for (const global of missing) define(global, exports[global]);
  }
  return loaded.get(name) as Exports | undefined;
}

function define(name: string, value: unknown): void {
  promised.delete(name);
  Object.defineProperty(globalThis, name, { value, configurable: true, writable: true });
}

for (const [name, { globals }] of Object.entries(additions)) {
  for (const global of globals) {
    promised.add(global);
    Object.defineProperty(globalThis, global, {
      configurable: true,
      get: () => addition<Record<string, unknown>>(name)?.[global],
      set: (value) => define(global, value),
    });
  }
}
for (const [name, { eager }] of Object.entries(additions)) if (eager) addition(name);
