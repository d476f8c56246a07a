// An action does what its dialog said, once, or nothing; and a card shows what is so.

import assert from "node:assert/strict";
import { announced, button, holdUp, loseAnswer, open } from "./acting.js";
import { api, go, look, onPage, sees, token, url } from "./session.js";

const status = () => api("rollouts/probe");
const call = (body = {}) => api("skills/probe/call", body);
const start = (major, plan) =>
  api("rollouts/probe/start", { version: `${major}.0.0`, accept_changes: true, ...plan });

/** Deploys these versions in turn, over 1.0.0. */
async function deploy(...majors) {
  await api("skills/probe/enable", {});
  await api("skills/probe/undeploy", {});
  for (const major of majors) await start(major, { percent: 100 });
}

async function cardOn(page) {
  await go(page, "rollouts");
  return page.getByRole("article", { name: "probe" });
}

/** The label of the button at this place, if there is one. */
const buttonAt = (page, { x, y, width, height }) =>
  page.evaluate(
    (point) => document.elementFromPoint(...point).closest("button")?.textContent,
    [x + width / 2, y + height / 2],
  );

async function announcedSince(page, { revision }) {
  for (;;) {
    const events = (await announced()).filter((event) => event.revision > revision);
    if (events.length) return events.map(({ event, version }) => `${event} ${version}`);
    await page.waitForTimeout(50);
  }
}

onPage("two admins who confirm the same rollback go back one version", async (page) => {
  await deploy(3, 4, 5);
  const before = await status();
  const dialog = await open(page, await cardOn(page), "Roll back to 4.0.0");
  await sees(dialog, "from 5.0.0 to 4.0.0");
  await api("rollouts/probe/rollback", { revision: before.revision, reason: "I was first" });
  await button(dialog, "Roll back").click();
  await sees(dialog, /Nothing was changed.*I was first/s);
  assert.equal(await button(dialog, "Roll back").isDisabled(), true);
  await look(page, "conflict");
  assert.equal((await status()).stable, "4.0.0");
  assert.deepEqual(await announcedSince(page, before), ["rolled_back 5.0.0"]);
});

onPage("pressing again after a lost answer does nothing twice", async (page) => {
  await deploy(3, 4, 5);
  const before = await status();
  const card = await cardOn(page);
  for (const [label, verb, meanwhile] of [
    ["Roll back to 4.0.0", "Roll back", () => {}],
    ["Disable", "Disable", () => api("skills/probe/enable", {})],
  ]) {
    const dialog = await open(page, card, label);
    await loseAnswer(page, /probe\/(rollback|disable)/);
    await button(dialog, verb).click();
    await sees(dialog, "It may have been done");
    await meanwhile();
    await button(dialog, verb).click();
    await sees(dialog, "This press changed nothing, but the one before may have");
    await button(dialog, "Close").click();
  }
  const { stable, disabled } = await status();
  assert.deepEqual([stable, disabled], ["4.0.0", null]);
  assert.deepEqual(await announcedSince(page, before), ["rolled_back 5.0.0"]);
});

onPage("a stale Enable undoes no newer Disable, but a stale Disable stops calls", async (page) => {
  await deploy(2);
  for (const address of ["rollouts", "skills/probe"]) {
    await api("skills/probe/disable", { reason: "night" });
    await go(page, address);
    const dialog = await open(page, page, "Enable");
    await sees(dialog, "night");
    await api("skills/probe/disable", { reason: "fraud" });
    await button(dialog, "Enable").click();
    await sees(dialog, /Nothing was changed.*fraud/s);
    assert.equal((await status()).disabled, "fraud");
  }
  await api("skills/probe/enable", {});
  const dialog = await open(page, await cardOn(page), "Disable");
  await start(3, { percent: 10 });
  await button(dialog, "Disable").click();
  await sees(page, "Once it is enabled: 3.0.0 takes 10%");
  await look(page, "disabled");
});

onPage(
  "an automatic rollback leaves no button in its place, and its calls are linked",
  async (page) => {
    await deploy(2);
    const before = await start(6, { percent: 50 });
    const card = await cardOn(page);
    await sees(card, "50% canary");
    const place = await button(card, "Roll back…").boundingBox();
    while ((await status()).canary) await call();
    await sees(card, "automatically");
    assert.equal(await buttonAt(page, place), undefined);
    assert.deepEqual(await announcedSince(page, before), ["rolled_back 6.0.0"]);
    await card.getByRole("img", { name: /^Failure rate: .*canary 100%$/ }).waitFor();
    await look(page, "rolled-back");

    const { failures } = (await status()).arms.canary;
    await card.getByRole("link", { name: "Failed calls of 6.0.0" }).click();
    await sees(page.locator("tbody"), "crashed");
    assert.equal(await page.locator("tbody tr", { hasText: "6.0.0" }).count(), failures);
  },
);

onPage("the charts show what the verdict counts, also once the rollout is over", async (page) => {
  await deploy(2);
  await start(7, { steps: [50, 100] });
  let user = 0;
  const fitting = () => call({ arguments: { extra: 1 }, user: `${user}` });
  while ((await fitting()).version !== "7.0.0") user++;
  // The canary's own schema refuses these before they reach a handler.
  for (let n = 0; n < 3; n++) await call({ user: `${user}` });
  const steps = [{ op: "sleep", ms: 60_000 }];
  while ((await status()).arms.canary.abandoned === 0) {
    await fetch(`${url}/v1/skills/probe/call`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify({ arguments: { extra: 1, steps }, user: `${user}` }),
      signal: AbortSignal.timeout(500),
    }).catch(() => {});
  }
  const [{ call_id }] = await api(`calls?user=${user}&limit=1`);
  await api("feedback", { call_id, score: 0.25 });

  const card = await cardOn(page);
  const chart = (name) => card.getByRole("img", { name }).waitFor();
  await chart(/^Failure rate: .*canary 75%$/);
  await chart(/^Score: canary 0.25$/);
  await sees(card.getByRole("row", { name: "canary 7.0.0" }), "75%");
  await sees(card, "0.25 from 1");
  await sees(card, "Caller left");
  await sees(card, /^Held: it /);
  await look(page, "held");

  const dialog = await open(page, card, "Promote");
  await sees(dialog, "The canary is held");
  await button(dialog, "Promote").click();
  await sees(page.locator("#toasts"), "7.0.0 was promoted");
  await page.reload();
  await sees(card, "until that trial ended");
  await chart(/^Failure rate: .*canary 75%$/);
});

onPage("a paused canary promises no step, and no change is reported as none", async (page) => {
  await deploy(2);
  await start(3, { steps: [10, 100] });
  const card = await cardOn(page);
  for (const report of ["3.0.0 was set to 0%", "nothing was changed"]) {
    const dialog = await open(page, card, "Set share");
    await dialog.getByLabel("Percent").fill("0");
    await button(dialog, "Set share").click();
    await sees(page.locator("#toasts"), report);
    await sees(card, "stays paused");
  }
  assert.doesNotMatch(await card.innerText(), /moves to|steps 10/);
});

onPage("a shadow's differences are shown", async (page) => {
  await deploy(2);
  await start(3, { shadow: true });
  const { call_id } = await call();
  const card = await cardOn(page);
  await sees(card, "1 different");
  await button(card, "Show differences").click();
  await sees(card, /^\+ +"result": 3/);
  await card.getByRole("link", { name: call_id }).waitFor();
  await look(page, "shadow");
});

onPage("a dialog ends with its page and its sign-in, and takes no held key", async (page) => {
  await deploy(2);
  const { revision } = await status();
  await button(await cardOn(page), "Disable…").focus();
  for (let repeat = 0; repeat < 3; repeat++) await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await button(page.getByRole("dialog"), "Cancel").waitFor();
  await page.goBack();
  await page.getByRole("heading", { name: "Skills" }).waitFor();
  assert.equal(await page.locator("dialog").count(), 0);

  await open(page, await cardOn(page), "Disable");
  await page.evaluate(() => sessionStorage.setItem("skillhost-token", "revoked"));
  await sees(page, "no longer knows this token");
  assert.equal(await page.locator("dialog").count(), 0);
  assert.equal((await status()).revision, revision);
});

onPage("a server that hangs is reported, and no button moves", async (page) => {
  const disable = button(await cardOn(page), "Disable…");
  await sees(page, /store ok · [\d.]+ [KM]iB/);
  const place = await disable.boundingBox();
  const release = await holdUp(page, "**/v1/**");
  await sees(page.getByRole("alert"), /not answering.*No update since/);
  assert.deepEqual(await disable.boundingBox(), place);
  await look(page, "hung");
  release();
  await page.getByRole("alert").waitFor({ state: "hidden" });
});
