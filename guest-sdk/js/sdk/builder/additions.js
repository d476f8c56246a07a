// Picks the modules of runtime/additions that a bundle may use, and makes a script of each.

import { join } from "node:path";
import { bundle, SDK, WITHOUT_ASYNC } from "./esbuild.js";

/**
 * An addition runs at build time if the bundle names one of its `globals` or `words`. If the bundle
 * only has one of its `hints`, or another addition names it, it waits for a call that needs it.
 */
const ADDITIONS = {
  core: { always: true },
  // Its build for browsers counts on the very classes that it is to supply.
  encoding: { always: true, globals: ["TextDecoder", "TextEncoder"], conditions: [] },
  events: {
    globals: ["AbortController", "AbortSignal", "CustomEvent", "Event", "EventTarget"],
    hints: ["signal"],
  },
  streams: {
    globals: [
      ...["Readable", "Writable", "Transform", "TextDecoder", "TextEncoder"].map(
        (it) => `${it}Stream`,
      ),
      ...["ReadableStreamDefaultReader", "ReadableStreamBYOBReader", "WritableStreamDefaultWriter"],
      ...["ByteLengthQueuingStrategy", "CountQueuingStrategy"],
    ],
    // The property, and not the option of a request.
    hints: [/\.body\b|"body"|\bbody\b[^\n{}]*\}\s*(?:=|\))/],
  },
  blobs: {
    globals: ["Blob", "File", "FormData"],
    hints: ["blob", "formData"],
    conditions: ["node"],
  },
  buffer: { globals: ["Buffer"] },
  subtle: { globals: ["CryptoKey"], words: ["subtle"] },
  decoders: { hints: ["fetch"] },
  lowering: { hints: ["eval", "Function", "AsyncFunction", "__indirectEval"] },
};

export async function additionsFor(code) {
  const chosen = {};
  const choose = async (name, eager) => {
    if (name in chosen) return;
    const { globals = [], always } = ADDITIONS[name];
    chosen[name] = { globals, eager };
    const script = await scriptOf(name);
    chosen[name].script = script;
    if (always) return;
    for (const [other, { globals = [] }] of Object.entries(ADDITIONS)) {
      if (mentions(script, globals)) await choose(other, isNamed(other));
    }
  };
  const isNamed = (name) => {
    const { always = false, globals = [], words = [] } = ADDITIONS[name];
    return always || mentions(code, [...globals, ...words]);
  };
  for (const [name, { hints = [] }] of Object.entries(ADDITIONS)) {
    if (isNamed(name) || mentions(code, hints)) await choose(name, isNamed(name));
  }
  return chosen;
}

function mentions(code, words) {
  return words.some((word) => (word.test ? word : new RegExp(`\\b${word}\\b`)).test(code));
}

async function scriptOf(name) {
  const { conditions } = ADDITIONS[name];
  const { code } = await bundle({
    entryPoints: [join(SDK, `runtime/additions/${name}.ts`)],
    ...(conditions && { platform: "neutral", conditions }),
    alias: { "skillhost:encoding": "@exodus/bytes/encoding-lite.js" },
    // Packages are looked for from here, so the skill's own versions do not stand in.
    absWorkingDir: SDK,
    format: "iife",
    globalName: "exported",
    supported: WITHOUT_ASYNC,
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: true } },
    minify: true,
    keepNames: !ADDITIONS[name].always && "globals" in ADDITIONS[name],
    legalComments: "none",
  });
  return `(() => { ${code}; return exported; })()`;
}
