// Hands what `eval` is given to the hooks of runtime/dynamic.ts. No line moves.

import { parse } from "acorn";
import { ancestor } from "acorn-walk";

export function hookEval(code) {
  if (!/\beval\b/.test(code)) return code;
  const edits = [];
  const indirect = ({ start, end }) => edits.push([start, end, "__indirectEval"]);
  ancestor(parse(code, { ecmaVersion: "latest", sourceType: "module" }), {
    Identifier(node, _, ancestors) {
      if (node.name !== "eval") return;
      const parent = ancestors.at(-2);
      const [source] = parent.callee === node ? parent.arguments : [];
      if (source && source.type !== "SpreadElement") {
        edits.push([source.start, source.start, "__lowered(("], [source.end, source.end, "))"]);
      } else if (!parent.shorthand) indirect(node);
    },
    MemberExpression(node, _, ancestors) {
      const isGlobal = ["globalThis", "self"].includes(node.object.name);
      const isEval = (node.computed ? node.property.value : node.property.name) === "eval";
      if (isGlobal && isEval && ancestors.at(-2).left !== node) indirect(node);
    },
  });
  edits.sort(([a], [b]) => b - a);
  return edits.reduce((text, [from, to, put]) => text.slice(0, from) + put + text.slice(to), code);
}
