import { live } from "./live.ts";

const table = await new Promise((resolve) => setTimeout(resolve, 60_000, ["awaited"]));
for await (const item of [Promise.resolve("in a loop")]) table.push(item);

const hex = (buffer) => Buffer.from(buffer).toString("hex");
const bytes = (text) => new TextEncoder().encode(text);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const ops = {
  ...live,
  top_level: () => table,

  async events() {
    const [target, controller, heard] = [new EventTarget(), new AbortController(), []];
    target.addEventListener("a", (event) => heard.push(event.detail), { once: true });
    target.addEventListener("a", (event) => heard.push(event.type), { signal: controller.signal });
    controller.signal.onabort = (event) => heard.push(event.target.reason.name);
    target.dispatchEvent(new CustomEvent("a", { detail: 1 }));
    controller.abort();
    target.dispatchEvent(new Event("a"));
    const either = AbortSignal.any([new AbortController().signal, AbortSignal.timeout(1)]);
    await sleep(5);
    return [...heard, either.reason.name];
  },

  buffer: () => [
    Buffer.from("é?>~").toString("base64"),
    Buffer.from("é?>~").toString("base64url"),
    Buffer.from("w6k_Pn4", "base64url").toString(),
    Buffer.concat([Buffer.from([1]), Buffer.from([2])]).readUInt16BE(),
  ],

  async subtle() {
    const { subtle } = crypto;
    const hmac = { name: "HMAC", hash: "SHA-256" };
    const key = await subtle.importKey("raw", bytes("Jefe"), hmac, false, ["sign", "verify"]);
    const data = bytes("what do ya want for nothing?");
    const signature = await subtle.sign("HMAC", key, data);
    const password = await subtle.importKey("raw", bytes("password"), "PBKDF2", false, [
      "deriveBits",
    ]);
    const pbkdf2 = { name: "PBKDF2", hash: "SHA-1", salt: bytes("salt"), iterations: 2 };
    return [
      hex(await subtle.digest("SHA-1", bytes("abc"))),
      hex(signature),
      await subtle.verify("HMAC", key, signature, data),
      await subtle.verify("HMAC", key, signature.slice(0, 8), data),
      hex(await subtle.deriveBits(pbkdf2, password, 160)),
      await subtle.exportKey("raw", key).catch((error) => error.name),
    ];
  },

  aes: () => crypto.subtle.generateKey({ name: "AES-GCM", length: 256 }, true, ["encrypt"]),

  async streams() {
    const upper = new TransformStream({
      transform: (text, out) => out.enqueue(text.toUpperCase()),
    });
    const halves = ReadableStream.from(["a\ud83d", "\ude00b"]).pipeThrough(new TextEncoderStream());
    const response = new Response(halves);
    const copy = response.clone();
    let text = "";
    for await (const chunk of response.body
      .pipeThrough(new TextDecoderStream())
      .pipeThrough(upper)) {
      text += chunk;
    }
    return [text, await copy.text(), await new Blob(["é", bytes("xy")]).slice(2).text()];
  },

  reused_buffer() {
    const body = new Uint8Array(1);
    const text = (byte) =>
      new Request("https://api.test/", { method: "POST", body: body.fill(byte) }).text();
    return Promise.all([text(65), text(66)]);
  },

  // The expression comes from the case, so the build cannot have lowered it.
  evaluate: (_, { code }) => new Function("sleep", `return ${code}`)(sleep),

  async other_evals(_, { code }) {
    // biome-ignore lint/correctness/noUnusedVariables: the code reads it.
    const local = 40;
    const AsyncFunction = Object.getPrototypeOf(async () => {}).constructor;
    // biome-ignore lint/security/noGlobalEval: it is what is tested.
    const indirect = globalThis.eval;
    return [
      // biome-ignore lint/security/noGlobalEval: it is what is tested.
      await eval(`(async () => local + ${code})()`),
      await indirect(`(async () => typeof local + ${code})()`),
      await new AsyncFunction("a", `return a + ${code}`)(1),
      sleep instanceof Function && sleep.constructor === Function,
    ];
  },

  async integers(context, { n, floats }) {
    await context.state.set("k", { n: n + 1n, float: 1e20 });
    const stored = await context.state.get("k");
    const nested = await context.call("calculator", { n });
    const reply = await context.http.post("https://api.test/", { json: { n } });
    const all = [n, stored.n, stored.float, nested.value, (await reply.json()).id, ...floats];
    return { exact: -n, all: all.map((it) => `${typeof it} ${it}`) };
  },

  async forget(context) {
    fetch("https://api.test/", { method: "POST" }).then(() => context.state.set("sent", true));
    return "returned";
  },

  async many() {
    const replies = await Promise.all(Array.from({ length: 70 }, () => fetch("https://api.test/")));
    return replies.filter((reply) => reply.ok).length;
  },

  async redirect(_, { init }) {
    const reply = await fetch("https://api.test/old#part", init).catch((error) => error);
    return reply.cause ? { failed: reply.cause.kind } : [reply.status, reply.url, reply.redirected];
  },

  aborted: () => fetch("https://api.test/", { signal: AbortSignal.abort("why") }).catch(String),
};

export const run = (context, params) => ops[params.op](context, params);
