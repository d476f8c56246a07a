// Joins the handler's bundle with the runtime.

import { SourceMap } from "node:module";
import { join, resolve } from "node:path";
import { bundle, HOST_MODULES, SDK, WITHOUT_ASYNC } from "./esbuild.js";

/** Returns the program, and `file:line` for each of its lines. */
export async function link(entry, { name, handler, additions }) {
  const inlineMap = `data:application/json;base64,${Buffer.from(handler.map).toString("base64")}`;
  const modules = {
    "skillhost:handler": `${handler.code}\n//# sourceMappingURL=${inlineMap}\n`,
    "skillhost:additions": `export default ${JSON.stringify(additions)};`,
  };
  const { code, map } = await bundle({
    entryPoints: [join(SDK, entry)],
    alias: { "skillhost:errors": join(SDK, "src/errors.ts") },
    define: { SKILL_NAME: JSON.stringify(name) },
    external: HOST_MODULES,
    supported: WITHOUT_ASYNC,
    // The skill's own settings have been applied to its own code.
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: true } },
    sourcemap: "external",
    plugins: [virtual(modules)],
  });
  return { code, lines: sourceLines(code, new SourceMap(JSON.parse(map))) };
}

/** They count as files of the skill's folder, against which the handler's map is resolved. */
function virtual(modules) {
  return {
    name: "virtual",
    setup(build) {
      build.onResolve({ filter: /^skillhost:\w+$/ }, ({ path }) => {
        if (path in modules) return { path: resolve(`${path}.js`), pluginData: modules[path] };
      });
      build.onLoad({ filter: /skillhost:\w+\.js$/ }, ({ pluginData }) => ({
        contents: pluginData,
      }));
    },
  };
}

function sourceLines(code, map) {
  const lines = {};
  code.split("\n").forEach((text, index) => {
    const { generatedLine, originalSource, originalLine } = map.findEntry(index, text.length);
    if (generatedLine === index) {
      lines[index + 1] = `${decodeURIComponent(originalSource)}:${originalLine + 1}`;
    }
  });
  return lines;
}
