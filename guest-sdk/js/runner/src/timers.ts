/** Node.js's event loop, in place of the SDK's: a script goes on while anything is pending. */

import clock from "wasi:clocks/monotonic-clock@0.2.0";

import * as requests from "../skillhost-sdk/runtime/exchanges.ts";
import "../skillhost-sdk/runtime/loop.ts";

/** core-js wraps these in functions that cannot be subclassed. */
export const NATIVE = { Map, Set };

type Task = (...args: unknown[]) => void;

const [ticks, microtasks]: (() => void)[][] = [[], []];
const waiting = new Set<Timer>();
const IMMEDIATE = Number.NEGATIVE_INFINITY;

export const nanoseconds = (): bigint => clock.now();
export const now = (): number => Number(clock.now()) / 1e6;

class Timer {
  due = IMMEDIATE;
  keepsAlive = true;

  constructor(
    readonly task: () => void,
    readonly delay: number | null,
    readonly repeats: boolean,
  ) {
    this.refresh();
  }

  refresh(): this {
    if (this.delay !== null) this.due = now() + this.delay;
    waiting.add(this);
    return this;
  }

  ref(): this {
    this.keepsAlive = true;
    return this;
  }

  unref(): this {
    this.keepsAlive = false;
    return this;
  }

  hasRef(): boolean {
    return this.keepsAlive;
  }
}

/** Runs the jobs that are due, and then the next timer. False if nothing keeps the script alive. */
export function turn(): boolean {
  while (ticks.length + microtasks.length > 0) {
    for (const jobs of [ticks, microtasks]) {
      for (let job = jobs.shift(); job; job = jobs.shift()) job();
    }
  }
  const timers = [...waiting];
  const isBusy = requests.areUnderWay();
  if (!isBusy && !timers.some((timer) => timer.keepsAlive)) return false;
  if (timers.length === 0) return requests.advance(null);
  const next = timers.reduce((first, timer) => (timer.due < first.due ? timer : first));
  const wait = next.due === IMMEDIATE ? 0 : next.due - now();
  if ((wait > 0 || isBusy) && requests.advance(Math.max(wait, 0))) return true;
  waiting.delete(next);
  if (next.repeats) next.refresh();
  next.task();
  return true;
}

const start =
  (repeats: boolean) =>
  (task: Task, ms?: unknown, ...args: unknown[]): Timer =>
    new Timer(() => task(...args), Math.max(Number(ms) || 1, 1), repeats);
const clear = (timer: Timer): void => void waiting.delete(timer);

export const timers = {
  setTimeout: start(false),
  setInterval: start(true),
  setImmediate: (task: Task, ...args: unknown[]) => new Timer(() => task(...args), null, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};

export const nextTick = (task: Task, ...args: unknown[]): void =>
  void ticks.push(() => task(...args));

Object.assign(globalThis, timers, { queueMicrotask: (task: Task) => void microtasks.push(task) });
