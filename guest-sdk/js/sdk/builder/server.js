// What it takes to bundle an MCP server that was written for Node.js.

import { readFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { join, relative, resolve } from "node:path";
import { isAuthors, SDK, warn } from "./esbuild.js";

/** Modules that standins/ replaces. */
const STAND_INS = {
  "@modelcontextprotocol/server/_shims": "shims.js",
  buffer: "buffer.js",
  crypto: "crypto.cjs",
  dotenv: "dotenv.js",
  "dotenv/config": "dotenv.js",
  "dotenv/config.js": "dotenv.js",
  "node-fetch": "fetch.js",
  path: "path.cjs",
  process: "process.cjs",
  url: "url.cjs",
};
/** Many servers can also listen on a port. That code is left out, as Node.js's modules are. */
const LISTENERS =
  /^(express|cors|@hono\/node-server|@modelcontextprotocol\/(express|node|sdk\/server\/(sse|streamableHttp|express)\.js))$/;
const QUESTIONS = { createMessage: "sampling", elicitInput: "elicitation", listRoots: "roots" };

/** See standins/node.js. */
export const serverOptions = {
  define: { "import.meta.url": '"file:///server.js"', "import.meta.main": "true" },
};

export async function isServer(handler) {
  return /["']skillhost\/mcp["']/.test(await readFile(handler, "utf8"));
}

export const standIns = {
  name: "stand-ins",
  setup(build) {
    build.onResolve({ filter: /^\// }, ({ path }) => ({ path, sideEffects: true }));
    build.onResolve(
      { filter: /^[^./]/ },
      async ({ path, importer, kind, resolveDir, pluginData }) => {
        if (pluginData || importer.startsWith(join(SDK, "standins"))) return;
        const name = path.replace(/^node:/, "");
        if (Object.hasOwn(STAND_INS, name)) return { path: join(SDK, "standins", STAND_INS[name]) };
        if (isBuiltin(path)) {
          // A package may bring its own, or say that browsers do without.
          const own = await build.resolve(name, { importer, kind, resolveDir, pluginData: true });
          if (own.errors.length === 0) return name === path ? undefined : own;
        } else if (!LISTENERS.test(path)) return;
        return { path, namespace: "lacking" };
      },
    );
    // A server starts with `#!`, which esbuild refuses after a byte-order mark.
    build.onLoad({ filter: /\.[cm]?[jt]s$/, namespace: "file" }, async ({ path }) => {
      const text = isAuthors(relative(".", path)) ? await readFile(path, "utf8") : "";
      if (text.startsWith("\ufeff#!")) return { contents: text.slice(1), loader: "default" };
    });
    build.onLoad({ filter: /./, namespace: "lacking" }, ({ path }) => ({
      contents: `module.exports = require("./lacking.js").lacking(${JSON.stringify(path)});`,
      resolveDir: join(SDK, "standins"),
    }));
  },
};

/** What runs at build time: the packages that the author's files import. */
export function preloads({ inputs }) {
  const files = Object.entries(inputs)
    .flatMap(([file, { imports }]) => (isAuthors(file) ? imports : []))
    .filter(({ path, kind }) => kind === "import-statement" && /(^|\/)node_modules\//.test(path));
  return [join(SDK, "standins/node.js"), ...new Set(files.map(({ path }) => resolve(path)))];
}

export async function warnOfLacks({ inputs }) {
  const users = new Map();
  for (const [file, { imports }] of Object.entries(inputs)) {
    const user = isAuthors(file) ? file : /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file)?.[1];
    for (const { path } of imports.filter(({ path }) => path.startsWith("lacking:"))) {
      users.set(user, (users.get(user) ?? new Set()).add(path.slice("lacking:".length)));
    }
    const source = isAuthors(file) ? await readFile(file, "utf8") : "";
    for (const [method, feature] of Object.entries(QUESTIONS)) {
      if (source.includes(`.${method}(`))
        warn(`${file}: a skill has no ${feature}, so ${method} fails`);
    }
  }
  for (const [user, modules] of users) {
    warn(
      `${user} imports ${[...modules].join(", ")}, which a skill lacks; a call that uses that fails`,
    );
  }
}
