/**
 * QuickJS has no `Intl`, and its `toLocale*` methods ignore their arguments. These give the right
 * answer where that takes no data, and otherwise say what is missing.
 */

type Options = Record<string, unknown>;
type Locales = string | string[] | undefined;
/** `undefined` if it cannot tell. */
type Answer<T> = (value: T, locale: string, options: Options, plain: () => unknown) => unknown;

/** `skip` is the number of arguments that come before the locale. */
function guard<T>(prototype: object, name: string, service: string, answer?: Answer<T>, skip = 0) {
  const native = Reflect.get(prototype, name) as (...args: unknown[]) => unknown;
  function value(this: T, ...args: unknown[]): unknown {
    if (args.length <= skip) return native.apply(this, args);
    const [locales, options] = args.slice(skip) as [Locales, Options | undefined];
    if (locales === undefined && options === undefined) return native.apply(this, args);
    const locale = String([locales ?? []].flat()[0] ?? "en-US").toLowerCase();
    const answered = answer?.(this, locale, options ?? {}, () => native.call(this));
    if (answered !== undefined) return answered;
    const given = args.slice(skip).map((arg) => String(JSON.stringify(arg)));
    const lack = `needs Intl.${service}, and a skill has no Intl or locale data`;
    throw new RangeError(`${name}(${given.join(", ")}) ${lack}`);
  }
  Object.defineProperty(prototype, name, { value, configurable: true, writable: true });
}

const isAmerican = (locale: string): boolean => locale === "en-us" || locale === "en";

const number: Answer<number | bigint> = (value, locale, options) => {
  const { minimumFractionDigits: min = 0, maximumFractionDigits, ...rest } = options;
  const max = maximumFractionDigits ?? Math.max(Number(min), 3);
  const parts = /^(-?)(\d+)(?:\.(\d+))?$/.exec(Object.is(value, -0) ? "-0" : String(value));
  if (!isAmerican(locale) || Object.keys(rest).length > 0 || !parts) return;
  if (typeof min !== "number" || typeof max !== "number" || !(min >= 0 && min <= max)) return;
  // The shortest decimal is what gets rounded, and a half goes away from zero.
  const [, sign, whole, fraction = ""] = parts;
  const scaled = (BigInt(whole + fraction.padEnd(max + 1, "0").slice(0, max + 1)) + 5n) / 10n;
  const digits = String(scaled).padStart(max + 1, "0");
  const point = digits.length - max;
  const decimals = digits.slice(point).replace(/0+$/, "").padEnd(min, "0");
  const grouped = digits.slice(0, point).replace(/\B(?=(\d{3})+$)/g, ",");
  return `${sign}${grouped}${decimals && "."}${decimals}`;
};

/** A skill's own time zone is UTC. */
const date: Answer<Date> = (value, locale, { timeZone = "UTC", ...rest }, plain) => {
  if (!isAmerican(locale) || timeZone !== "UTC" || Object.keys(rest).length > 0) return;
  if (value.getUTCFullYear() < 1000) return;
  return String(plain()).replace(/(^|[/ ])0/g, "$1");
};

/** These are the languages with rules of their own. */
const casing: Answer<string> = (_, locale, __, plain) =>
  /^(az|el|hy|lt|tr)\b/.test(locale) ? undefined : plain();

guard(Number.prototype, "toLocaleString", "NumberFormat", number);
guard(BigInt.prototype, "toLocaleString", "NumberFormat", number);
for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
  guard(Date.prototype, name, "DateTimeFormat", date);
}
for (const name of ["toLocaleLowerCase", "toLocaleUpperCase"]) {
  guard(String.prototype, name, "Locale", casing);
}
guard(String.prototype, "localeCompare", "Collator", undefined, 1);
for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
  guard<(number | null)[]>(prototype, "toLocaleString", "", (items, locale, options) =>
    Array.from(items, (item) => item?.toLocaleString(locale, options)).join(),
  );
}

export {};
