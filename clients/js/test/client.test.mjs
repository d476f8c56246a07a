import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ApprovalDenied, ApprovalRequired, CallError, Client, Unreachable } from "skillhost";
import { loseReplies, REFUND, rows, runExample, start } from "./shop.mjs";

test("the manual's example leaves its call in the journal", async (t) => {
  await runExample("A server or a child process");
  const host = await Client.start();
  t.after(() => host.close());
  assert.equal((await rows(host, "order_status"))[0].result.status, "delivered");
});

test("errors are typed", async (t) => {
  const host = await start(t);
  const unknown = await host.call("order/status?").catch((it) => it);
  assert.ok(unknown instanceof CallError && unknown.callId);
  assert.equal(unknown.kind, "unknown_skill");

  const required = await host.call("refund_order", REFUND).catch((it) => it);
  assert.ok(required instanceof ApprovalRequired);
  assert.equal((await host.approvals())[0].id, required.approvalId);
  await host.deny(required.approvalId, "Zu spät");
  const denied = await host.call("refund_order", REFUND).catch((it) => it);
  assert.ok(denied instanceof ApprovalDenied && denied.message.endsWith("Zu spät"));

  const stranger = new Client(`${host.url}/`, { token: "" });
  await assert.rejects(stranger.skills(), { name: "RequestError", kind: "unauthorized" });
  await assert.rejects(host.call("echo", {}, { signal: AbortSignal.abort() }), {
    name: "AbortError",
  });

  const { schemas } = (await host.request("GET", "/v1/openapi.json")).components;
  const types = readFileSync(new URL("../src/types.ts", import.meta.url), "utf8");
  const kinds = types.match(/type ErrorKind =(.*?);/s)[1].match(/\w+/g);
  assert.deepEqual(kinds, schemas.ErrorKind.oneOf.map((it) => it.const).sort());

  await host.close();
  await assert.rejects(host.call("echo"), Unreachable);
});

test("the approver's token goes to approvals alone", async () => {
  const sent = [];
  const fetch = async (_, { headers }) => Response.json([sent.push(headers.get("Authorization"))]);
  const host = new Client(undefined, { token: "bot\r\n", approverToken: "desk", fetch });
  await host.call("echo");
  await host.approve("1");
  assert.deepEqual(sent, ["Bearer bot", "Bearer desk"]);
});

test("numbers are exact or refused", async (t) => {
  const host = await start(t);
  const sent = { units: 2n ** 64n - 1n, low: [-(2n ** 63n)], safe: 2 ** 53 - 1, mole: 6.02e23 };
  assert.deepEqual((await host.call("echo", sent)).result, sent);
  await assert.rejects(host.call("echo", { units: 2 ** 60 }), /`units` may have been rounded/);
  await assert.rejects(host.call("echo", { price: Number.NaN }), /`price` is NaN/);
  const huge = { units: 30000000000000000007n };
  await assert.rejects(host.call("echo", huge), { kind: "invalid_arguments" });
});

test("a vendor's own loop", async (t) => {
  const host = await start(t);
  assert.equal((await host.route("where is my parcel")).skill, "order_status");
  assert.equal((await host.tools("gemini"))[0].functionDeclarations[0].name, "echo");
  const input = '{"units":9007199254740993}';
  const use = `{"type": "tool_use", "id": "t1", "name": "echo", "input": ${input}}`;
  const reply = `{"role": "assistant", "stop_reason": "tool_use", "content": [${use}]}`;
  await assert.rejects(host.dispatch("anthropic", JSON.parse(reply)), RangeError);
  const { content } = await host.dispatch("anthropic", reply, { user: "a&b=ü" });
  assert.equal(content[0].content, input);
  assert.equal((await rows(host, "echo"))[0].user, "a&b=ü");
});

test("a reply's text keeps each number as written, and a bad one fails alone", async (t) => {
  const host = await start(t);
  const uses = ["0.1234567890123456789", "9007199254740993.0", "1e400", "1e18"].map(
    (it, id) => `{"type": "tool_use", "id": "t${id}", "name": "echo", "input": {"n": ${it}}}`,
  );
  const { content } = await host.dispatch("anthropic", `{"content": [${uses}]}`);
  assert.deepEqual(
    content.map((it) => JSON.parse(it.content)).map((it) => it.error ?? it.n),
    ["invalid_arguments", "invalid_arguments", "invalid_arguments", 1e18],
  );
});

test("a call with no key is never sent twice", async (t) => {
  const host = await start(t);
  loseReplies(t, 1);
  await assert.rejects(host.call("echo"), Unreachable);
  assert.equal((await rows(host, "echo")).length, 1);
});

test("a child that cannot start says why", async () => {
  writeFileSync("faulty.yaml", "grnats: {}");
  const message = /exited with 2.*grnats/s;
  await assert.rejects(Client.start({ config: "faulty.yaml" }), { name: "StartError", message });
  await assert.rejects(Client.start({ binary: "./absent" }), /cannot run .*absent.*SKILLHOST_BIN/);
});

test("the binary is found by rank", async (t) => {
  for (const name of ["argument", "variable", "package/bin", "path"]) {
    mkdirSync(name, { recursive: true });
    writeFileSync(`${name}/skillhost`, `#!/bin/sh\necho I am ${name} >&2`, { mode: 0o755 });
  }
  for (const it of ["dist", "package.json"]) {
    cpSync(new URL(`../${it}`, import.meta.url), `package/${it}`, { recursive: true });
  }
  const { Client } = await import(resolve("package/dist/index.js"));
  const finds = (name, options) => assert.rejects(Client.start(options), RegExp(`I am ${name}`));
  const { SKILLHOST_BIN, PATH } = process.env;
  t.after(() => Object.assign(process.env, { SKILLHOST_BIN, PATH }));
  Object.assign(process.env, { SKILLHOST_BIN: "variable/skillhost", PATH: resolve("path") });

  await finds("argument", { binary: "argument/skillhost", cwd: "skills" });
  await finds("variable");
  delete process.env.SKILLHOST_BIN;
  await finds("package/bin");
  rmSync("package/bin/skillhost");
  await finds("path");
});

for (const [how, end] of [
  ["is killed", (parent) => parent.kill("SIGKILL")],
  ["runs out of work", (parent) => parent.stdin.end()],
]) {
  test(`the child ends with a parent that ${how}`, { timeout: 120_000 }, async () => {
    const script = `const { Client } = await import("${import.meta.resolve("skillhost")}");
      console.log((await Client.start({ state: "orphan" })).url);
      process.stdin.resume();`;
    const parent = spawn(process.execPath, ["--input-type=module", "-e", script]);
    const url = String(await once(parent.stdout, "data")).trim();
    const isUp = () => fetch(`${url}/healthz`).then(Boolean, () => false);
    assert.ok(await isUp());
    end(parent);
    await once(parent, "exit");
    while (await isUp()) await sleep(20);
  });
}
