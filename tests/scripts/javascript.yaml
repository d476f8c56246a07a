commonjs:
  args: [--name, "Ada 退款", rest]
  stdin: "退 one\ntwo"
  source:
    run.js: |
      #!/usr/bin/env node
      const fs = require("fs"), path = require("node:path"), { parseArgs } = require("util");
      const { values, positionals } = parseArgs({ options: { name: { type: "string" } }, allowPositionals: true });
      console.log(values.name, positionals, require.main === module, path.basename(__filename));
      console.log(require("./lib"), require("./data.json"), fs.readFileSync(0, "utf8"));
      console.log("%s is %d", "it", 3, { a: [new Map([[1, { b: null }]])], s: new Set("x") }, Buffer.from("é"));
      console.log(fs.readFileSync(path.join(__dirname, "data.json"), "utf8"));
      process.stdout.write(require("crypto").createHash("sha256").update("a").digest("base64url"));
      require("assert").deepStrictEqual(structuredClone({ a: new Date(0) }), { a: new Date(0) });
      process.on("exit", (code) => console.log("bye", code));
      process.exitCode = 5;
    lib/index.js: "exports.isMain = require.main === module;"
    data.json: '{"a": 1}'
descriptors:
  source:
    run.js: |
      const fs = require("fs"), fd = fs.openSync("a.txt", "w+"), into = Buffer.from("......");
      fs.writeSync(fd, "aGk=", null, "base64");
      fs.writeSync(fd, Buffer.from("-abc-"), { offset: 1, length: 3 });
      fs.writeSync(fd, new Uint16Array([0x4241, 0x4443]));
      fs.writeSync(fd, Buffer.from("xyz"), 2, 1, 0);
      console.log(fs.readSync(fd, into, { offset: 1, length: 4, position: 1 }), String(into));
      console.log(fs.readSync(fd, into, 0, 6, -1), fs.readFileSync("a.txt", "utf8"));
      console.log(require("crypto").createHash("md5").update(new Uint16Array([0x4241])).digest("hex"));
modules:
  source:
    run.mjs: |
      import { readFile } from "node:fs/promises";
      import { createRequire } from "node:module";
      import { fileURLToPath, pathToFileURL } from "node:url";
      import greet, { count, bump, Shop, old, a as renamed } from "./lib.mjs";
      import * as all from "./lib.mjs";
      const require = createRequire(import.meta.url);
      bump();
      console.log(await greet("Ada"), count, await new Shop().pay(2), old, renamed, Object.keys(all).sort());
      console.log(fileURLToPath(import.meta.url) === process.argv[1], pathToFileURL(process.argv[1]).href === import.meta.url);
      console.log((await readFile(new URL("./old.cjs", import.meta.url), "utf8")).length, require("./old.cjs"));
      console.log((await import("./late.mjs")).default);
    lib.mjs: |
      export let count = 0;
      export function bump() { count++; }
      export const { a, b: [c] } = { a: 1, b: [2] };
      class Base { fee() { return 1; } }
      export class Shop extends Base { #rate = 3; async pay(n = 0)
        { return super.fee() + this.#rate * n; } }
      export { old } from "./old.cjs";
      export default async (name) => `Hello, ${name}`
    old.cjs: "exports.old = true;"
    late.mjs: "export default await Promise.resolve(7);"
files:
  files: {in/a.txt: "退", gone.txt: x}
  source:
    run.js: |
      const fs = require("fs"), os = require("os"), path = require("path");
      fs.mkdirSync("out/deep", { recursive: true });
      fs.writeFileSync("out/deep/a.json", JSON.stringify(fs.readdirSync(".")));
      fs.appendFileSync("in/a.txt", "款");
      fs.cpSync("in", "copy", { recursive: true });
      fs.renameSync("copy/a.txt", "copy/b.txt");
      fs.unlinkSync("gone.txt");
      const aside = fs.mkdtempSync(path.join(os.tmpdir(), "a-"));
      fs.writeFileSync(path.join(aside, "b"), Buffer.alloc(100000));
      console.log(fs.readFileSync(path.join(aside, "b")).length, fs.statSync("in/a.txt").size);
      fs.rmSync(aside, { recursive: true });
      console.log(fs.existsSync(aside), fs.readdirSync("out", { withFileTypes: true }).map((it) => it.isDirectory()));
      try { fs.readFileSync("absent"); } catch (error) { console.log(error.code, error.message); }
      fs.readFile("in/a.txt", "utf8", (error, text) => console.log(error, text));
      fs.createReadStream("in/a.txt").pipe(fs.createWriteStream("piped.txt"));
events:
  stdin: "a\r\nb\nc"
  source:
    run.js: |
      async function main() {
        for await (const line of require("readline").createInterface({ input: process.stdin })) console.log([line]);
        setTimeout(() => console.log("later"), 20);
        setInterval(() => {}, 1000).unref();
        Promise.resolve().then(() => console.log("soon"));
        const failing = (async () => { throw new Error("handled"); })();
        await Promise.all([failing]).catch((error) => console.log(error.message));
        try { await Promise.reject(new Error("caught")); } catch (error) { console.log(error.message); }
        await new Promise((done) => setTimeout(done, 50));
        const reply = await fetch("MOCK", { method: "POST", body: "a", signal: AbortSignal.timeout(9000) });
        console.log(reply.status, await reply.text());
        try { process.exit(2); } finally { console.log("never"); }
      }
      main();
generators:
  source:
    run.mjs: |
      async function* count(n) { try { for (let i = 0; i < n; i++) yield await i } finally { closed++ } }
      let closed = 0
      const both = { async *[Symbol.asyncIterator]() { yield* count(2); yield* ["a"] } }
      outer: for await (const [n] of (async function* () { for await (const n of both) yield [n] })()) {
        for await (let m of count(9)) if (m === n) continue outer
        console.log(n)
      }
      class A { static async make({ n } = { n: 1 }) { return new this(n) } twice = async x => 2 * await x }
      const made = await A.make()
      await made.twice(2).then(console.log)
      console.log(await (async function down(n) { return n ? await down(n - 1) + arguments.length : 0 })(3))
      console.log(await Promise.all([1, 2].map(async (n) =>
        ({ n, m: -await
          n }))), closed)
stdin_events:
  stdin: '{"a": 1}'
  source:
    run.js: |
      let text = "";
      process.stdin.on("data", (part) => (text += part)).on("end", () => console.log(JSON.parse(text)));
thrown:
  says: ["TypeError: no", "(/skills/tidy/thrown/run.js:2)"]
  source: {run.js: "console.log(1);\nthrow new TypeError('no');"}
rejected: {says: [unheard], source: {run.js: "main();\nasync function main() { await 1; throw new Error('unheard'); }"}}
rejected_in_a_chain: {source: {run.js: "({ async go() { throw 1; } }).go().then(() => {});"}}
rejected_in_a_callback: {source: {run.js: "setTimeout(async () => { null.a; });"}}
rejected_module: {says: [broken], source: {run.mjs: "await 1; throw new Error('broken');"}}
never_settles: {source: {run.mjs: "await new Promise(() => {});"}}
syntax_error: {says: [SyntaxError, syntax_error/run.js], source: {run.js: "let let = ;"}}
programs:
  expect: [1, "started\n"]
  says: ["child_process.execSync cannot be used: a script cannot start other programs here"]
  source: {run.js: "import { execSync } from 'child_process'; console.log('started'); execSync('ls');"}
package:
  expect: [1, ""]
  says: ["'left-pad': it is an npm package"]
  source: {run.js: "require('left-pad');"}
