import ms from "ms";
import { type Context, content, HostError, SkillError } from "skillhost";

async function guest(context: Context, params) {
  const { op, text } = params;
  const kindOf = (error) => ({ caught: error instanceof HostError && error.kind });
  switch (op) {
    case "echo":
      return { text, number: params.nested.list[1], flag: params.flag };
    case "fail":
      throw new SkillError(text);
    case "crash":
      await null;
      throw new TypeError(text);
    case "spin":
      for (;;) {}
    case "allocate":
      return new Uint8Array(20 << 20).length;
    case "print":
      return console.log(text);
    case "env":
      return process.env[text];
    case "random":
      return [Math.random(), crypto.randomUUID()];
    case "now":
      return Math.floor(Date.now() / 1000);
    case "context":
      return [context.actor, context.user, context.conversation];
    case "report":
      context.log.warn(text);
      context.progress(1, 2, text);
      return [context.callId, context.traceId];
    case "http": {
      const options = { query: { q: "é &" }, headers: { "X-Ask": "1" }, json: { a: 1 } };
      return context.http.post(text, options).then(summarise, kindOf);
    }
    case "state": {
      const { state } = context;
      await state.set("a/new", { n: 1 });
      await state.delete("a/old");
      await state.update("count", (n = 0) => n + 1);
      return Promise.all([state.get("a/new"), state.get("a/old"), state.keys("a/")]);
    }
    case "user_state":
      return context.userState.update("n", (n = 0) => n + 1).catch(kindOf);
    case "call": {
      const expectedSchema = { required: ["value"] };
      const options = { reason: "to test", expectedSchema, maxDepth: 1, idempotencyKey: text };
      return context.call("calculator", { expression: text }, options);
    }
    case "cut":
      return text.slice(0, 3);
    case "bytes": {
      const reply = await context.http.post(text, { body: new Uint8Array([0, 255, 10, 128]) });
      return [...new Uint8Array(await reply.arrayBuffer())];
    }
    case "same":
      return params.n;
    case "relay": {
      await context.state.set("n", params.n);
      const reply = await context.http.post(text, { json: { n: await context.state.get("n") } });
      return context.call("calculator", await reply.json());
    }
    case "fetch": {
      const url = new URL(text);
      url.searchParams.set("q", "é &");
      const init = { method: "POST", headers: { "X-Ask": "1" }, body: '{"a":1}' };
      return fetch(url, init).then(summarise, (error) => `${error.name} ${error.cause.kind}`);
    }
    case "encoding": {
      const bytes = new TextEncoder().encode(text);
      return [bytes.length, new TextDecoder().decode(bytes), structuredClone({ text }).text];
    }
    case "order": {
      const order = [];
      const after = (delay) =>
        new Promise((done) => setTimeout(() => done(order.push(delay)), delay));
      queueMicrotask(() => order.push("microtask"));
      await Promise.all([after(1), after(20)]);
      for await (const item of (async function* () {
        yield "generated";
      })()) {
        order.push(item);
      }
      return order;
    }
    case "package":
      return ms(text);
    case "format":
      console.time("silent");
      console.assert(true, "silent");
      return console.error("%s has", "cart", { items: [1, "two"] });
    case "throw_text":
      throw text;
    case "unhandled":
      Promise.reject(new RangeError(text));
      return "too soon";
    case "never":
      return new Promise(() => {});
    case "not_json":
      return { mean: 0 / 0 };
  }
}

async function summarise(reply) {
  return [reply.status, reply.headers.get("x-tell"), await reply.json()];
}

function draw(_, { text }) {
  return [
    content.text(text),
    content.image(Uint8Array.of(0, 0x89, 0x50, 0x4e, 0x47).subarray(1), "image/png"),
    content.audio(Uint8Array.of(0xff, 0xfb, 0).buffer, "audio/mpeg"),
    content.file(text, Uint8Array.of(0, 0xff), "application/zip"),
  ];
}

export const tools = { guest, draw, negate: (_, { n }) => -n };
