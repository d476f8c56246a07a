/** Turns a file into the body of a function, line for line. QuickJS loads modules only at build time. */

import { type AnyNode, type Identifier, type Literal, type Program, parse } from "acorn";
import { fullAncestor } from "acorn-walk";
import { type Edit, insert, LOADER, lower } from "./lower.ts";

export interface Rewritten {
  code: string;
  /** Only an ES module has these, in the order of its statements. */
  imports?: Import[];
}

export interface Import {
  from: string;
  /** Each local name, and the name that it has there or `*`. */
  locals: [string, string][];
  /** The same for the names that are exported again. `*` stands for all of them. */
  exports: [string, string][];
}

export function rewrite(file: string, text: string): Rewritten {
  const source = text.replace(/^\uFEFF/, "").replace(/^#!/, "//");
  const isModule = file.endsWith(".mjs");
  if (!isModule && !/\b(async|await|import|export)\b/.test(source)) return { code: source };
  const program = read(source, isModule, file.endsWith(".cjs"));
  const edits: Edit[] = [];
  fullAncestor(program, (node, _, ancestors) => {
    edits.push(...lower(node as AnyNode, ancestors as AnyNode[], source));
  });
  const linked = program.sourceType === "module" ? link(program, source, edits) : undefined;

  let [code, done] = [linked?.prologue ?? "", 0];
  for (const [start, end, text] of edits.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    if (start < done) continue;
    const lineBreaks = source.slice(start, end).replace(/[^\n]/g, "");
    code += source.slice(done, start) + text + lineBreaks;
    done = end;
  }
  return { code: code + source.slice(done), imports: linked?.imports };
}

/** As in Node.js, a `.js` file is a module if it can be nothing else. */
function read(source: string, isModule: boolean, isScript: boolean): Program {
  const ecmaVersion = "latest";
  try {
    if (!isModule) return parse(source, { ecmaVersion, allowReturnOutsideFunction: true });
  } catch (error) {
    if (isScript) throw error;
  }
  return parse(source, { ecmaVersion, sourceType: "module" });
}

const nameOf = (node: Identifier | Literal): string =>
  node.type === "Identifier" ? node.name : String(node.value);

/** Takes out the imports and exports. */
function link(
  program: Program,
  source: string,
  edits: Edit[],
): { prologue: string; imports: Import[] } {
  const [imports, own]: [Import[], [string, string][]] = [[], []];
  for (const node of program.body.filter((it) => /^(Import|Export)/.test(it.type))) {
    const from = "source" in node && node.source ? nameOf(node.source) : undefined;
    const entry: Import = { from: from ?? "", locals: [], exports: [] };
    if (from !== undefined) imports.push(entry);
    if (node.type === "ExportAllDeclaration") {
      entry.exports.push([node.exported ? nameOf(node.exported) : "*", "*"]);
    }
    for (const it of "specifiers" in node ? node.specifiers : []) {
      if (it.type === "ExportSpecifier") {
        (from === undefined ? own : entry.exports).push([nameOf(it.exported), nameOf(it.local)]);
      } else if (it.type === "ImportSpecifier") {
        entry.locals.push([it.local.name, nameOf(it.imported)]);
      } else {
        entry.locals.push([it.local.name, it.type === "ImportDefaultSpecifier" ? "default" : "*"]);
      }
    }

    const declaration = ("declaration" in node && node.declaration) || undefined;
    const names = declared(declaration);
    if (node.type !== "ExportDefaultDeclaration") {
      own.push(...names.map((name): [string, string] => [name, name]));
      edits.push([node.start, declaration?.start ?? node.end, ";"]);
    } else if (node.declaration.type.endsWith("Declaration") && names.length > 0) {
      own.push(["default", names[0]]);
      edits.push([node.start, node.declaration.start, ";"]);
    } else {
      const end = source.indexOf("default", node.start) + "default".length;
      own.push(["default", `${LOADER}_default`]);
      edits.push([node.start, end, `const ${LOADER}_default =`], insert(node.end, ";"));
    }
  }
  const getters = own.map(([exported, local]) => `[${JSON.stringify(exported)}]: () => ${local}`);
  return {
    prologue: `yield ${LOADER}.wait(${LOADER}.link({${getters.join(", ")}}));`,
    imports,
  };
}

/** The names that a declaration or a pattern binds. */
function declared(node: AnyNode | null | undefined): string[] {
  switch (node?.type) {
    case "Identifier":
      return [node.name];
    case "VariableDeclaration":
      return node.declarations.flatMap((it) => declared(it.id));
    case "FunctionDeclaration":
    case "ClassDeclaration":
      return declared(node.id);
    case "ObjectPattern":
      return node.properties.flatMap((it) => declared(it.type === "Property" ? it.value : it));
    case "ArrayPattern":
      return node.elements.flatMap(declared);
    case "AssignmentPattern":
      return declared(node.left);
    case "RestElement":
      return declared(node.argument);
    default:
      return [];
  }
}
