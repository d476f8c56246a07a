/** The seam between the typed API and whatever stands behind it: the real host, or a fake. */

export type Level = "debug" | "info" | "warn" | "error";
export type Scope = "skill" | "user";

export interface Identity {
  readonly callId: string;
  /** Shared by the calls of one batch and by the calls that they make. */
  readonly traceId: string;
  readonly actor: string;
  readonly user: string | null;
  readonly conversation: string | null;
}

export interface CallOptions {
  /** Why the call is made, for the journal. */
  reason?: string;
  /** A JSON Schema. A result that fails it becomes `invalid_output`. */
  expectedSchema?: object;
  /** Lowers the chain's depth limit for this call and those below it. */
  maxDepth?: number;
  idempotencyKey?: string;
}

/** Mirrors the imports of the `skill` world. A refusal is thrown as a `HostError`. */
export interface Host {
  log(level: Level, parts: unknown[]): void;
  progress(done: number, total: number | null, message: string | null): void;
  send(request: Request): Promise<Response>;
  get(scope: Scope, key: string): string | null;
  set(scope: Scope, key: string, value: string): void;
  delete(scope: Scope, key: string): void;
  swap(scope: Scope, key: string, old: string | null, value: string): boolean;
  keys(scope: Scope, prefix: string, after: string | null): string[];
  call(name: string, params: string, options: CallOptions): Promise<string>;
}
