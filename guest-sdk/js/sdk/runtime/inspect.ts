/** Values and errors as text for the journal, with stacks that point into the author's files. */

import { HostError } from "../src/errors.ts";

/** Deep enough for any record, and it ends a cycle. */
const MAX_DEPTH = 6;
/** What QuickJS calls code that `eval` made, whose lines are not the bundle's. */
const EVALUATED = "<input>";

/** Formats as `console.log` does. */
export function format(parts: unknown[]): string {
  const [first, ...rest] = parts;
  const head =
    typeof first === "string"
      ? first.replace(/%[sdifoOj]/g, (mark) => (rest.length > 0 ? inspect(rest.shift()) : mark))
      : inspect(first);
  return parts.length === 0 ? "" : [head, ...rest.map((part) => inspect(part))].join(" ");
}

export function inspect(value: unknown, depth = 0): string {
  if (typeof value === "string") return depth === 0 ? value : JSON.stringify(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (depth > MAX_DEPTH) return "...";
  const inner = (part: unknown): string => inspect(part, depth + 1);
  if (value instanceof Error) {
    const kind = value instanceof HostError ? ` (${value.kind})` : "";
    const cause = value.cause === undefined ? [] : [`caused by ${inner(value.cause)}`];
    const frames = framesOf(value).flatMap(({ name, place }) =>
      place ? [`    at ${name} (${place})`] : [],
    );
    return [`${value.name}${kind}: ${value.message}`, ...frames, ...cause].join("\n");
  }
  if (value instanceof Date || value instanceof URL) return String(value.toJSON());
  if (value instanceof RegExp) return String(value);
  if (Array.isArray(value) || value instanceof Set || value instanceof Map) {
    return `[${Array.from<unknown>(value).map(inner).join(", ")}]`;
  }
  const fields = Object.entries(value).map(([key, part]) => `${key}: ${inner(part)}`);
  return `{${fields.join(", ")}}`;
}

/** Where the function that calls this one was called from, if the author wrote that line. */
export function callerInSource(): string | undefined {
  return framesOf(new Error())[2]?.place;
}

function framesOf(error: Error): { name: string; place: string | undefined }[] {
  const frames = String(error.stack).matchAll(/at (.*) \((.*):(\d+):\d+\)/g);
  return Array.from(frames, ([, name = "", file, line = ""]) => ({
    name,
    place: file === EVALUATED ? undefined : SOURCE_LINES[line],
  }));
}
