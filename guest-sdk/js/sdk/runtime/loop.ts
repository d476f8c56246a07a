/**
 * The event loop.
 *
 * QuickJS runs its own job queue only after an export has returned, which is too late for a result.
 * So the build lowers `async` to generators, and `Promise` is replaced by one that queues here.
 */

import clock from "wasi:clocks/monotonic-clock@0.2.0";

type Task = (...args: unknown[]) => void;

interface Timer {
  due: number;
  every: number | null;
  task: () => void;
}

let microtasks: Task[] = [];
const timers = new Map<number, Timer>();
let lastTimer = 0;
let calling = false;

/** False while the snapshot is being made, when the host's imports must not be used. */
export function isCalling(): boolean {
  return calling;
}

export function now(): number {
  return calling ? Number(clock.now()) / 1e6 : 0;
}

/** Runs the loop until `start`'s promise settles. Timers that are not yet due are dropped. */
export function settle(start: () => unknown): unknown {
  calling = true;
  const outcomes: PromiseSettledResult<unknown>[] = [];
  new Promise((resolve) => resolve(start())).then(
    (value) => outcomes.push({ status: "fulfilled", value }),
    (reason) => outcomes.push({ status: "rejected", reason }),
  );
  for (;;) {
    while (microtasks.length > 0) {
      const batch = microtasks;
      microtasks = [];
      for (const task of batch) task();
    }
    const [outcome] = outcomes;
    if (outcome?.status === "rejected") throw outcome.reason;
    const next = nextTimer();
    // Immediates still run, because that is when an unhandled rejection is reported.
    if (outcome && next?.[1].due !== IMMEDIATE) return outcome.value;
    if (!next) throw new Error("the handler waits for a promise that nothing can settle");
    fire(...next);
  }
}

const IMMEDIATE = Number.NEGATIVE_INFINITY;

function nextTimer(): [number, Timer] | undefined {
  let next: [number, Timer] | undefined;
  for (const entry of timers) {
    if (!next || entry[1].due < next[1].due) next = entry;
  }
  return next;
}

function fire(id: number, timer: Timer): void {
  const wait = timer.due === IMMEDIATE ? 0 : timer.due - now();
  if (wait > 0) clock.subscribeDuration(BigInt(Math.ceil(wait * 1e6))).block();
  if (timer.every === null) timers.delete(id);
  else timer.due = now() + timer.every;
  timer.task();
}

function schedule(due: number, every: number | null, task: Task, args: unknown[]): number {
  timers.set(++lastTimer, { due, every, task: () => task(...args) });
  return lastTimer;
}

const delay = (ms: unknown): number => Math.max(Number(ms) || 0, 0);
const clear = (id: number): void => void timers.delete(id);

Object.assign(globalThis, {
  queueMicrotask: (task: Task) => void microtasks.push(task),
  setImmediate: (task: Task, ...args: unknown[]) => schedule(IMMEDIATE, null, task, args),
  setTimeout: (task: Task, ms: unknown, ...args: unknown[]) =>
    schedule(now() + delay(ms), null, task, args),
  setInterval: (task: Task, ms: unknown, ...args: unknown[]) =>
    schedule(now() + delay(ms), delay(ms), task, args),
  clearImmediate: clear,
  clearTimeout: clear,
  clearInterval: clear,
  onunhandledrejection: ({ reason }: { reason: unknown }) => {
    microtasks.push(() => {
      throw reason;
    });
  },
});
// core-js fills in what is missing.
Reflect.deleteProperty(globalThis, "Promise");
Reflect.deleteProperty(Array, "fromAsync");
