import type { Host } from "./host.ts";
import { decode, encode } from "./json.ts";

export interface RequestOptions {
  query?: Record<string, string | number | boolean | null | undefined>;
  headers?: Record<string, string>;
  body?: string | Uint8Array<ArrayBuffer> | URLSearchParams;
  json?: unknown;
}

/**
 * Requests to the origins in `permissions.network`. Any status is a response, not an error.
 *
 * After a `HostError` of kind `unreachable` nothing was sent. After `outcome_unknown` or `timeout`
 * the request may have arrived, so sending it again may repeat its effect.
 */
export class Http {
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  get(url: string | URL, options?: RequestOptions): Promise<Response> {
    return this.request("GET", url, options);
  }

  post(url: string | URL, options?: RequestOptions): Promise<Response> {
    return this.request("POST", url, options);
  }

  async request(method: string, url: string | URL, options?: RequestOptions): Promise<Response> {
    const { query = {}, json, body = null } = options ?? {};
    const target = new URL(url);
    for (const [name, value] of Object.entries(query)) {
      if (value != null) target.searchParams.append(name, String(value));
    }
    const headers = new Headers(options?.headers);
    if (json !== undefined && !headers.has("content-type")) {
      headers.set("content-type", "application/json");
    }
    const init = { method, headers, body: json === undefined ? body : encode(json) };
    return exact(await this.#host.send(new Request(target, init)));
  }
}

/** The standard's `json` rounds large integers. */
function exact(response: Response): Response {
  const clone = response.clone.bind(response);
  return Object.defineProperties(response, {
    json: { value: async () => decode(await response.text()), configurable: true, writable: true },
    clone: { value: () => exact(clone()), configurable: true, writable: true },
  });
}
