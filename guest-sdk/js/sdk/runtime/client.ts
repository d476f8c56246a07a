/** `fetch`, and what stands behind `context.http`. */

import type { Incoming, Outgoing } from "skillhost:skill/http@1.0.0";
import { HostError } from "../src/errors.ts";
import { addition } from "./additions/index.ts";
import { exchange } from "./exchanges.ts";
import { Request, Response } from "./fetch.ts";
import { outgoing } from "./imports.ts";
import { isCalling } from "./loop.ts";

// The gate follows redirects by these rules too, but does not tell where they led.
const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const FOR_ANY_ORIGIN = /^(accept(-encoding|-language)?|content-type|range|user-agent|traceparent)$/;

export async function send(request: globalThis.Request): Promise<globalThis.Response> {
  const reply = await exchange(await outgoing(request), true);
  return new globalThis.Response(reply.body, reply);
}

export async function fetch(...args: ConstructorParameters<typeof Request>): Promise<Response> {
  const request = new Request(...args);
  const signal = Request.signalOf(request);
  let message = await outgoing(request as unknown as globalThis.Request);
  if (!isCalling()) throw new Error("the top level runs at build time; call fetch inside run()");
  for (let hops = 0; ; hops++) {
    try {
      const reply = await exchange(message, false, signal);
      const location = REDIRECTS.includes(reply.status) ? header(reply, "location") : undefined;
      if (location === undefined || request.redirect === "manual") {
        const isBodiless = message.method === "HEAD" || [204, 205, 304].includes(reply.status);
        const response = new Response(isBodiless ? null : decoded(reply), reply);
        const url = message.url.replace(/#.*/s, "");
        return Object.assign(response, { url, redirected: hops > 0, type: "basic" });
      }
      if (request.redirect === "error")
        throw lost('there was a redirect, and `redirect` is "error"');
      if (hops === MAX_REDIRECTS) throw lost(`there were more than ${MAX_REDIRECTS} redirects`);
      message = redirected(message, reply.status, location);
    } catch (error) {
      if (signal?.aborted && error === signal.reason) throw error;
      const cause = hops > 0 && error instanceof HostError ? afterRedirect(error) : error;
      throw new TypeError("fetch failed", { cause });
    }
  }
}

function redirected(message: Outgoing, status: number, location: string): Outgoing {
  if (!URL.canParse(location, message.url)) {
    throw new HostError("invalid_request", "The request arrived, and its redirect is malformed.");
  }
  const url = new URL(location, message.url);
  let { method, headers, body } = message;
  if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
    [method, body] = ["GET", new Uint8Array()];
    headers = headers.filter(([name]) => !name.startsWith("content-"));
  }
  if (url.origin !== new URL(message.url).origin) {
    headers = headers.filter(([name]) => FOR_ANY_ORIGIN.test(name));
  }
  return { method, url: url.href, headers, body };
}

/** The first request did arrive, so `unreachable` would invite a repeat of its effect. */
function afterRedirect({ kind, message }: HostError): HostError {
  const said = `The request arrived, and its redirect failed: ${message}`;
  return new HostError(kind === "unreachable" ? "outcome_unknown" : kind, said);
}

function lost(why: string): HostError {
  return new HostError("outcome_unknown", why);
}

function decoded(reply: Incoming): Uint8Array {
  const codings = header(reply, "content-encoding");
  if (codings === undefined || reply.body.length === 0) return reply.body;
  const decoders = addition<typeof import("./additions/decoders.ts")>("decoders");
  try {
    if (!decoders) throw new Error("the source never names `fetch`, so the build left that out");
    return decoders.decompress(reply.body, codings);
  } catch (error) {
    throw lost(`The reply cannot be decompressed as ${codings}: ${(error as Error).message}`);
  }
}

function header({ headers }: Incoming, wanted: string): string | undefined {
  const values = headers.filter(([name]) => name === wanted).map(([, value]) => value);
  return values.length > 0 ? values.join(", ") : undefined;
}
