/** What a `Request` and a `Response` share. The host sends and receives a body whole. */

import { Headers, type HeadersInit } from "./headers.ts";
import { fromMultipart, toMultipart } from "./multipart.ts";

type Bytes = Uint8Array<ArrayBuffer>;
/** Blobs and streams are additions, which a plain body must not load. */
type Content = Bytes | Blob | ReadableStream<Bytes> | null;

export class Body {
  readonly headers: Headers;
  #content: Content;
  #stream: ReadableStream<Bytes> | undefined;
  #bytes: Promise<Bytes> | undefined;

  constructor(body: unknown, headers: HeadersInit | undefined) {
    this.headers = new Headers(headers);
    const [content, type] = extract(body);
    this.#content = content;
    if (type && !this.headers.has("content-type")) this.headers.set("content-type", type);
  }

  get body(): ReadableStream<Bytes> | null {
    if (this.#content === null || isStream(this.#content)) return this.#content;
    const pull = async (controller: ReadableByteStreamController): Promise<void> => {
      const bytes = await this.bytes();
      if (bytes.length > 0) controller.enqueue(bytes);
      controller.close();
      controller.byobRequest?.respond(0);
    };
    this.#stream ??= new ReadableStream({ type: "bytes", pull });
    return this.#stream;
  }

  /** Unlike the standard's, a used body can be read again. */
  get bodyUsed(): boolean {
    return this.#content !== null && this.#bytes !== undefined;
  }

  async bytes(): Promise<Bytes> {
    return (await this.#read()).slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.bytes()).buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.#read());
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async blob(): Promise<Blob> {
    return new Blob([await this.#read()], { type: this.headers.get("content-type") ?? "" });
  }

  async formData(): Promise<FormData> {
    const type = this.headers.get("content-type") ?? "";
    const boundary = /^multipart\/form-data\b.*\bboundary="?([^";]+)/i.exec(type)?.[1];
    if (boundary) return fromMultipart(await this.#read(), boundary);
    if (!/^application\/x-www-form-urlencoded\b/i.test(type)) {
      throw new TypeError(`a body of type "${type}" is not a form`);
    }
    const form = new FormData();
    for (const [name, value] of new URLSearchParams(await this.text())) form.append(name, value);
    return form;
  }

  /** The content for a second body, which leaves this one readable. */
  protected share(): Content {
    if (!isStream(this.#content)) return this.#content;
    const [kept, shared] = this.#content.tee();
    this.#content = kept;
    return shared;
  }

  #read(): Promise<Bytes> {
    this.#bytes ??= collect(this.#content);
    return this.#bytes;
  }
}

/** The content, and the type that it implies. Tags tell a package's own polyfills too. */
function extract(body: unknown): [Content, string?] {
  if (body == null) return [null];
  if (body instanceof ArrayBuffer) return [new Uint8Array(body).slice()];
  if (ArrayBuffer.isView(body)) {
    // A copy, since its owner may fill it again before it is sent.
    return [new Uint8Array(body.buffer as ArrayBuffer, body.byteOffset, body.byteLength).slice()];
  }
  if (isStream(body)) return [body];
  const tag = (body as { [Symbol.toStringTag]?: string })[Symbol.toStringTag];
  if (tag === "Blob" || tag === "File") return [body as Blob, (body as Blob).type];
  if (tag === "FormData") return toMultipart(body as FormData);
  const type = body instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
  return [new TextEncoder().encode(String(body)), `${type};charset=UTF-8`];
}

function isStream(body: unknown): body is ReadableStream<Bytes> {
  return typeof (body as ReadableStream | null)?.getReader === "function";
}

async function collect(content: Content): Promise<Bytes> {
  if (content === null) return new Uint8Array();
  if (content instanceof Uint8Array) return content;
  if (!isStream(content)) return new Uint8Array(await content.arrayBuffer());
  const chunks: Bytes[] = [];
  const reader = content.getReader();
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    if (!(read.value instanceof Uint8Array)) throw new TypeError("a body's stream must hold bytes");
    chunks.push(read.value);
  }
  const bytes = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let filled = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  return bytes;
}
