import assert from "node:assert/strict";
import { test } from "node:test";
import { generateText, isStepCount, simulateReadableStream, streamText } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { Skills } from "skillhost/ai";
import { loseReplies, OTHER, payments, REFUND, rows, runExample, start } from "./shop.mjs";

/** A model that makes these calls and then answers. `told` is what it last read of each. */
function scripted(...calls) {
  const usage = { inputTokens: {}, outputTokens: {} };
  const respond = ({ prompt, tools }) => {
    const results = prompt.filter((it) => it.role === "tool").flatMap((it) => it.content);
    results.sort((a, b) => a.toolCallId.localeCompare(b.toolCallId));
    model.told = results.map((it) => it.output);
    model.offered = tools;
    const content = (results.length > 0 ? [] : calls).map(([toolName, input], n) => ({
      type: "tool-call",
      toolCallId: `call_${n}`,
      toolName,
      input: typeof input === "string" ? input : JSON.stringify(input),
    }));
    return { content, usage, warnings: [], finishReason: { unified: "stop" } };
  };
  const doStream = async (options) => {
    const { content, finishReason } = respond(options);
    const chunks = [...content, { type: "finish", usage, finishReason }];
    return { stream: simulateReadableStream({ chunks }) };
  };
  const model = new MockLanguageModelV4({ doGenerate: async (it) => respond(it), doStream });
  model.said = () => model.told.map((it) => JSON.parse(it.value ?? it.reason));
  return model;
}

/** Each turn has a new `Skills` and stored messages, as another process would. */
function chat(host, model, options, generate = generateText) {
  const it = { messages: [{ role: "user", content: "Hello." }] };
  const load = () => Skills.load(host, { conversation: "chat-7", ...options });
  it.turn = async (...answers) => {
    const skills = await load();
    for (const [pause, yes] of answers) {
      await (yes ? skills.approve(it.messages, pause) : skills.deny(it.messages, pause, "No"));
    }
    const waiting = skills.pauses(it.messages);
    if (waiting.length > 0) return waiting;
    const { tools, toolApproval } = skills;
    const settings = { model, tools, toolApproval, stopWhen: isStepCount(5) };
    it.result = await generate({ ...settings, messages: it.messages });
    it.messages = JSON.parse(
      JSON.stringify([...it.messages, ...(await it.result.responseMessages)]),
    );
    return skills.pauses(it.messages);
  };
  return it;
}

function restockAndRefund(...orders) {
  const refund = (it) => ({ op: "call", skill: "refund_order", arguments: it, must: true });
  const last = { op: "echo", value: "done" };
  return { steps: [{ op: "count_state", key: "restocked" }, ...orders.map(refund), last] };
}

const paid = async (host) => (await payments(host)).map((row) => row.arguments);

test("an approved refund pays once, however often it is retried", async (t) => {
  const host = await start(t);
  const ask = t.mock.fn(async ({ approvalId }) => {
    assert.deepEqual((await host.approval(approvalId)).arguments, REFUND);
    assert.deepEqual(await paid(host), []);
    return true;
  });
  for (const model of [0, 1].map(() => scripted(["refund_order", REFUND]))) {
    await runExample("Vercel AI SDK", { host, model, ask });
    assert.equal(model.said()[0].status, "refunded");
  }
  assert.equal(ask.mock.callCount(), 1);
  const callers = (await payments(host)).map((row) => [row.user, row.conversation, row.actor]);
  assert.deepEqual(callers, [["ada", "chat-7", "model"]]);
});

test("a denied refund tells the model why, and the user may ask again", async (t) => {
  const [host, model] = [await start(t), scripted(["refund_order", REFUND])];
  await runExample("Vercel AI SDK", { host, model, ask: () => false });
  assert.equal(model.told[0].type, "execution-denied");
  assert.match(model.said()[0].reason, /It is past 30 days/);
  assert.deepEqual([await paid(host), await host.approvals()], [[], []]);
  assert.equal((await chat(host, model, { user: "ada", conversation: "chat-8" }).turn()).length, 1);
});

test("lost replies pay once, and the model is not invited to repeat the call", async (t) => {
  const [host, model] = [await start(t), scripted(["refund_order", REFUND])];
  const run = chat(host, model);
  const [pause] = await run.turn();
  const stored = run.messages;
  loseReplies(t, 4);
  await run.turn([pause, true]);
  assert.equal(model.said()[0].error, "outcome_unknown");
  run.messages = stored;
  await run.turn();
  assert.equal(model.said()[0].status, "refunded");
  assert.deepEqual(await paid(host), [REFUND]);
});

for (const generate of [generateText, streamText]) {
  test(`each call of a reply has its own answer in ${generate.name}`, async (t) => {
    const host = await start(t);
    const model = scripted(
      ["refund_order", REFUND],
      ["order_status", OTHER],
      ["refund_order", OTHER],
    );
    const run = chat(host, model, {}, generate);
    const [first, second] = await run.turn();
    assert.deepEqual(await run.turn([first, false], [second, true]), []);
    const said = model.said().map((it) => it.error ?? it.status);
    assert.deepEqual(said, ["approval_denied", "delivered", "refunded"]);
    assert.deepEqual(await paid(host), [OTHER]);
  });
}

test("each nested refund pauses, and the caller is resumed", async (t) => {
  const [host, model] = [await start(t), scripted(["wrapper", restockAndRefund(REFUND, OTHER)])];
  const asked = [];
  const ask = async (pause) => asked.push((await host.approval(pause.approvalId)).arguments);
  await runExample("Vercel AI SDK", { host, model, ask });
  assert.deepEqual(
    [asked, await paid(host)],
    [
      [REFUND, OTHER],
      [OTHER, REFUND],
    ],
  );
  assert.deepEqual(model.said(), ["done"]);
  assert.equal((await rows(host, "wrapper")).filter((it) => !it.resume_of).length, 1);
});

test("a skill that could have paused runs once, and is not masked", async (t) => {
  const steps = [{ op: "echo", value: { pin: "4921" } }];
  const [host, model] = [await start(t), scripted(["vault", { steps }])];
  await chat(host, model).turn();
  assert.deepEqual(model.said(), [{ pin: "4921" }]);
  assert.equal((await rows(host, "vault")).length, 1);
});

test("the SDK's own yes covers the request that it answers, and no other", async (t) => {
  const host = await start(t);
  for (const [call, expected] of [
    [["refund_order", REFUND], [REFUND]],
    [
      ["wrapper", restockAndRefund(OTHER, REFUND)],
      [OTHER, REFUND],
    ],
  ]) {
    const run = chat(host, scripted(call));
    const [{ requestId }] = await run.turn();
    const yes = { type: "tool-approval-response", approvalId: requestId, approved: true };
    run.messages.push({ role: "tool", content: [yes] });
    await run.turn();
    assert.deepEqual(await paid(host), expected);
  }
  assert.deepEqual(
    (await host.approvals()).map((it) => it.arguments),
    [REFUND],
  );
});

test("errors and numbers reach the model as they are", async (t) => {
  const model = scripted(
    ["order_status", { order_id: "nine" }],
    ["echo", '{"deep": [{"units": 9007199254740993}]}'],
    ["echo", '{"units": "9007199254740993"}'],
  );
  const run = chat(await start(t), model);
  await run.turn();
  assert.deepEqual(
    model.told.map((it) => it.type),
    ["error-text", "error-text", "text"],
  );
  const [invalid, rounded, exact] = model.said();
  assert.equal(invalid.error, "invalid_arguments");
  assert.match(rounded.reason, /in quotes/);
  assert.deepEqual(exact, { units: "9007199254740993" });
  const { error } = run.result.steps[0].content.find((it) => it.type === "tool-error");
  assert.equal(error.cause.name, "CallError");
});

test("pictures come in the SDK's own form", async (t) => {
  const png =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
  const value = [
    { type: "text", text: "The label:" },
    { type: "text", text: "" },
    { type: "image", mimeType: "image/jpeg", data: png },
    { type: "resource", resource: { uri: "file:///label?v=2", blob: "JVBERi0xLjQK" } },
    { type: "audio", mimeType: "audio/wav", data: "UklGRg==" },
    { type: "image", mimeType: "image/png", data: "UklGRhoAAABXRUJQVlA4TA==" },
    { type: "image", mimeType: "image/png", data: "Qk06AAAA" },
  ];
  const [host, model] = [await start(t), scripted(["show", { steps: [{ op: "echo", value }] }])];
  await chat(host, model, { only: ["show"] }).turn();
  assert.deepEqual(
    model.offered.map((it) => it.name),
    ["show"],
  );
  const [label, picture, pdf, sound, webp, bitmap] = model.told[0].value;
  assert.equal(label.text, "The label:");
  assert.deepEqual(
    [picture.type, picture.mediaType, picture.data.data],
    ["file", "image/png", png],
  );
  assert.deepEqual([pdf.mediaType, pdf.filename], ["application/pdf", "label.pdf"]);
  assert.match(sound.text, /audio\/wav/);
  assert.equal(webp.mediaType, "image/webp");
  assert.match(bitmap.text, /cannot be shown/);
  await assert.rejects(chat(host, model, { only: ["shwo"] }).turn(), /no tool named shwo/);
});

test("definitions come out of each vendor's format", async (t) => {
  const [host, model] = [await start(t), scripted()];
  for (const format of ["openai", "openai-responses", "anthropic", "gemini"]) {
    await chat(host, model, { format, only: ["order_status"] }).turn();
    const [{ description, inputSchema }] = model.offered;
    assert.match(description, /^Look up an order/);
    assert.deepEqual(inputSchema.required, ["order_id"]);
  }
});
