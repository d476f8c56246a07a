/**
 * The edits that turn `async` into generators, and `import()` into a call of the loader. Unlike the
 * SDK's lowering, they keep each line where it is, and `super`.
 */

import type { AnyNode, ForOfStatement } from "acorn";

/** The name under which rewritten code finds the loader, and the SDK's coroutines. */
export const LOADER = "$skillhost";
const ARGS = `${LOADER}_args`;

export type Edit = [start: number, end: number, text: string];
type Callable = Extract<AnyNode, { type: `${string}Function${string}` | `Function${string}` }>;

export const insert = (at: number, text: string): Edit => [at, at, text];

/** `ancestors` ends with the node itself. */
export function lower(node: AnyNode, ancestors: AnyNode[], source: string): Edit[] {
  const functions = () => ancestors.filter((it): it is Callable => it.type.includes("Function"));
  const keyword = (word: string, text: string): Edit => [
    node.start,
    node.start + word.length,
    text,
  ];
  switch (node.type) {
    case "ImportExpression":
      return [keyword("import", `${LOADER}.import`)];
    case "MetaProperty":
      return node.meta.name === "import" ? [[node.start, node.end, `${LOADER}.meta`]] : [];
    case "AwaitExpression":
      return [keyword("await", `${LOADER}.same(yield ${LOADER}.wait(`), insert(node.end, "))")];
    case "YieldExpression": {
      if (!node.delegate || !functions().at(-1)?.async) return [];
      const star = source.indexOf("*", node.start);
      return [insert(star + 1, ` ${LOADER}.delegate(`), insert(node.end, ")")];
    }
    case "ForOfStatement":
      return node.await ? forAwait(node, source) : [];
    case "Identifier": {
      const inner = node.name === "arguments" ? functions() : [];
      const arrows = inner.slice(inner.findLastIndex((it) => !it.type.startsWith("Arrow")) + 1);
      if (!arrows.some((it) => it.async)) return [];
      throw new SyntaxError("`arguments` cannot be used in an async arrow function here");
    }
    case "ArrowFunctionExpression":
    case "FunctionDeclaration":
    case "FunctionExpression":
      return node.async ? asyncFunction(node, ancestors[ancestors.length - 2], source) : [];
    default:
      return [];
  }
}

/** Its parameters and its body move into a generator, which is a method so that `super` parses. */
function asyncFunction(node: Callable, parent: AnyNode, source: string): Edit[] {
  const isMember =
    parent.type === "MethodDefinition" || (parent.type === "Property" && parent.method);
  const method = isMember && parent.value === node ? parent : undefined;
  const label = method?.key ?? node.id;
  const name = label?.type === "Identifier" ? label.name : "anonymous";
  const hasSuper = /\bsuper\s*[.[]/.test(source.slice(node.start, node.end));
  const canHaveSuper = method || node.type === "ArrowFunctionExpression";
  const home = hasSuper && canHaveSuper ? `__proto__: ${LOADER}.above((key) => super[key]),` : "";
  const open = `${LOADER}.${node.generator ? "generate" : "run"}({${home} *${name}`;
  const close = `}.${name}, this, ${ARGS})`;

  const at = source.indexOf("async", (method ?? node).start);
  const end = at + "async".length;
  if (node.type === "ArrowFunctionExpression") {
    const arrow = source.lastIndexOf("=>", node.body.start - 1);
    const [left, right] = source.slice(end, arrow).trim().startsWith("(") ? ["", ""] : ["(", ")"];
    const [enter, leave] = node.expression ? ["{ return (", ") }"] : ["", ""];
    return [
      [at, end, `(...${ARGS}) => ${open}${left}`],
      [arrow, arrow + "=>".length, right + enter],
      insert(node.end, leave + close),
    ];
  }
  const star = source.indexOf("*", end);
  const parameters = method ? node.start : source.indexOf("(", node.id?.end ?? end);
  return [
    [at, end, ""],
    ...(node.generator ? [[star, star + 1, " "] satisfies Edit] : []),
    insert(parameters, `(...${ARGS}) { return ${open}`),
    insert(node.end, `${close} }`),
  ];
}

function forAwait({ start, end, left, body }: ForOfStatement, source: string): Edit[] {
  const [next, step] = [`${LOADER}_next`, `${LOADER}_step`];
  const target = `${source.slice(left.start, left.end).replaceAll("\n", " ")} = ${step}.value`;
  const bind = left.type === "VariableDeclaration" ? target : `(${target})`;
  const wait = `const ${step} = yield ${next}; if (${step}.done) break;`;
  const bracket = source.lastIndexOf(")", body.start - 1);
  return [
    [start, source.indexOf("of", left.end) + "of".length, `for (const ${next} of ${LOADER}.steps(`],
    [bracket, bracket + 1, `)) { ${wait} ${bind};`],
    insert(end, "}"),
  ];
}
