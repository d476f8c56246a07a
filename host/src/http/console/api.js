// The console is an ordinary client of /v1. Paths are relative, for a proxy that adds a prefix.

const KEY = "skillhost-token";
/** Longer than the server waits for its store, so that its own message comes first. */
const READ_PATIENCE_MS = 20_000;

export const token = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  clear: () => sessionStorage.removeItem(KEY),
};

export class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Any other request that failed may still have had its effect. */
  get isRefusal() {
    return this.status >= 400 && this.status < 500;
  }
}

/** A template tag that keeps each inserted value inside its own segment. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export function get(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  const signal = AbortSignal.timeout(READ_PATIENCE_MS);
  return request(`${route}?${new URLSearchParams(given)}`, { signal });
}

export const post = (route, body = {}, signal = null) =>
  request(route, { method: "POST", body: JSON.stringify(body), signal });

/** `JSON.parse`, except that an integer too large for a double keeps its digits. */
export const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source
      ? JSON.rawJSON(context.source)
      : value,
  );

async function request(route, options) {
  const sent = token.get();
  const headers = { authorization: `Bearer ${sent}`, "content-type": "application/json" };
  let response;
  let body;
  try {
    response = await fetch(`v1/${route}`, { ...options, headers });
    body = parse(await response.text());
  } catch {
    throw new RequestError("The server is not answering.", response?.status);
  }
  // A call that was refused is still an answer.
  if (response.ok || body.call_id) return body;
  if (response.status === 401 && sent === token.get()) dispatchEvent(new Event("unauthorized"));
  throw new RequestError(body.error?.message ?? response.statusText, response.status);
}
