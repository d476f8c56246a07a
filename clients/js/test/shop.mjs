// tests/agents/external.rs runs these in a folder that holds the skills, with SKILLHOST_BIN set.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { stripTypeScriptTypes } from "node:module";
import { Client } from "skillhost";

export const REFUND = { order_id: "A1001" };
export const OTHER = { order_id: "A1004" };

/** A server with an empty store, until the end of the test. */
export async function start(test) {
  const host = await Client.start({ state: `state of ${randomUUID()}` });
  test.after(() => host.close());
  return host;
}

export function rows(host, skill) {
  return host.request("GET", "/v1/calls", { query: { skill } });
}

/** The rows of the refunds that ran. */
export async function payments(host) {
  const all = await rows(host, "refund_order");
  return all.filter((row) => row.effect === "happened" && !row.repeat_of);
}

/** Loses the next replies to calls, after the server has acted. */
export function loseReplies(test, count) {
  const real = fetch;
  test.mock.method(globalThis, "fetch", async (url, init) => {
    const response = await real(url, init);
    if (url.pathname.endsWith("/call") && count-- > 0) throw new TypeError("fetch failed");
    return response;
  });
}

/** Runs the TypeScript under a heading of the manual. */
export async function runExample(heading, names = {}) {
  const page = readFileSync(new URL("../../../docs/agents.md", import.meta.url), "utf8");
  const source = page.split(`\n## ${heading}\n`)[1].match(/^```ts\n(.*?)^```/ms)[1];
  const resolved = source.replace(/from "(.*)"/g, (_, it) => `from "${import.meta.resolve(it)}"`);
  const module = `${stripTypeScriptTypes(resolved)}// ${randomUUID()}`;
  Object.assign(globalThis, names);
  await import(`data:text/javascript,${encodeURIComponent(module)}`);
}
