/** `require` and `import`, for the built-in modules and the skill's own files. */

import path from "path-browserify";
import { coroutines } from "../skillhost-sdk/runtime/additions/coroutines.ts";
import { builtin, fileURLToPath, pathToFileURL } from "./builtins.ts";
import { readFileSync } from "./files.ts";
import { statSync } from "./folders.ts";
import { LOADER } from "./lower.ts";
import { type Import, rewrite } from "./rewrite.ts";
import { evaluate } from "./stacks.ts";

type Exports = Record<string, unknown>;

interface Module {
  filename: string;
  exports: Exports;
  /** For an ES module, which runs apart from its loading. */
  run?: (importers: Module[]) => Promise<unknown>;
  ran?: Promise<unknown>;
}

const ENDINGS = ["", ".js", ".json", ".cjs", ".mjs", "/index.js"];
const modules = new Map<string, Module>();
let main: Module | undefined;

export async function runMain(file: string): Promise<void> {
  await load(file).run?.([]);
}

function load(filename: string): Module {
  const known = modules.get(filename);
  if (known) return known;
  const module: Module = { filename, exports: {} };
  const text = readFileSync(filename, "utf8") as string;
  modules.set(filename, module);
  main ??= module;
  try {
    if (filename.endsWith(".json")) module.exports = JSON.parse(text.replace(/^\uFEFF/, ""));
    else define(module, text);
  } catch (error) {
    modules.delete(filename);
    if (error instanceof SyntaxError) error.stack += `\n    at ${filename}`;
    throw error;
  }
  return module;
}

function define(module: Module, text: string): void {
  const { filename } = module;
  const dirname = path.dirname(filename);
  const { code, imports } = rewrite(filename, text);
  const loader = {
    ...coroutines,
    above: (get: (key: PropertyKey) => unknown) => new Proxy({}, { get: (_, key) => get(key) }),
    import: (name: string | URL) => namespace(String(name), filename, [module]),
    meta: { url: pathToFileURL(filename).href, filename, dirname, main: module === main },
  };
  if (!imports) {
    const parameters = `${LOADER}, exports, require, module, __filename, __dirname`;
    const body = evaluate(filename, `(function (${parameters}) {${code}\n})`) as () => void;
    const given = [loader, module.exports, createRequire(filename), module, filename, dirname];
    Reflect.apply(body, module.exports, given);
    return;
  }
  // `with` keeps the imported names live.
  const wrapped = `(function (scope) { with (scope) return function* (${LOADER}) {`;
  const bind = evaluate(filename, `${wrapped}"use strict";${code}\n}})`);
  const scope = Object.create(null);
  const body = (bind as (scope: object) => () => Generator)(scope);
  module.run = (importers) => {
    const link = (own: Record<string, () => unknown>) =>
      linkAll(module, own, imports, scope, [...importers, module]);
    module.ran ??= Promise.resolve().then(() =>
      coroutines.run(body, undefined, [{ ...loader, link }]),
    );
    return module.ran;
  };
}

async function linkAll(
  { exports, filename }: Module,
  own: Record<string, () => unknown>,
  imports: Import[],
  scope: object,
  importers: Module[],
): Promise<void> {
  const expose = (on: object, name: string, get: () => unknown) =>
    Object.defineProperty(on, name, { get, enumerable: true });
  for (const [name, get] of Object.entries(own)) expose(exports, name, get);
  for (const { from, locals, exports: again } of imports) {
    const other = await namespace(from, filename, importers);
    const getter = (name: string) => () => (name === "*" ? other : other[name]);
    for (const [local, name] of locals) expose(scope, local, getter(name));
    for (const [exported, name] of again) {
      const all = Object.keys(other).filter((it) => it !== "default" && !(it in exports));
      if (exported === "*") for (const it of all) expose(exports, it, getter(it));
      else expose(exports, exported, getter(name));
    }
  }
}

async function namespace(name: string, parent: string, importers: Module[]): Promise<Exports> {
  const given = provided(name);
  const module = given ? undefined : load(resolve(name, parent));
  if (module?.run) {
    if (!importers.includes(module)) await module.run(importers);
    return module.exports;
  }
  const whole = given ?? module?.exports;
  return new Proxy<Exports>(
    { ...whole, default: whole },
    { get: (copy, key) => Reflect.get(key in copy ? copy : Object(whole), key) },
  );
}

function provided(name: string): object | undefined {
  return /^(node:)?module$/.test(name) ? { createRequire } : builtin(name);
}

function createRequire(parent: string | URL): (name: string) => unknown {
  const from = String(parent).startsWith("file:") ? fileURLToPath(parent) : String(parent);
  const require = (name: string): unknown => {
    const given = provided(name);
    if (given) return given;
    const module = load(resolve(name, from));
    if (module.run) throw new Error(`${module.filename} is an ES module; load it with import()`);
    return module.exports;
  };
  return Object.assign(require, { main, resolve: (name: string) => resolve(name, from) });
}

function resolve(specifier: string, parent: string): string {
  const name = specifier.startsWith("file:") ? fileURLToPath(specifier) : specifier;
  const isPath = /^(\.\.?(\/|$)|\/)/.test(name);
  const files = ENDINGS.map((ending) => path.resolve(path.dirname(parent), name + ending));
  const found = isPath && files.find((it) => statSync(it, { throwIfNoEntry: false })?.isFile());
  if (found) return found;
  const why = isPath ? "" : ": it is an npm package, and a script gets none here";
  const error = new Error(`Cannot find module '${specifier}'${why}`);
  throw Object.assign(error, { code: "MODULE_NOT_FOUND" });
}
