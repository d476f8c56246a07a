/** JSON that is exact, or says why it cannot be. */

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

type Write = (key: string, integer: bigint | number) => unknown;

/** Like `JSON.parse`, but an integer that a number cannot be trusted with becomes a BigInt. */
export function decode<T = unknown>(text: string): T {
  const value = JSON.parse(text);
  if (!holdsLarge(value)) return value;
  return JSON.parse(text, (_, part: unknown, { source = "" }: { source?: string } = {}) =>
    isLarge(part) && /^-?\d+$/.test(source) ? BigInt(source) : part,
  );
}

/** Like `JSON.stringify`, but refuses what that would silently turn into something else. */
export function encode(value: unknown, write: Write = inDigits): string {
  return JSON.stringify(value ?? null, (key, part: unknown) => {
    if (typeof part === "string") return part;
    const lost =
      (typeof part === "number" && !Number.isFinite(part)) ||
      part instanceof Promise ||
      part instanceof Map ||
      part instanceof Set ||
      (key === "" && (typeof part === "function" || typeof part === "symbol"));
    if (lost) throw new TypeError(`${key || "the value"} is ${String(part)}, which JSON lacks`);
    return typeof part === "bigint" || isLarge(part) ? write(key, part as bigint | number) : part;
  });
}

/** For JSON that the host reads: its integers have 64 bits, and its text is Unicode. */
export function encodeForHost(value: unknown): string {
  const text = encode(value, (key, integer) => {
    if (typeof integer === "bigint" && (integer < -(2n ** 63n) || integer >= 2n ** 64n)) {
      throw new RangeError(`${key || "the value"} is ${integer}, past 64 bits; make it a string`);
    }
    return inDigits(key, integer);
  });
  // Only a lone surrogate is written as such an escape.
  if (!text.includes("\\ud")) return text;
  return text.replace(/\\(?:\\|ud[89a-f]..)/g, (found) => (found === "\\\\" ? found : "\ufffd"));
}

/** An exponent keeps a large number from coming back as a BigInt. */
export function encodeForState(value: unknown): string {
  return encode(value, (_, integer) =>
    JSON.rawJSON(typeof integer === "number" ? integer.toExponential() : String(integer)),
  );
}

const inDigits: Write = (_, integer) => JSON.rawJSON(String(integer));

function isLarge(value: unknown): boolean {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

function holdsLarge(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return isLarge(value);
  return (Array.isArray(value) ? value : Object.values(value)).some(holdsLarge);
}
