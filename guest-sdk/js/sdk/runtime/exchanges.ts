/** Requests that overlap. The event loop moves them on. */

import exchanges, { type Reply } from "skillhost:skill/exchanges@1.0.0";
import type { Incoming, Outgoing } from "skillhost:skill/http@1.0.0";
import { HostError } from "../src/errors.ts";
import { host } from "./imports.ts";

interface Exchange {
  request: Outgoing;
  followRedirects: boolean;
  end(reply: Reply): void;
}

/** More wait their turn, so that a `Promise.all` over a long list floods no server. */
const MAX_UNDER_WAY = 64;

const underWay = new Map<number, Exchange>();
const waiting = new Set<Exchange>();

/** Rejects with a `HostError`, or with the signal's reason. */
export function exchange(
  request: Outgoing,
  followRedirects: boolean,
  signal?: AbortSignal | null,
): Promise<Incoming> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(signal.reason);
    const abort = (): void => {
      giveUp(started);
      admit();
      reject(signal?.reason);
    };
    const end = (reply: Reply): void => {
      signal?.removeEventListener("abort", abort);
      if (reply.tag === "ok") resolve(reply.val);
      else reject(new HostError(reply.val.kind, reply.val.message));
    };
    const started = { request, followRedirects, end };
    signal?.addEventListener("abort", abort);
    waiting.add(started);
    admit();
  });
}

export function areUnderWay(): boolean {
  return underWay.size > 0;
}

/** Waits for a request to end, for `ms` at most, and says whether one did. */
export function advance(ms: number | null): boolean {
  const ended = exchanges.next(ms === null ? null : BigInt(Math.ceil(ms * 1e6)));
  if (!ended) return false;
  const [number, reply] = ended;
  underWay.get(number)?.end(reply);
  underWay.delete(number);
  admit();
  return true;
}

/** Their promises stay pending. */
export function abandonReads(): void {
  for (const it of [...waiting, ...underWay.values()]) {
    const { method, url } = it.request;
    if (method !== "GET" && method !== "HEAD") continue;
    giveUp(it);
    host.log("warn", [`The handler ended, so a ${method} to ${new URL(url).origin} was given up.`]);
  }
  admit();
}

function admit(): void {
  for (const next of waiting) {
    if (underWay.size >= MAX_UNDER_WAY) return;
    waiting.delete(next);
    underWay.set(exchanges.start(next.request, next.followRedirects), next);
  }
}

function giveUp(unwanted: Exchange): void {
  waiting.delete(unwanted);
  for (const [number, it] of underWay) {
    if (it !== unwanted) continue;
    underWay.delete(number);
    exchanges.cancel(number);
  }
}
