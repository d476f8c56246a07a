/** The package predates `base64url`. Its `base64` reads both alphabets. */

import { Buffer } from "buffer/index.js";

export { Buffer };

const isUrlSafe = (encoding: unknown): boolean =>
  typeof encoding === "string" && encoding.toLowerCase() === "base64url";

/** The encoding is the last argument, and never the first. */
function accept(owner: object, name: string): void {
  const native = Reflect.get(owner, name);
  Reflect.set(owner, name, function (this: unknown, ...args: unknown[]) {
    const known = args.length > 1 && isUrlSafe(args.at(-1)) ? args.with(-1, "base64") : args;
    return native.apply(this, known);
  });
}

accept(Buffer, "from");
accept(Buffer, "byteLength");
accept(Buffer.prototype, "write");

const { isEncoding } = Buffer;
Buffer.isEncoding = (encoding) => isUrlSafe(encoding) || isEncoding(encoding);

const write = Buffer.prototype.toString;
Buffer.prototype.toString = function (this: Buffer, encoding, start, end): string {
  if (!isUrlSafe(encoding)) return write.call(this, encoding, start, end);
  const text = write.call(this, "base64", start, end);
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
};
