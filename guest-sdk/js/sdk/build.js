// Builds the skill in the working folder: node build.js NAME OUTPUT
// `skillhost build` runs this.

import { cp, mkdir, readdir, writeFile } from "node:fs/promises";
import { SourceMap } from "node:module";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { componentize } from "componentize-qjs";
import { build } from "esbuild";

const SDK = fileURLToPath(new URL(".", import.meta.url));
const WORK = resolve("target/js");

async function main(name, output) {
  const { code, lines } = await bundle(name);
  await mkdir(join(WORK, "wit"), { recursive: true });
  await cp(join(SDK, "world.wit"), join(WORK, "wit/world.wit"));
  await cp(join(SDK, "wit"), join(WORK, "wit/deps/skill"), { recursive: true });
  console.log("Taking a snapshot of the interpreter");
  try {
    const { component } = await componentize({
      // The table shares the first line, so that it shifts no other.
      jsSource: `const SOURCE_LINES = ${JSON.stringify(lines)}; ${code}`,
      witPath: join(WORK, "wit"),
      world: "handler",
      sync: true,
    });
    await writeFile(output, component);
  } catch (error) {
    const place = (_, what, line) => (lines[line] ? `\n    at ${what} (${lines[line]})` : "");
    const message = error.message.replace(/\n +at (.*) \((?:.*:(\d+):\d+|native)\)/g, place);
    throw new Error(message.replace(/^.*module evaluation: /s, "The handler failed to load: "));
  }
}

async function bundle(name) {
  const handlers = (await readdir(".")).filter((file) => /^handler\.m?[jt]s$/.test(file));
  if (handlers.length !== 1) {
    throw new Error(`A skill has one handler.ts or handler.js, and this has ${handlers.length}.`);
  }
  const { outputFiles, warnings } = await build({
    entryPoints: [join(SDK, "runtime/entry.ts")],
    alias: { "skillhost:handler": `./${handlers[0]}`, "skillhost:encoding": await encoding() },
    define: { SKILL_NAME: JSON.stringify(name), global: "globalThis" },
    external: ["skillhost:skill/*", "wasi:*"],
    bundle: true,
    format: "esm",
    platform: "browser",
    target: "es2023",
    // See runtime/loop.ts.
    supported: {
      "async-await": false,
      "async-generator": false,
      "for-await": false,
      "top-level-await": false,
    },
    outfile: "bundle.js",
    sourcemap: "external",
    sourcesContent: false,
    write: false,
    logLevel: "silent",
  }).catch((failure) => {
    throw new Error(failure.errors?.map(describe).join("\n") ?? failure.message);
  });
  for (const warning of warnings) console.error(`warning: ${describe(warning)}`);
  const [map, code] = outputFiles.map((file) => file.text);
  return { code, lines: sourceLines(code, new SourceMap(JSON.parse(map))) };
}

// Bundled apart, because its build for browsers counts on the very classes that it is to supply.
async function encoding() {
  const outfile = join(WORK, "node_modules/encoding.js");
  await build({
    stdin: { contents: 'export * from "@exodus/bytes/encoding-lite.js"', resolveDir: SDK },
    bundle: true,
    platform: "neutral",
    outfile,
    logLevel: "error",
  });
  return outfile;
}

function describe({ location, text, notes }) {
  const builtIn = notes.some((note) => note.text.includes("built into node"));
  const advice = builtIn ? ": a skill has no Node.js modules, so use a package for browsers" : "";
  return `${location ? `${location.file}:${location.line}: ` : ""}${text}${advice}`;
}

function sourceLines(code, map) {
  const lines = {};
  code.split("\n").forEach((text, index) => {
    const { generatedLine, originalSource, originalLine } = map.findEntry(index, text.length);
    if (generatedLine === index && !/(^|\/)(node_modules|skillhost-sdk)\//.test(originalSource)) {
      lines[index + 1] = `${originalSource}:${originalLine + 1}`;
    }
  });
  return lines;
}

await main(...process.argv.slice(2)).catch((error) => {
  console.error(error.message.trim());
  process.exitCode = 1;
});
