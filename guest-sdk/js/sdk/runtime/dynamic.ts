/** Code that is made during a call needs the lowering that the build gives the rest (loop.ts). */

import { addition, isBundled } from "./additions/index.ts";

type Lowering = typeof import("./additions/lowering.ts");

const lowering = (): Lowering => addition<Lowering>("lowering") as Lowering;
const mayWait = (code: unknown): code is string =>
  typeof code === "string" && /\basync\b\s*[^\s=,;:).&|]|\bawait\b/.test(code);
const lowered = (code: unknown): unknown => (mayWait(code) ? lowering().lowerScript(code) : code);

function make(Native: FunctionConstructor, args: unknown[], subclass = Native): object {
  const parts = args.map(String);
  const code = parts.some(mayWait) && lowering().lowerFunction(parts.slice(0, -1), parts.at(-1));
  return code ? Native(`return ${code}`)() : Reflect.construct(Native, parts, subclass);
}

if (isBundled("lowering")) {
  const hooked = new Proxy(Function, {
    apply: (Native, _, args) => make(Native, args),
    construct: (Native, args, subclass) => make(Native, args, subclass as FunctionConstructor),
  });
  Object.defineProperty(Function.prototype, "constructor", { value: hooked });
  Object.defineProperty(globalThis, "Function", { value: hooked });
  // Any other function named `eval` would lose the caller's scope, so the build inserts these.
  // biome-ignore lint/security/noGlobalEval: this stands in for the handler's own use of it.
  const evaluate = globalThis.eval;
  Object.defineProperties(globalThis, {
    __lowered: { value: lowered },
    __indirectEval: { value: (code: unknown) => evaluate(lowered(code) as string) },
  });
}
