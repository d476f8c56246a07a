// Bundles the handler and its packages as the body of one async function, so that they may await
// at their top level.

import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { bundle, HOST_MODULES, SDK, warn } from "./esbuild.js";
import { hookEval } from "./eval.js";
import { isServer, preloads, serverOptions, standIns, warnOfLacks } from "./server.js";

const ERRORS = join(SDK, "src/errors.ts");
const IMPORT = /^import (?:[^;"]* from )?"(?:skillhost:|wasi:)[^"]*";$/gm;

export async function bundleHandler() {
  const handlers = (await readdir(".")).filter((file) => /^handler\.m?[jt]s$/.test(file));
  if (handlers.length !== 1) {
    throw new Error(`A skill has one handler.ts or handler.js, and this has ${handlers.length}.`);
  }
  const entry = `import * as handler from "./${handlers[0]}"; __deliver(handler);`;
  const server = await isServer(handlers[0]);
  let bundled = await body(entry, server);
  if (server) {
    await warnOfLacks(bundled.metafile);
    // A server starts in each call, and its packages need not.
    const imports = preloads(bundled.metafile).map((file) => `import ${JSON.stringify(file)};`);
    bundled = await body(`${imports.join("")}${entry}`, server);
  }
  bundled.warnings.forEach(warn);

  const imports = [];
  const code = hookEval(bundled.code).replace(IMPORT, (statement) => {
    imports.push(statement);
    return statement.replace(/.+/g, "");
  });
  const [{ inputs }] = Object.values(bundled.metafile.outputs).filter((it) => it.entryPoint);
  const hasSchemas = Object.entries(inputs).some(
    ([file, { bytesInOutput }]) => file.endsWith("skillhost-sdk/src/tool.ts") && bytesInOutput > 0,
  );
  return {
    // The first line is a comment of esbuild's or a helper, so no line of the map moves.
    code: `export default async function (__deliver) { ${code}\n}\n${imports.join("\n")}`,
    map: bundled.map,
    describesTools: server || hasSchemas,
  };
}

function body(entry, server) {
  return bundle({
    stdin: { contents: entry, resolveDir: "." },
    alias: { "node:buffer": join(SDK, "standins/buffer.js") },
    external: HOST_MODULES,
    sourcemap: "external",
    metafile: true,
    ...(server && serverOptions),
    plugins: [sharedErrors, ...(server ? [standIns] : [])],
  });
}

/** The runtime tells the SDK's errors by their class, so there must be one of each. */
const sharedErrors = {
  name: "shared-errors",
  setup(build) {
    build.onResolve({ filter: /\/errors\.ts$/ }, ({ path, resolveDir }) => {
      if (join(resolveDir, path) === ERRORS) return { path: "skillhost:errors", external: true };
    });
  },
};
