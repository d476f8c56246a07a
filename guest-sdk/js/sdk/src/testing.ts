/** A context in memory, for tests that need no WebAssembly build. */

// Node.js 20 lacks the parts of JSON that keep large integers exact.
import "core-js/actual/json/index.js";

import { type Context, makeContext } from "./context.ts";
import { HostError } from "./errors.ts";
import type { Host, Level, Scope } from "./host.ts";
import { decode, encodeForHost, encodeForState } from "./json.ts";

export interface Mocks {
  user?: string;
  state?: Record<string, unknown>;
  /** Answers every request made through `context.http`. */
  http?: (request: Request) => Response | Promise<Response>;
  skills?: Record<string, (params: Record<string, unknown>) => unknown>;
}

/** Stands in for the host. It checks no permission, and fails a request that has no mock. */
export function fakeContext(mocks: Mocks = {}): Context & { logs: [Level, ...unknown[]][] } {
  const { user = null, state = {}, http, skills = {} } = mocks;
  const logs: [Level, ...unknown[]][] = [];
  const scopes = {
    skill: new Map(Object.entries(state).map(([key, value]) => [key, encodeForState(value)])),
    user: new Map<string, string>(),
  };
  const values = (scope: Scope): Map<string, string> => {
    if (scope === "user" && user === null) throw new HostError("no_user", "the call names no user");
    return scopes[scope];
  };
  const host: Host = {
    log: (level, parts) => logs.push([level, ...parts]),
    progress: () => {},
    async send(request) {
      if (!http) throw new Error(`no mock for ${request.method} ${request.url}; pass http`);
      return http(request);
    },
    get: (scope, key) => values(scope).get(key) ?? null,
    set: (scope, key, value) => values(scope).set(key, value),
    delete: (scope, key) => values(scope).delete(key),
    swap(scope, key, old, value) {
      const unchanged = host.get(scope, key) === old;
      if (unchanged) host.set(scope, key, value);
      return unchanged;
    },
    keys: (scope, prefix, after) =>
      [...values(scope).keys()]
        .filter((key) => key.startsWith(prefix) && (after === null || key > after))
        .sort(),
    async call(name, params) {
      const answer = skills[name];
      if (!answer) throw new Error(`no mock for the skill ${name}; pass skills`);
      return encodeForHost(await answer(decode(params)));
    },
  };
  const ids = { callId: "fake-call", traceId: "fake-trace" };
  return { ...makeContext(host, { ...ids, actor: "harness", user, conversation: null }), logs };
}
