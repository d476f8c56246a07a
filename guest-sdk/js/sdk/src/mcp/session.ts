/** The client's side of MCP, for a server that runs in this same interpreter. */

import { SkillError } from "../errors.ts";
import { attach } from "./process.ts";

interface Message {
  id?: number | string;
  method?: string;
  params?: Record<string, unknown>;
  result?: unknown;
  error?: { message: string };
}

/** Every release of the SDK answers this one, if only with an older one. */
const PROTOCOL = "2025-06-18";
/** At build time, no timer takes any time. */
const START_MS = 60_000;
const METHOD_NOT_FOUND = -32601;

export class Session {
  onNotification: (method: string, params: Record<string, unknown>) => void = () => {};
  readonly #listening = Promise.withResolvers<(line: string) => void>();
  readonly #exited = Promise.withResolvers<never>();
  readonly #answers = new Map<unknown, (answer: Message) => void>();

  constructor() {
    this.#exited.promise.catch(() => {});
    attach({
      listening: this.#listening.resolve,
      printed: (line) => this.#receive(line),
      exited: this.#exited.reject,
    });
  }

  /** Returns the server's capabilities. */
  async start(load: () => Promise<unknown>): Promise<Record<string, unknown>> {
    const silence = "The server does not connect to a StdioServerTransport when it is run.";
    const timer = setTimeout(() => this.#exited.reject(new Error(silence)), START_MS);
    load().catch(this.#exited.reject);
    const { capabilities } = await this.ask<{ capabilities: Record<string, unknown> }>(
      "initialize",
      {
        protocolVersion: PROTOCOL,
        capabilities: {},
        clientInfo: { name: "skillhost", version: "1.0.0" },
      },
    );
    clearTimeout(timer);
    await this.#send({ method: "notifications/initialized" });
    return capabilities;
  }

  async ask<Result>(method: string, params: Record<string, unknown>): Promise<Result> {
    const id = this.#answers.size;
    const answer = new Promise<Message>((resolve, reject) => {
      this.#answers.set(id, resolve);
      this.#send({ id, method, params }).catch(reject);
    });
    const { result, error } = await Promise.race([answer, this.#exited.promise]);
    if (error) throw new SkillError(error.message);
    return result as Result;
  }

  async #send(message: object): Promise<void> {
    (await this.#listening.promise)(JSON.stringify({ jsonrpc: "2.0", ...message }));
  }

  #receive(line: string): void {
    if (!line.startsWith("{") || !line.includes('"jsonrpc"')) {
      console.log(line);
      return;
    }
    const message: Message = JSON.parse(line);
    const { id, method, params = {} } = message;
    if (method === undefined) this.#answers.get(id)?.(message);
    else if (id === undefined) this.onNotification(method, params);
    else if (method === "ping") this.#send({ id, result: {} });
    else
      this.#send({ id, error: { code: METHOD_NOT_FOUND, message: `A skill has no ${method}.` } });
  }
}
