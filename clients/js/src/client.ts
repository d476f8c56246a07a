// Requests to `/v1`.

/// <reference lib="esnext.disposable" preserve="true" />

import { setTimeout as sleep } from "node:timers/promises";
import { type Child, type StartOptions, start } from "./child.ts";
import { type FailedReply, fromReply, Unreachable } from "./errors.ts";
import { parse, parseVerbatim, stringify } from "./json.ts";
import type { Actor, Approval, Format, Outcome, Rated, Route, Skill } from "./types.ts";

export interface ClientOptions {
  /** Defaults to SKILLHOST_TOKEN. */
  token?: string;
  /** Used in place of `token` for approvals. */
  approverToken?: string;
  /** For your own TLS, proxy or timeouts. */
  fetch?: typeof fetch;
}

export interface CallOptions {
  user?: string;
  conversation?: string;
  idempotencyKey?: string;
  actor?: Actor;
  secrets?: Record<string, string>;
  /** Aborting cancels the call. */
  signal?: AbortSignal;
}

type Query = Record<string, string | number | boolean | undefined>;

interface Sending {
  body?: unknown;
  query?: Query;
  signal?: AbortSignal;
  repeatable?: boolean;
  read?: (text: string) => unknown;
}

/** Milliseconds before each further try of a request that is safe to repeat. */
const BACKOFF = [200, 1000];

/** A connection to a server. */
export class Client implements AsyncDisposable {
  readonly url: string;
  readonly #token: string;
  readonly #approverToken: string;
  readonly #fetch: typeof fetch | undefined;
  #child: Child | undefined;

  constructor(url = "http://127.0.0.1:8080", options: ClientOptions = {}) {
    if (!/^https?:\/\//i.test(url)) {
      throw new TypeError("the server's URL must start with http:// or https://");
    }
    this.url = url.replace(/\/+$/, "");
    this.#token = options.token ?? process.env.SKILLHOST_TOKEN ?? "";
    this.#approverToken = options.approverToken || this.#token;
    this.#fetch = options.fetch;
  }

  /** Starts a server that only this client can use, and that ends with this process. */
  static async start(options: StartOptions = {}): Promise<Client> {
    const child = await start(options);
    const client = new Client(child.url, { token: child.token });
    client.#child = child;
    return client;
  }

  /** If it started a server, waits for that to finish its calls and exit. */
  async close(): Promise<void> {
    await this.#child?.stop();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Calls a skill, or throws a `CallError`. `args` may be a model's JSON text. */
  async call<Result = unknown>(
    skill: string,
    args: object | string = {},
    { user, conversation, idempotencyKey, actor, secrets, signal }: CallOptions = {},
  ): Promise<Outcome<Result>> {
    // As text, so that a fault in them is the call's and not the request's.
    const text = typeof args === "string" ? args : stringify(args);
    return this.#send("POST", `/v1/skills/${encodeURIComponent(skill)}/call`, {
      body: {
        arguments: text,
        user,
        conversation,
        idempotency_key: idempotencyKey,
        actor,
        secrets,
      },
      signal,
      repeatable: Boolean(idempotencyKey),
    });
  }

  skills(query: { actor?: Actor; tag?: string } = {}): Promise<Skill[]> {
    return this.#send("GET", "/v1/skills", { query });
  }

  /** Tool definitions, for a vendor's own SDK. */
  tools<Tool = unknown>(format: Format, { actor }: { actor?: Actor } = {}): Promise<Tool[]> {
    // That SDK could not write a bigint.
    return this.#send("GET", "/v1/tools", { query: { format, actor }, read: JSON.parse });
  }

  /**
   * Runs the tool calls in a model's whole reply, and returns what its next request needs. The
   * reply's JSON text keeps the long numbers that a vendor's SDK would round.
   */
  async dispatch<Results = unknown>(
    format: Format,
    reply: object | string,
    { user, conversation, idempotencyKey, actor, secrets, signal }: CallOptions = {},
  ): Promise<Results> {
    const body = typeof reply === "string" ? (parseVerbatim(reply) as object) : reply;
    return this.#send("POST", "/v1/dispatch", {
      query: { format, user, conversation, idempotency_key: idempotencyKey, actor },
      body: secrets ? { ...body, secrets } : body,
      signal,
      repeatable: Boolean(idempotencyKey),
    });
  }

  route(text: string, { actor }: { actor?: Actor } = {}): Promise<Route> {
    return this.#send("POST", "/v1/route", { body: { text, actor }, repeatable: true });
  }

  /** Those that are pending, newest first. `before` is the last id of the page before. */
  approvals(query: { limit?: number; before?: string } = {}): Promise<Approval[]> {
    return this.#send("GET", "/v1/approvals", { query });
  }

  approval(approvalId: string): Promise<Approval> {
    return this.#send("GET", approvalPath(approvalId));
  }

  /** Lets the call run once, when it is made again. */
  approve(approvalId: string): Promise<Approval> {
    return this.#send("POST", approvalPath(approvalId));
  }

  /** Closes the request. The call's next try throws `ApprovalDenied`, with the reason. */
  deny(approvalId: string, reason = ""): Promise<Approval> {
    return this.#send("POST", `${approvalPath(approvalId)}/deny`, { body: { reason } });
  }

  /** Rates an answer from 0 to 1. */
  feedback(
    score: number,
    of: { conversation: string } | { traceId: string } | { callId: string },
  ): Promise<Rated> {
    const { conversation, traceId, callId } = of as Record<string, string | undefined>;
    const body = { score, conversation, trace_id: traceId, call_id: callId };
    return this.#send("POST", "/v1/feedback", { body, repeatable: true });
  }

  /** Any route of the API, such as `request("GET", "/v1/calls", { query: { user: "ada" } })`. */
  request<Reply = unknown>(
    method: "GET" | "POST",
    path: string,
    { body, query, signal }: { body?: unknown; query?: Query; signal?: AbortSignal } = {},
  ): Promise<Reply> {
    return this.#send(method, path, { body, query, signal });
  }

  async #send<Reply>(method: string, path: string, sending: Sending = {}): Promise<Reply> {
    const { body, query = {}, signal, repeatable = method === "GET", read = parse } = sending;
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const token = (path.startsWith("/v1/approvals") ? this.#approverToken : this.#token).trim();
    const headers = new Headers({ "Content-Type": "application/json" });
    if (token) headers.set("Authorization", `Bearer ${token}`);
    const text = body === undefined ? undefined : stringify(body);
    const init = { method, headers, body: text, signal, redirect: "manual" as const };

    for (const wait of repeatable ? BACKOFF : []) {
      try {
        return (await this.#exchange(url, init, read)) as Reply;
      } catch (error) {
        if (!(error instanceof Unreachable)) throw error;
      }
      await sleep(wait, undefined, { signal });
    }
    return (await this.#exchange(url, init, read)) as Reply;
  }

  async #exchange(url: URL, init: RequestInit, read: (text: string) => unknown): Promise<unknown> {
    let response: Response;
    let text: string;
    try {
      response = await (this.#fetch ?? fetch)(url, init);
      text = await response.text();
    } catch (cause) {
      init.signal?.throwIfAborted();
      throw new Unreachable(`no answer from ${this.url}`, { cause });
    }
    const reply = parsed(text, read);
    if (isFailure(reply)) {
      throw fromReply(reply, Number(response.headers.get("Retry-After")) || undefined);
    }
    if (response.ok && typeof reply === "object") return reply;
    throw new Unreachable(`${this.url} answered ${response.status}, and not as skillhost does`);
  }
}

function parsed(text: string, read: (text: string) => unknown): unknown {
  try {
    return read(text);
  } catch {
    return undefined;
  }
}

function isFailure(reply: unknown): reply is FailedReply {
  const { ok, error } = Object(reply);
  return ok === false && typeof error?.kind === "string";
}

function approvalPath(approvalId: string): string {
  return `/v1/approvals/${encodeURIComponent(approvalId)}`;
}
