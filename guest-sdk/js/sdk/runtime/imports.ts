/** The real host, over the bindings that componentize-qjs generates. */

import context from "skillhost:skill/context@1.0.0";
import http, { type Outgoing } from "skillhost:skill/http@1.0.0";
import skills from "skillhost:skill/skills@1.0.0";
import state from "skillhost:skill/state@1.0.0";
import { HostError } from "../src/errors.ts";
import type { Host, Identity } from "../src/host.ts";
import { encode } from "../src/json.ts";
import { format } from "./inspect.ts";

export function identity(): Identity {
  return {
    callId: context.callId(),
    traceId: context.traceId(),
    actor: context.actor(),
    user: context.user(),
    conversation: context.conversation(),
  };
}

/** Its `send` blocks. The one in exchanges.ts needs the event loop, and does not. */
export const host: Host = {
  log: (level, parts) => context.log(level, text(format(parts))),
  progress: (done, total, message) =>
    context.progress(Number(done), total && Number(total), message && text(message)),
  async send(request) {
    const message = await outgoing(request);
    const reply = ask(() => http.send(message));
    return new Response(reply.body, reply);
  },
  get: (scope, key) => ask(() => state.get(scope, text(key))),
  set: (scope, key, value) => ask(() => state.set(scope, text(key), value)),
  delete: (scope, key) => ask(() => state.delete(scope, text(key))),
  swap: (scope, key, old, value) => ask(() => state.swap(scope, text(key), old, value)),
  keys: (scope, prefix, after) => ask(() => state.keys(scope, text(prefix), after)),
  async call(name, params, { reason, expectedSchema, maxDepth, idempotencyKey }) {
    const request = new skills.Request(text(name), params);
    if (reason != null) request.setReason(text(reason));
    if (expectedSchema != null) request.setExpectedSchema(encode(expectedSchema));
    if (maxDepth != null) request.setMaxDepth(maxDepth);
    if (idempotencyKey != null) request.setIdempotencyKey(text(idempotencyKey));
    return ask(() => request.send());
  },
};

export async function outgoing(request: Request): Promise<Outgoing> {
  const headers = [...request.headers].map((pair) => pair.map(text) as [string, string]);
  return { method: text(request.method), url: request.url, headers, body: await request.bytes() };
}

/** The bindings trap on anything but a well-formed string, which would leave no stack. */
function text(value: unknown): string {
  if (typeof value !== "string") throw new TypeError(`expected a string, not ${String(value)}`);
  return value.toWellFormed();
}

function ask<T>(question: () => T): T {
  try {
    return question();
  } catch (thrown) {
    const { payload } = thrown as { payload?: { kind: string; message: string } };
    throw payload ? new HostError(payload.kind, payload.message) : thrown;
  }
}
