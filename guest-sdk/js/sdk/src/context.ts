import type { CallOptions, Host, Identity, Level } from "./host.ts";
import { Http } from "./http.ts";
import { decode, encodeForHost } from "./json.ts";
import { State } from "./state.ts";

export type { CallOptions };

/** Who is calling, and all that the host lends a handler. */
export interface Context extends Identity {
  readonly log: Log;
  readonly http: Http;
  /** Storage that all callers and versions of this skill share. */
  readonly state: State;
  /** Storage for this skill and the calling user. */
  readonly userState: State;
  /** Tells a waiting caller how far the work has come. */
  progress(done: number, total?: number, message?: string): void;
  /** Calls a skill in `permissions.skills`, and returns its result. */
  call<T = unknown>(name: string, params?: object, options?: CallOptions): Promise<T>;
}

/** Adds lines to the call's record. So does `console`. */
export type Log = Record<Level, (...parts: unknown[]) => void>;

export function makeContext(host: Host, identity: Identity): Context {
  return {
    ...identity,
    log: makeLog(host),
    http: new Http(host),
    state: new State(host, "skill"),
    userState: new State(host, "user"),
    progress: (done, total, message) => host.progress(done, total ?? null, message ?? null),
    call: async (name, params = {}, options = {}) =>
      decode(await host.call(name, encodeForHost(params), options)),
  };
}

export function makeLog(host: Pick<Host, "log">): Log {
  return {
    debug: (...parts) => host.log("debug", parts),
    info: (...parts) => host.log("info", parts),
    warn: (...parts) => host.log("warn", parts),
    error: (...parts) => host.log("error", parts),
  };
}
