/** The modules that componentize-qjs and build.js supply. */

declare module "skillhost:handler" {
  /** Runs the handler's modules, and its packages', afresh. */
  export default function load(deliver: (exports: object) => void): Promise<void>;
}

declare module "skillhost:additions" {
  /** Those that this bundle may use. Each script's value is its module's exports. */
  const additions: Record<string, { globals: string[]; script: string; eager: boolean }>;
  export default additions;
}

declare module "skillhost:skill/toolset@1.0.0" {
  const toolset: { tool(): string };
  export default toolset;
}

// An alias of the build's, since the package's own types need those of Node.js.
declare module "skillhost:encoding" {
  export const TextDecoder: typeof globalThis.TextDecoder;
  export const TextEncoder: typeof globalThis.TextEncoder;
}

declare module "skillhost:skill/context@1.0.0" {
  const context: {
    callId(): string;
    traceId(): string;
    actor(): string;
    user(): string | null;
    conversation(): string | null;
    log(level: string, message: string): void;
    progress(done: number, total: number | null, message: string | null): void;
  };
  export default context;
}

declare module "skillhost:skill/http@1.0.0" {
  interface Message {
    headers: [string, string][];
    body: Uint8Array<ArrayBuffer>;
  }
  export type Outgoing = Message & { method: string; url: string };
  export type Incoming = Message & { status: number };
  const http: { send(request: Outgoing): Incoming };
  export default http;
}

declare module "skillhost:skill/exchanges@1.0.0" {
  import type { Incoming, Outgoing } from "skillhost:skill/http@1.0.0";

  export type Reply =
    { tag: "ok"; val: Incoming } | { tag: "err"; val: { kind: string; message: string } };
  const exchanges: {
    start(request: Outgoing, followRedirects: boolean): number;
    next(patience: bigint | null): [number, Reply] | null;
    cancel(number: number): void;
  };
  export default exchanges;
}

declare module "skillhost:skill/state@1.0.0" {
  const state: {
    get(scope: string, key: string): string | null;
    set(scope: string, key: string, value: string): void;
    delete(scope: string, key: string): void;
    swap(scope: string, key: string, old: string | null, value: string | null): boolean;
    keys(scope: string, prefix: string, after: string | null): string[];
  };
  export default state;
}

declare module "skillhost:skill/skills@1.0.0" {
  class Request {
    constructor(name: string, params: string);
    setReason(reason: string): void;
    setExpectedSchema(schema: string): void;
    setMaxDepth(depth: number): void;
    setIdempotencyKey(key: string): void;
    send(): string;
  }
  const skills: { Request: typeof Request };
  export default skills;
}

declare module "wasi:cli/environment@0.2.0" {
  const environment: { getEnvironment(): [string, string][] };
  export default environment;
}

declare module "wasi:clocks/monotonic-clock@0.2.0" {
  const clock: { now(): bigint };
  export default clock;
}

declare module "wasi:random/random@0.2.0" {
  const random: { getRandomBytes(length: bigint): Uint8Array<ArrayBuffer> };
  export default random;
}

declare module "core-js/*";

// Its `exports` hides its own types.
declare module "event-target-shim" {
  export const Event: typeof globalThis.Event;
  export const EventTarget: typeof globalThis.EventTarget;
  export function getEventAttributeValue(target: object, type: string): unknown;
  export function setEventAttributeValue(target: object, type: string, listener: unknown): void;
  export function setErrorHandler(handler: (error: unknown) => void): void;
}

/** The manifest's name. */
declare const SKILL_NAME: string;
/** `file:line` for each line of the bundle that the skill's author wrote. */
declare const SOURCE_LINES: Record<string, string>;
