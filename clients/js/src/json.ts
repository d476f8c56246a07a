// JSON that rounds no integer.

/** Node 22 has these, and TypeScript's library does not declare them. */
const exact = JSON as unknown as {
  rawJSON(text: string): unknown;
  parse(text: string, revive: (key: string, value: unknown, at: Source) => unknown): unknown;
};
type Source = { source: string };

/** From here on a number is written with an exponent, and so does not pass for an integer. */
const EXPONENT_FROM = 1e21;

export function mayBeRounded(value: unknown): value is number {
  return Number.isInteger(value) && !Number.isSafeInteger(value);
}

export function parse(text: string): unknown {
  return exact.parse(text, (_key, value, { source }) =>
    mayBeRounded(value) && /^-?\d+$/.test(source) ? BigInt(source) : value,
  );
}

/** For `stringify` alone, which then writes each number as it was written here. */
export function parseVerbatim(text: string): unknown {
  return exact.parse(text, (_key, value, { source }) =>
    typeof value === "number" ? exact.rawJSON(source) : value,
  );
}

export function stringify(value: unknown): string {
  return JSON.stringify(value, (key, it) => {
    if (typeof it === "bigint") return exact.rawJSON(String(it));
    if (mayBeRounded(it) && Math.abs(it) < EXPONENT_FROM) {
      throw new RangeError(`\`${key}\` may have been rounded; pass it as a bigint`);
    }
    // It would be written as null.
    if (typeof it === "number" && !Number.isFinite(it)) {
      throw new RangeError(`\`${key}\` is ${it}, which JSON cannot hold`);
    }
    return it;
  });
}

/** For code that will call `JSON.stringify`: each bigint becomes its digits, in quotes. */
export function withoutBigints(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value, (_key, it) => (typeof it === "bigint" ? `${it}` : it)));
}
