/**
 * The event loop.
 *
 * QuickJS runs its own job queue only after an export has returned, which is too late for a result.
 * So the build lowers `async` to generators, and `Promise` is replaced by one that queues here.
 */

import clock from "wasi:clocks/monotonic-clock@0.2.0";
import * as requests from "./exchanges.ts";

type Task = (...args: unknown[]) => void;

interface Timer {
  due: number;
  every: number | null;
  task: () => void;
}

const IMMEDIATE = Number.NEGATIVE_INFINITY;
/** For reads that outlast the handler. A ping arrives, and the loser of a race delays little. */
const GRACE_MS = 1000;

let microtasks: Task[] = [];
const timers = new Map<number, Timer>();
let lastTimer = 0;
let calling = false;
let reportsRejections = true;
/** A build waits for no timer: it moves this on instead. */
let buildTime = 0;

/** False while the snapshot is being made, when the host's imports must not be used. */
export function isCalling(): boolean {
  return calling;
}

export function beginCall(): void {
  calling = true;
}

export function discardPending(): void {
  microtasks = [];
  timers.clear();
}

export function now(): number {
  return calling ? Number(clock.now()) / 1e6 : buildTime;
}

/**
 * Runs the loop until `start`'s promise settles and the requests under way have ended. Timers that
 * are not due by then are dropped.
 */
export function settle<T>(start: () => T | Promise<T>): T {
  reportsRejections = true;
  let outcome: PromiseSettledResult<T> | undefined;
  const end = (ending: PromiseSettledResult<T>): void => {
    outcome = ending;
    if (!requests.areUnderWay()) return;
    for (const [id, timer] of timers) if (timer.every !== null) timers.delete(id);
    schedule(now() + GRACE_MS, null, requests.abandonReads, []);
  };
  new Promise<T>((resolve) => resolve(start())).then(
    (value) => end({ status: "fulfilled", value }),
    (reason) => end({ status: "rejected", reason }),
  );
  for (;;) {
    while (microtasks.length > 0) {
      const batch = microtasks;
      microtasks = [];
      for (const task of batch) task();
    }
    const next = nextTimer();
    const busy = requests.areUnderWay();
    if (outcome?.status === "rejected") {
      // Nothing that goes wrong after this may hide the reason.
      reportsRejections = false;
      if (!busy) throw outcome.reason;
    }
    // Immediates still run, because that is when an unhandled rejection is reported.
    if (outcome?.status === "fulfilled" && !busy && next?.[1].due !== IMMEDIATE) {
      return outcome.value;
    }
    if (next) fireUnlessAnswered(...next);
    else if (busy) requests.advance(null);
    else throw new Error("the handler waits for a promise that nothing can settle");
  }
}

function nextTimer(): [number, Timer] | undefined {
  let next: [number, Timer] | undefined;
  for (const entry of timers) {
    if (!next || entry[1].due < next[1].due) next = entry;
  }
  return next;
}

function fireUnlessAnswered(id: number, timer: Timer): void {
  const wait = timer.due === IMMEDIATE ? 0 : Math.max(timer.due - now(), 0);
  if (!calling) buildTime += wait;
  // Requests advance only here, so a timer that is always due must not starve them.
  else if ((wait > 0 || requests.areUnderWay()) && requests.advance(wait)) return;
  if (timer.every === null) timers.delete(id);
  else timer.due = now() + timer.every;
  timer.task();
}

function schedule(due: number, every: number | null, task: Task, args: unknown[]): number {
  timers.set(++lastTimer, { due, every, task: () => task(...args) });
  return lastTimer;
}

/** The longest delay that browsers take. */
const MAX_DELAY_MS = 2 ** 31 - 1;
const delay = (ms: unknown): number => Math.min(Math.max(Number(ms) || 0, 0), MAX_DELAY_MS);
const clear = (id: unknown): void => void timers.delete(Number(id));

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
    if (!reportsRejections) return;
    microtasks.push(() => {
      throw reason;
    });
  },
});
// core-js fills in what is missing.
Reflect.deleteProperty(globalThis, "Promise");
Reflect.deleteProperty(Array, "fromAsync");
