/** A program that the build runs in place of entry.ts, to learn the handler's tools. */

import "./globals.ts";

import { encodeForHost } from "../src/json.ts";
import type { Tool } from "../src/tool.ts";
import { type Description, isToolbox, type Toolbox } from "../src/toolbox.ts";
import { describeWith } from "./environment.ts";
import { loadHandler } from "./handler.ts";
import { discardPending, settle } from "./loop.ts";
import { describeTool } from "./schemas.ts";

type Tools = Record<string, Description>;

const SECRET = /KEY|TOKEN|SECRET|PASS/i;
const ADDRESS = /URL|URI|ENDPOINT|DSN/i;
const MADE_UP = "made-up-by-the-build";

let warnings: string[] = [];

function describe(): Tools | undefined {
  const { run, tools = { [SKILL_NAME]: run } } = loadHandler();
  if (isToolbox(tools)) return describeServer(tools);
  const described = Object.entries(tools).flatMap(([name, tool]) => {
    const { definition } = tool as Partial<Tool>;
    if (definition && run) throw new Error(`tool() goes in \`export const tools = { ${name} }\``);
    if (!definition) return [];
    return [[name, describeTool(name, definition)]];
  });
  if (described.length === 0) return undefined;
  const plain = Object.keys(tools).filter((name) => !described.some(([it]) => it === name));
  if (plain.length === 0) return Object.fromEntries(described);
  throw new Error(`Make all of the tools with tool(), or none. These are not: ${plain.join(", ")}`);
}

/** A server that will not start without some variables is started again with made-up ones. */
function describeServer(first: Toolbox): Tools {
  const values: Record<string, string> = {};
  for (let server = first; ; server = loadHandler().tools as Toolbox) {
    const read = new Set<string>();
    const get = (_: object, name: string | symbol): unknown => {
      if (typeof name === "string" && /^[A-Z_][A-Z\d_]*$/.test(name)) read.add(name);
      return Reflect.get(values, name);
    };
    describeWith(new Proxy<typeof values>(values, { get }));
    warnings = [];
    try {
      const tools = settle(() => server.describe((message) => warnings.push(message)));
      warnOfVariables([...read], tools);
      return tools;
    } catch (error) {
      const unset = [...read].filter((name) => !(name in values));
      const named = unset.filter((name) => String(error).includes(name));
      const wanted = [named, unset.filter((name) => SECRET.test(name)), unset].find((it) => it[0]);
      if (!wanted) throw error;
      discardPending();
      for (const name of wanted)
        values[name] = ADDRESS.test(name) ? `https://${MADE_UP}.invalid` : MADE_UP;
    }
  }
}

function warnOfVariables(read: string[], tools: Tools): void {
  for (const [name, tool] of Object.entries(tools)) {
    if (!JSON.stringify(tool).includes(MADE_UP)) continue;
    warnings.push(
      `${name} is described with a variable, which a build lacks; describe it in the manifest`,
    );
  }
  if (read.length === 0) return;
  warnings.push(
    `the server reads ${read.join(", ")} as it starts. Only what \`permissions\` lists under ` +
      "`environment` or `secrets` has a value in a call, and none has in a build.",
  );
}

// As text, which the build passes on without rounding any number.
const tools = describe();
const report = JSON.stringify({ tools: tools && encodeForHost(tools), warnings });
throw new Error(`REPORT ${encodeURIComponent(report)}`);
