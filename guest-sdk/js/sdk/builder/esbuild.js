import { fileURLToPath } from "node:url";
import { build } from "esbuild";

export const SDK = fileURLToPath(new URL("..", import.meta.url));
export const HOST_MODULES = ["skillhost:skill/*", "wasi:*"];

/** See runtime/loop.ts. */
export const WITHOUT_ASYNC = {
  "async-await": false,
  "async-generator": false,
  "for-await": false,
  "top-level-await": false,
};

export async function bundle(options) {
  const { outputFiles, metafile, warnings } = await build({
    bundle: true,
    format: "esm",
    platform: "browser",
    target: "es2023",
    outfile: "bundle.js",
    sourcesContent: false,
    write: false,
    logLevel: "silent",
    ...options,
    define: { global: "globalThis", ...options.define },
  }).catch((failure) => {
    throw new Error(failure.errors?.map(describe).join("\n") ?? failure.message);
  });
  const [code, map] = outputFiles.map((file) => file.text).reverse();
  return { code, map, metafile, warnings: warnings.map(describe) };
}

export function warn(message) {
  console.error(`warning: ${message}`);
}

export function isAuthors(path) {
  return !/(^|\/)(node_modules|skillhost-sdk)\/|^(lacking|skillhost):|^</.test(path);
}

function describe({ location, text, notes }) {
  const builtIn = notes.some((note) => note.text.includes("built into node"));
  const advice = builtIn ? ": a skill has no Node.js modules, so use a package for browsers" : "";
  return `${location ? `${location.file}:${location.line}: ` : ""}${text}${advice}`;
}
