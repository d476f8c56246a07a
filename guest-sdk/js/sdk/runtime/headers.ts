export type HeadersInit = Iterable<readonly [string, string]> | Record<string, string>;

export class Headers {
  #pairs: [string, string][] = [];

  constructor(init?: HeadersInit | null) {
    if (init == null) return;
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

  get [Symbol.toStringTag](): string {
    return "Headers";
  }

  #all(name: string): string[] {
    return this.#pairs.filter(([other]) => other === name.toLowerCase()).map(([, value]) => value);
  }
}
