// Reads an MCP server without running it, for `skillhost new --from`: node survey.mjs FILE
// No package is installed yet, so there is no parser. What a pattern misses, the build reports.

import { existsSync, readFileSync, statSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, dirname, join, relative, resolve, sep } from "node:path";

const IMPORT =
  /(?:^|;)\s*(?:import|export)\b(\s+type\b)?(?:[\w\s{},*$]*?\bfrom)?\s*["']([^"'\n]+)["']|\b(?:import|require)\(\s*["']([^"'\n]+)["']/gm;
const PACKAGE = /^(@[\w.-]+\/)?[\w.-]+/;
/** The build replaces these, or leaves them out. */
const NOT_INSTALLED = ["cors", "dotenv", "express", "node-fetch"];
/** The skill's own files. */
const TAKEN =
  /^(handler\.m?[jt]s|package(-lock)?\.json|tsconfig\.json|(skillhost-sdk|target)\/.*)$/;
const SECRET = /KEY|TOKEN|SECRET|PASS/;

function survey(file) {
  const { sources, packages } = follow(file);
  if (![...packages].some((name) => /mcp|modelcontextprotocol/.test(name))) {
    const why = sources.get(file).includes("\0")
      ? "is not in UTF-8"
      : "does not import the MCP SDK";
    throw new Error(`${file} ${why}. For a plain handler, use --lang ts.`);
  }
  const root = rootOf([...sources.keys()]);
  const below = (path) => relative(root, path).replaceAll(sep, "/");
  const project = projectOf(dirname(file));
  const versions = { ...project.devDependencies, ...project.dependencies };
  // Other kinds of version point into a workspace that stays behind.
  const isDeclared = (name) =>
    name in versions && !/^(workspace|file|link|catalog):/.test(versions[name]);
  const wanted = [...packages].filter((name) => !NOT_INSTALLED.includes(name)).sort();
  const texts = [...sources].filter(([path]) => !path.endsWith(".json"));
  const found = (pattern) => [
    ...new Set(texts.flatMap(([, text]) => [...text.matchAll(pattern)].map((it) => it[1]))),
  ];
  const variables = found(/\benv(?:\??\.|\[["'])([A-Z_][A-Z\d_]*)\b/g);
  return {
    root,
    module: below(file),
    files: [...sources.keys()].map(below),
    description: project.description || null,
    tools: [],
    declared: wanted.filter(isDeclared).map((name) => `${name} ${versions[name]}`),
    guessed: wanted.filter((name) => !isDeclared(name)),
    origins: found(/["'`](https?:\/\/[\w.-]+(?::\d+)?)(?=["'`/?])/g),
    variables: variables.filter((name) => !SECRET.test(name)),
    secrets: variables.filter((name) => SECRET.test(name)),
    file_uses: [],
  };
}

/** The file and those that it imports, without their comments, and the packages that they do. */
function follow(file) {
  const [sources, packages, queue] = [new Map(), new Set(), new Set([file])];
  for (const path of queue) {
    const text = readFileSync(path, "utf8").replace(
      /^\s*(\/\*[\s\S]*?\*\/|\/\/.*)|\s\/\/ .*/gm,
      "",
    );
    sources.set(path, text);
    for (const [, onlyTypes, stated, called] of text.matchAll(IMPORT)) {
      const specifier = stated ?? called;
      const local = specifier.startsWith(".") && locate(resolve(dirname(path), specifier));
      const name =
        !/^\.|:/.test(specifier) && !isBuiltin(specifier) && PACKAGE.exec(specifier)?.[0];
      if (local) queue.add(local);
      else if (name && !onlyTypes) packages.add(name);
    }
  }
  return { sources, packages };
}

/** TypeScript is imported under the name that it would be compiled to. */
function locate(path) {
  const endings = [".ts", ".js", ".mjs", ".json", "/index.ts", "/index.js"];
  const candidates = [path, path.replace(/js$/, "ts"), ...endings.map((it) => resolve(path + it))];
  return candidates.find((it) => existsSync(it) && statSync(it).isFile());
}

/** The nearest folder that holds them all, and in which none has a name that the skill needs. */
function rootOf(files) {
  for (let root = dirname(files[0]); ; root = dirname(root)) {
    const paths = files.map((file) => relative(root, file).replaceAll(sep, "/"));
    if (!paths.some((path) => path.startsWith("../") || TAKEN.test(path))) return root;
    if (!basename(root)) throw new Error(`move ${files[0]} and its modules into a folder`);
  }
}

function projectOf(folder) {
  const file = join(folder, "package.json");
  if (!existsSync(file)) return basename(folder) ? projectOf(dirname(folder)) : {};
  try {
    return JSON.parse(readFileSync(file, "utf8").trim());
  } catch (error) {
    throw new Error(`cannot read ${file}: ${error.message}`);
  }
}

try {
  console.log(JSON.stringify(survey(resolve(process.argv[2]))));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
