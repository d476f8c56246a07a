/** The Fetch API's classes, with whole bodies in place of streams. */

type Bytes = Uint8Array<ArrayBuffer>;
type HeadersInit = Iterable<readonly [string, string]> | Record<string, string>;

export class Headers {
  #pairs: [string, string][] = [];

  constructor(init: HeadersInit = []) {
    const pairs = Symbol.iterator in init ? init : Object.entries(init);
    for (const [name, value] of pairs) this.append(name, value);
  }

  append(name: string, value: string): void {
    this.#pairs.push([name.toLowerCase(), String(value).trim()]);
  }

  delete(name: string): void {
    this.#pairs = this.#pairs.filter(([other]) => other !== name.toLowerCase());
  }

  set(name: string, value: string): void {
    this.delete(name);
    this.append(name, value);
  }

  get(name: string): string | null {
    const values = this.#all(name);
    return values.length > 0 ? values.join(", ") : null;
  }

  getSetCookie(): string[] {
    return this.#all("set-cookie");
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  *keys(): Generator<string> {
    yield* [...new Set(this.#pairs.map(([name]) => name))].sort();
  }

  *values(): Generator<string> {
    for (const [, value] of this) yield value;
  }

  *entries(): Generator<[string, string]> {
    for (const name of this.keys()) yield [name, this.#all(name).join(", ")];
  }

  [Symbol.iterator](): Generator<[string, string]> {
    return this.entries();
  }

  forEach(visit: (value: string, name: string, headers: Headers) => void): void {
    for (const [name, value] of this) visit(value, name, this);
  }

  #all(name: string): string[] {
    return this.#pairs.filter(([other]) => other === name.toLowerCase()).map(([, value]) => value);
  }
}

class Body {
  readonly headers: Headers;
  protected readonly content: Bytes;

  constructor(body: unknown, headers: HeadersInit | undefined) {
    this.headers = new Headers(headers);
    if (body == null) {
      this.content = new Uint8Array();
    } else if (body instanceof ArrayBuffer) {
      this.content = new Uint8Array(body);
    } else if (ArrayBuffer.isView(body)) {
      this.content = new Uint8Array(body.buffer as ArrayBuffer, body.byteOffset, body.byteLength);
    } else {
      this.content = new TextEncoder().encode(String(body));
      const form = body instanceof URLSearchParams;
      const type = form ? "application/x-www-form-urlencoded" : "text/plain";
      if (!this.headers.has("content-type")) {
        this.headers.set("content-type", `${type};charset=UTF-8`);
      }
    }
  }

  async bytes(): Promise<Bytes> {
    return this.content.slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.content.slice().buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this.content);
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }
}

export class Request extends Body {
  readonly method: string;
  readonly url: string;

  constructor(
    input: string | URL | Request,
    init: { method?: string; headers?: HeadersInit; body?: unknown } = {},
  ) {
    const base = input instanceof Request ? input : undefined;
    super(init.body ?? base?.content, init.headers ?? base?.headers);
    this.method = (init.method ?? base?.method ?? "GET").toUpperCase();
    this.url = base?.url ?? new URL(String(input)).href;
  }

  clone(): Request {
    return new Request(this);
  }
}

export class Response extends Body {
  readonly status: number;
  readonly statusText = "";

  constructor(body?: unknown, init: { status?: number; headers?: HeadersInit } = {}) {
    super(body, init.headers);
    this.status = init.status ?? 200;
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  clone(): Response {
    return new Response(this.content, this);
  }
}
