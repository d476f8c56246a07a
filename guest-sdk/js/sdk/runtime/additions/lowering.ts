/** Rewrites `async` functions as generators, which coroutines.ts drives. */

import { type AnyNode, type Function as Callable, type ForOfStatement, parse } from "acorn";
import { coroutines } from "./coroutines.ts";

Object.defineProperty(globalThis, "__co", { value: coroutines });

export function lowerScript(code: string): string {
  const tree = parsed(code);
  return tree ? new Lowering(code).text(tree) : code;
}

/**
 * The source of the function, or nothing if it is the engine's turn to say what is wrong with it.
 *
 * Lowering has made `AsyncFunction` the same as `Function`, so a body that awaits is async.
 */
export function lowerFunction(params: string[], body = ""): string | undefined {
  const plain = `function anonymous(${params.join()}\n) {\n${body}\n}`;
  const tree = parsed(`(async ${plain})`);
  const own = tree && children(children(tree)[0] as AnyNode)[0];
  if (own && children(own).some(awaits)) return lowerScript(`(async ${plain})`);
  return parsed(`(${plain})`) && lowerScript(`(${plain})`);
}

class Lowering {
  readonly #code: string;

  constructor(code: string) {
    this.#code = code;
  }

  text(node: AnyNode, inAsync = false): string {
    const text = (part: AnyNode): string => this.text(part, inAsync);
    if (isCallable(node)) return node.async ? this.#callable(node) : this.#copy(node, false);
    switch (node.type) {
      // A call, since a line that starts with a bracket would continue the one before it.
      case "AwaitExpression":
        return `__co.same(yield __co.wait((${text(node.argument)})))`;
      case "YieldExpression":
        if (!(inAsync && node.delegate && node.argument)) break;
        return `yield* __co.delegate((${text(node.argument)}))`;
      case "ForOfStatement":
        if (!node.await) break;
        return this.#forAwait(node);
      case "Property":
      case "MethodDefinition": {
        const { value } = node;
        const isMethod = node.type === "MethodDefinition" || ("method" in node && node.method);
        if (!(isMethod && isCallable(value) && value.async)) break;
        const key = node.computed ? `[${text(node.key)}]` : text(node.key);
        // The semicolon ends a field before it, whose value would run on into a computed key.
        const start = node.type === "Property" ? "" : node.static ? ";static " : ";";
        return `${start}${key}() { return ${this.#start(value, "arguments")}; }`;
      }
    }
    return this.#copy(node, inAsync);
  }

  #callable(node: Callable): string {
    if (node.type !== "ArrowFunctionExpression") {
      return `function ${node.id?.name ?? ""}() { return ${this.#start(node, "arguments")}; }`;
    }
    // An arrow's `arguments` are those of the function around it.
    const started = contains(node.body as AnyNode, isArguments, isPlainFunction)
      ? `(${this.#params(node)}) => ${this.#start({ ...node, params: [] }, "arguments")}`
      : `(...__args) => ${this.#start(node, "__args")}`;
    return `__co.same(${started})`;
  }

  #start(node: Callable, args: string): string {
    const body = this.text(node.body, true);
    const block = node.expression ? `{ return (${body}); }` : body;
    const drive = node.generator ? "generate" : "run";
    return `__co.${drive}(function* (${this.#params(node)}) ${block}, this, ${args})`;
  }

  #params(node: Callable): string {
    return node.params.map((param) => this.text(param)).join();
  }

  #forAwait({ left, right, body }: ForOfStatement): string {
    const [target, source, each] = [left, right, body].map((part) => this.text(part, true));
    const binding = `${target} = __step.value`;
    return `for (const __next of __co.steps((${source}))) {
      const __step = yield __next; if (__step.done) break;
      ${left.type === "VariableDeclaration" ? binding : `(${binding})`}; ${each} }`;
  }

  #copy(node: AnyNode, inAsync: boolean): string {
    let [text, at] = ["", node.start];
    for (const child of children(node)) {
      // A shorthand's key is also its value.
      if (child.start < at) continue;
      text += this.#code.slice(at, child.start) + this.text(child, inAsync);
      at = child.end;
    }
    return text + this.#code.slice(at, node.end);
  }
}

function parsed(code: string): AnyNode | undefined {
  try {
    return parse(code, { ecmaVersion: "latest", checkPrivateFields: false });
  } catch {
    return undefined;
  }
}

function children(node: AnyNode): AnyNode[] {
  const parts: AnyNode[] = Object.values(node).flat();
  const nodes = parts.filter((part) => typeof part?.type === "string");
  return nodes.sort((a, b) => a.start - b.start || b.end - a.end);
}

type Test = (node: AnyNode) => boolean;

function contains(node: AnyNode, wanted: Test, closed: Test): boolean {
  return (
    wanted(node) || (!closed(node) && children(node).some((it) => contains(it, wanted, closed)))
  );
}

function isCallable(node: AnyNode): node is AnyNode & Callable {
  return node.type.includes("Function");
}

const isPlainFunction: Test = (node) => node.type.startsWith("Function");
const isArguments: Test = (node) => node.type === "Identifier" && node.name === "arguments";
const isAwait: Test = (node) => node.type === "AwaitExpression" || ("await" in node && node.await);
const awaits: Test = (node) => contains(node, isAwait, isCallable);
