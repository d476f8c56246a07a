// An approver acts on the request that they meant, and is told what will come of it.

import assert from "node:assert/strict";
import { button, loseAnswer, open } from "./acting.js";
import { api, go, look, onPage, sees } from "./session.js";

const call = (values, user = "ada") => api("skills/child/call", { arguments: values, user });

/** Makes a call that has to wait, and gives its request's id and card. */
async function ask(page, values, user) {
  const id = (await call(values, user)).error.approval_id;
  return { id, card: page.getByRole("article", { name: id }) };
}

onPage("no request moves when another comes or goes", async (page) => {
  const [first, second] = [await ask(page, { amount: 1 }), await ask(page, { amount: 2 })];
  await go(page, "approvals");
  const place = await second.card.boundingBox();
  const third = await ask(page, { amount: 3 });
  await api(`approvals/${first.id}`, {});
  await third.card.waitFor();
  await sees(first.card, "not waiting");
  assert.deepEqual(await second.card.boundingBox(), place);

  const last = await third.card.evaluate((it) => it.offsetTop);
  const dialog = await open(page, second.card, "Deny");
  await dialog.getByLabel("Reason").fill("over the limit");
  await button(dialog, "Deny").click();
  await sees(second.card, /^denied$/);
  assert.equal(await third.card.evaluate((it) => it.offsetTop), last);
  assert.match((await call({ amount: 2 })).error.message, /denied.*over the limit/);

  await button(page, "Clear closed requests").click();
  assert.equal(await page.getByRole("article").count(), 1);
  await api(`approvals/${third.id}/deny`, {});
});

onPage("requests that look alike are told apart", async (page) => {
  const first = await ask(page, { card: "4111-1111-1111-1111" });
  const second = await ask(page, { card: "5500-0000-0000-0004" });
  const third = await ask(page, { amount: "1\u200b0" }, "ada\u2060");
  await go(page, "approvals");
  await sees(second.card, `A masked value differs from that of ${first.id}`);
  assert.deepEqual(await third.card.locator("mark").allInnerTexts(), ["\\u2060", "\\u200b"]);
  await look(page, "alike");
  const dialog = await open(page, second.card, "Approve");
  await sees(dialog, second.id);
  await look(page, "approve");
  await dialog.getByRole("link", { name: "this call" }).click();
  await sees(page, "approval_required");
  for (const { id } of [first, second, third]) await api(`approvals/${id}/deny`, {});
});

onPage("pressing again after a lost answer lets one call run", async (page) => {
  const { id, card } = await ask(page, { amount: 4 });
  await go(page, "approvals");
  const dialog = await open(page, card, "Approve");
  await loseAnswer(page, `**/approvals/${id}`);
  await button(dialog, "Approve").click();
  await sees(dialog, "It may have been done");
  assert.equal((await call({ amount: 4 })).ok, true);
  const next = await ask(page, { amount: 4 });
  await button(dialog, "Approve").click();
  await sees(dialog, "the one before may have");
  assert.equal((await call({ amount: 4 })).error.approval_id, next.id);
  await api(`approvals/${next.id}/deny`, {});
});

onPage("a request that cannot run, or is over, does not say that it will", async (page) => {
  await api("rollouts/child/start", { version: "2.0.0", percent: 100 });
  const { id, card } = await ask(page, { amount: 5 });
  await go(page, "approvals");
  const dialog = await open(page, card, "Approve");
  await sees(dialog, /it runs when its caller asks again before .*\d/);
  await api("skills/child/undeploy", {});
  await sees(dialog, "it cannot run: `child` 2.0.0 is no longer in use");
  await api(`approvals/${id}/deny`, {});
  await sees(dialog, "It was answered, has expired");
  await button(dialog, "Approve").click();
  await sees(dialog, "Nothing was changed");
  assert.doesNotMatch(await page.locator("body").innerText(), /it runs/);
});
