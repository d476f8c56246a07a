// Builds the runner: node build.js OUTPUT
// The host runs this, with a copy of the SDK beside it as in a skill.

import { cp, readFile, writeFile } from "node:fs/promises";
import { componentize } from "componentize-qjs";
import { additionsFor } from "./skillhost-sdk/builder/additions.js";
import { bundle, HOST_MODULES, WITHOUT_ASYNC } from "./skillhost-sdk/builder/esbuild.js";

// The first two go into the snapshot, and the others load in a call that uses them.
const additions = await additionsFor("Buffer AbortSignal .body blob fetch");

const adjustments = {
  name: "adjustments",
  setup(build) {
    build.onResolve({ filter: /^skillhost:additions$/ }, ({ path }) => ({
      path,
      namespace: "made",
    }));
    build.onLoad({ filter: /./, namespace: "made" }, () => ({
      contents: `export default ${JSON.stringify(additions)};`,
    }));
    // This package looks at the prototypes of an async generator, which a lowered one lacks.
    build.onLoad({ filter: /node-inspect-extracted/ }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      return { contents: source.replaceAll("async function*(){}", '(0, eval)("($&)")') };
    });
  },
};
const { code } = await bundle({
  entryPoints: ["src/entry.ts"],
  alias: {
    buffer: "./skillhost-sdk/standins/buffer.js",
    process: "./skillhost-sdk/standins/process.cjs",
  },
  external: HOST_MODULES,
  supported: WITHOUT_ASYNC,
  plugins: [adjustments],
});
await cp("world.wit", "wit/world.wit");
await cp("skillhost-sdk/wit", "wit/deps/skill", { recursive: true });
const made = await componentize({ jsSource: code, witPath: "wit", world: "runner", sync: true });
await writeFile(process.argv[2], made.component);
