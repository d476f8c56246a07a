import assert from "node:assert/strict";
import { test } from "node:test";
import { HostError } from "skillhost";
import { fakeContext } from "skillhost/testing";

test("state is JSON, and a user's needs a user", async () => {
  const { state, userState } = fakeContext({ state: { "a/1": 1, b: 2 } });
  assert.equal(await state.update("a/1", (n) => n + 1), 2);
  await state.set("a/2", new Date(0));
  await state.delete("b");
  assert.equal(await state.get("a/2"), "1970-01-01T00:00:00.000Z");
  assert.deepEqual(await state.keys(), ["a/1", "a/2"]);
  await assert.rejects(userState.get("b"), { kind: "no_user" });
});

test("mocks answer, and a request without one fails", async () => {
  const context = fakeContext({
    http: (request) => new Response(request.url),
    skills: { double: ({ n }) => n * 2 },
  });
  const reply = await context.http.get("https://a.test/?x=1", { query: { q: "é &", no: null } });
  assert.equal(await reply.text(), "https://a.test/?x=1&q=%C3%A9+%26");
  assert.equal(await context.call("double", { n: 2 }), 4);
  await assert.rejects(fakeContext().http.get("https://a.test/"), /no mock for GET/);
});

test("a mock can lose the answer", async () => {
  const lost = new HostError("outcome_unknown", "the connection dropped");
  const { http } = fakeContext({ http: () => Promise.reject(lost) });
  await assert.rejects(http.post("https://a.test/pay"), { kind: "outcome_unknown" });
});

test("large integers stay exact", async () => {
  const { state, http } = fakeContext({ http: (request) => new Response(request.body) });
  const value = { id: 1234567890123456789n, float: 1e20 };
  await state.set("k", value);
  assert.deepEqual(await state.get("k"), value);
  const reply = await http.post("https://a.test/", { json: [value.id] });
  assert.deepEqual(await reply.clone().json(), [value.id]);
});
