/** The Fetch API's classes. */

import { Body } from "./body.ts";
import { Headers, type HeadersInit } from "./headers.ts";

export { Headers };

interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: unknown;
  redirect?: string;
  signal?: AbortSignal | null;
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

export class Request extends Body {
  readonly method: string;
  readonly url: string;
  readonly redirect: string;
  #signal: AbortSignal | null;

  constructor(input: string | URL | Request, init?: RequestInit | null) {
    const base = input instanceof Request ? input : undefined;
    super(init?.body ?? base?.share(), init?.headers ?? base?.headers);
    this.method = (init?.method ?? base?.method ?? "GET").toUpperCase();
    this.url = base?.url ?? new URL(String(input)).href;
    this.redirect = init?.redirect ?? base?.redirect ?? "follow";
    if (!["follow", "manual", "error"].includes(this.redirect)) {
      throw new TypeError(`redirect is "follow", "manual" or "error", not "${this.redirect}"`);
    }
    this.#signal = init?.signal !== undefined ? init.signal : base ? base.#signal : null;
  }

  /** Unlike `signal`, this makes none. */
  static signalOf(request: Request): AbortSignal | null {
    return request.#signal;
  }

  get signal(): AbortSignal {
    this.#signal ??= new AbortController().signal;
    return this.#signal;
  }

  clone(): Request {
    return new Request(this);
  }

  get [Symbol.toStringTag](): string {
    return "Request";
  }
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly url: string = "";
  readonly redirected: boolean = false;
  readonly type: string = "default";

  constructor(body?: unknown, init: ResponseInit = {}) {
    super(body, init.headers);
    this.status = init.status ?? 200;
    this.statusText = init.statusText ?? "";
  }

  static json(value: unknown, init: ResponseInit = {}): Response {
    const headers = new Headers(init.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(JSON.stringify(value), { ...init, headers });
  }

  static redirect(url: string | URL, status = 302): Response {
    return new Response(null, { status, headers: { location: new URL(url).href } });
  }

  static error(): Response {
    return Object.assign(new Response(null, { status: 0 }), { type: "error" });
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  clone(): Response {
    const { url, redirected, type } = this;
    return Object.assign(new Response(this.share(), this), { url, redirected, type });
  }

  get [Symbol.toStringTag](): string {
    return "Response";
  }
}
