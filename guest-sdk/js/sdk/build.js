// Builds the skill in the working folder: node build.js NAME OUTPUT
// `skillhost build` runs this. Tools that the source describes go to tools.json, beside OUTPUT.

import { cp, mkdir, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { componentize } from "componentize-qjs";
import { additionsFor } from "./builder/additions.js";
import { isAuthors, SDK, warn } from "./builder/esbuild.js";
import { bundleHandler } from "./builder/handler.js";
import { link } from "./builder/link.js";

const WIT = resolve("target/js/wit");
const FRAME = /\n +at (.*) \((?:.*user\.js:(\d+):\d+|<input>.*|native)\)/g;

async function main(name, output) {
  const handler = await bundleHandler();
  const parts = { name, handler, additions: await additionsFor(handler.code) };
  await mkdir(WIT, { recursive: true });
  await cp(join(SDK, "world.wit"), join(WIT, "world.wit"));
  await cp(join(SDK, "wit"), join(WIT, "deps/skill"), { recursive: true });
  if (handler.describesTools) {
    console.log("Reading the tools' schemas");
    const { tools, warnings } = await describe(await link("runtime/describe.ts", parts));
    warnings.forEach(warn);
    if (tools) await writeFile(join(dirname(output), "tools.json"), tools);
  }
  console.log("Taking a snapshot of the interpreter");
  await writeFile(output, await snapshot(await link("runtime/entry.ts", parts)));
}

// The source runs only in the sandbox, from which an exception is the one way out.
async function describe(program) {
  const thrown = await snapshot(program).catch((error) => error);
  const report = /^The handler failed to load: .*?REPORT (\S+)/.exec(thrown.message)?.[1];
  if (report === undefined) throw thrown;
  return JSON.parse(decodeURIComponent(report));
}

async function snapshot({ code, lines }) {
  const own = Object.fromEntries(Object.entries(lines).filter(([, place]) => isAuthors(place)));
  try {
    const { component } = await componentize({
      // The table shares the first line, so that it shifts no other.
      jsSource: `const SOURCE_LINES = ${JSON.stringify(own)}; ${code}`,
      witPath: WIT,
      world: "handler",
      sync: true,
    });
    return component;
  } catch (error) {
    // A package's frames tell which one cannot load. The SDK's tell nothing.
    const isTelling = (line) => line in own || lines[line]?.includes("node_modules/");
    const place = (_, what, line) => (isTelling(line) ? `\n    at ${what} (${lines[line]})` : "");
    const message = error.message.replace(FRAME, place);
    throw new Error(message.replace(/^.*module evaluation: /s, "The handler failed to load: "));
  }
}

await main(...process.argv.slice(2)).catch((error) => {
  console.error(error.message.trim());
  process.exitCode = 1;
});
