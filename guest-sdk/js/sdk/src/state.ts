import type { Host, Scope } from "./host.ts";
import { decode, encodeForState } from "./json.ts";

/** One set of keys. Values are stored as JSON. Needs `permissions.state`. */
export class State {
  readonly #host: Host;
  readonly #scope: Scope;

  constructor(host: Host, scope: Scope) {
    this.#host = host;
    this.#scope = scope;
  }

  async get<T = unknown>(key: string): Promise<T | undefined> {
    return read(this.#host.get(this.#scope, key));
  }

  async set(key: string, value: unknown): Promise<void> {
    this.#host.set(this.#scope, key, encodeForState(value));
  }

  async delete(key: string): Promise<void> {
    this.#host.delete(this.#scope, key);
  }

  /**
   * Replaces a value atomically, and returns the new one. `change` runs again if another call
   * wrote the key meanwhile.
   */
  async update<T>(key: string, change: (old: T | undefined) => T | Promise<T>): Promise<T> {
    for (;;) {
      const old = this.#host.get(this.#scope, key);
      const value = await change(read(old));
      if (this.#host.swap(this.#scope, key, old, encodeForState(value))) return value;
    }
  }

  /** Every key that starts with `prefix`, in byte order. */
  async keys(prefix = ""): Promise<string[]> {
    const keys: string[] = [];
    for (;;) {
      const page = this.#host.keys(this.#scope, prefix, keys.at(-1) ?? null);
      if (page.length === 0) return keys;
      keys.push(...page);
    }
  }
}

function read<T>(text: string | null): T | undefined {
  return text === null ? undefined : decode(text);
}
