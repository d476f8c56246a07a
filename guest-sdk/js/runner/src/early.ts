/** The globals that packages look for as they load. `process.ts` completes `process`. */

// The jobs come first, so that the SDK's `Promise` builds on them.
import { NATIVE } from "./timers.ts";
import "../skillhost-sdk/runtime/additions/index.ts";
import "../skillhost-sdk/runtime/locales.ts";

// The package's own UTF-8 is a loop over bytes.
const decode: Buffer["toString"] = Buffer.prototype.toString;
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
Buffer.prototype.toString = function (
  this: Buffer,
  encoding: BufferEncoding = "utf8",
  start?: number,
  end?: number,
): string {
  if (/^utf-?8$/i.test(encoding)) return utf8.decode(this.subarray(start, end));
  return decode.call(this, encoding, start, end);
};

// Without a locale, QuickJS would leave out the commas.
const localized = Number.prototype.toLocaleString;
Number.prototype.toLocaleString = function (locale = "en-US", options?: object): string {
  return localized.call(this, locale, options);
};

const process = { env: {}, argv: [], versions: {}, emitWarning: () => {} };
Object.assign(globalThis, NATIVE, { process, console: {}, Atomics: {}, self: globalThis });
