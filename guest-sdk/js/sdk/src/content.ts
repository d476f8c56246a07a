/** The blocks of a result, for a skill or a tool with `returns: content`. */

export type Block =
  | { type: "text"; text: string }
  | { type: "image" | "audio"; data: string; mimeType: string }
  | { type: "resource"; resource: Resource }
  | { type: "resource_link"; uri: string; name: string };

type Resource = { uri: string; mimeType?: string } & ({ text: string } | { blob: string });
type Bytes = ArrayBuffer | ArrayBufferView;

/** Far below the number of arguments that a function may be given. */
const CHUNK = 8192;

export function text(text: string): Block {
  return { type: "text", text };
}

export function image(data: Bytes, mimeType: string): Block {
  return { type: "image", data: base64(data), mimeType };
}

export function audio(data: Bytes, mimeType: string): Block {
  return { type: "audio", data: base64(data), mimeType };
}

/** An embedded resource, whose URI is made from its name. */
export function file(name: string, data: Bytes | string, mimeType: string): Block {
  const body = typeof data === "string" ? { text: data } : { blob: base64(data) };
  const uri = `file:///${encodeURIComponent(name.toWellFormed())}`;
  return { type: "resource", resource: { uri, mimeType, ...body } };
}

/** By way of `btoa`, since unit tests run on releases of Node.js that lack `toBase64`. */
function base64(data: Bytes): string {
  const isView = ArrayBuffer.isView(data);
  if (!isView && !(data instanceof ArrayBuffer)) throw new TypeError("give bytes, as a Uint8Array");
  const bytes = isView
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
  const chunks: string[] = [];
  for (let at = 0; at < bytes.length; at += CHUNK) {
    chunks.push(Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + CHUNK)));
  }
  return btoa(chunks.join(""));
}
