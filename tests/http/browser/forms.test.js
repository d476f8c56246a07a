// The form that tries a skill. The skills are in tests/http/console/forms.rs.

import assert from "node:assert/strict";
import { api, go, look, onPage, sees, url } from "./session.js";

const CARD = "4242424242424242";
const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAIAAAB7QOjdAAAADUlEQVR4nGP4zwAE/wEHAAH/4iOeWQAAAABJRU5ErkJggg==";

const button = (page, name) => page.getByRole("button", { name, exact: true });
const input = (page, name) => page.getByLabel(new RegExp(`^${name}\\b`));
const asJson = (page) => page.getByLabel("Arguments as JSON");
const idle = (page) => page.locator("form[aria-busy=false]").waitFor();

/** Presses Call, and gives the host's reply. */
async function call(page) {
  const [response] = await Promise.all([
    page.waitForResponse(/\/call$/),
    button(page, "Call").click(),
  ]);
  await idle(page);
  return response.json();
}

/** All that can be read on the page, in its controls too. */
const legible = (page) =>
  page.evaluate(() => {
    const isOpen = (it) =>
      it.type !== "password" && getComputedStyle(it).webkitTextSecurity === "none";
    const controls = [...document.querySelectorAll("input, textarea")];
    const texts = controls.map((it) => [it.placeholder, isOpen(it) && it.value]);
    return [document.querySelector("main").textContent, texts].join();
  });

onPage("the host types what is in the fields", async (page) => {
  await go(page, "skills/typed");
  const typed = {
    zip: "90210",
    code: "007",
    note: "one\ntwo",
    anything: "true",
    count: "9007199254740991",
    limit: "5",
    tags: '["1", "x"]',
  };
  for (const [name, text] of Object.entries(typed)) await input(page, name).fill(text);
  await input(page, "size").selectOption("2");
  await page.locator(".argument", { hasText: "title" }).getByLabel("Send empty text").check();
  await look(page, "form");
  const bound = { count: 9007199254740991, limit: 5, tags: ["1", "x"], size: 2, title: "" };
  assert.deepEqual((await call(page)).result, { ...typed, ...bound });

  await button(page, "Edit as JSON").click();
  assert.deepEqual(JSON.parse(await asJson(page).inputValue()), { ...typed, ...bound });
});

onPage("edits survive between the fields and JSON", async (page) => {
  await go(page, "skills/typed");
  await button(page, "Edit as JSON").click();
  await asJson(page).fill('{"zip": ');
  await button(page, "Use fields").click();
  await sees(page, "Only a whole JSON object");
  await asJson(page).fill('{"zip": null, "note": "a\\r\\nb", "extra": 9007199254740993}');
  await button(page, "Use fields").click();
  await sees(page, "JSON null");
  await input(page, "code").fill("12");
  await button(page, "Edit as JSON").click();
  assert.equal(
    (await asJson(page).inputValue()).replace(/\s/g, ""),
    '{"zip":null,"note":"a\\r\\nb","extra":9007199254740993,"code":"12"}',
  );
});

onPage("the page of a version calls that version", async (page) => {
  await go(page, "skills/typed");
  await page.getByRole("link", { name: "2.0.0" }).click();
  await sees(page, "A real call to typed@2.0.0");
  assert.equal((await call(page)).version, "2.0.0");
});

onPage("sensitive values stay hidden until they are revealed", async (page) => {
  const isHidden = async () => assert.doesNotMatch(await legible(page), /4242/);
  await go(page, "skills/secretive");
  await input(page, "card").fill(`${CARD}\n1`);
  await input(page, "payer").fill(`{"name": "Ada", "pin": "${CARD}2"}`);
  await input(page, "spares").pressSequentially(`["${CARD}3"]`);
  await button(page, "Edit as JSON").click();
  await isHidden();
  const edited = (await asJson(page).inputValue()).replace("{", `{"Card": "${CARD}4",`);
  assert.match(edited, /"name": "Ada"/);
  await asJson(page).fill(edited);
  await isHidden();
  await button(page, "Use fields").click();

  // It answers with its arguments, of which `returns` says nothing.
  assert.deepEqual((await call(page)).result, {
    card: `${CARD}\n1`,
    payer: { name: "Ada", pin: `${CARD}2` },
    spares: [`${CARD}3`],
    Card: `${CARD}4`,
    token: "tok-4242-default",
  });
  await isHidden();
  await look(page, "sensitive");
  await button(page, "Reveal").first().click();
  assert.equal(await input(page, "card").inputValue(), `${CARD}\n1`);
  for (const text of ["pin", "tok-4242-default"]) assert.ok((await legible(page)).includes(text));
  await button(page, "Reveal").first().click();
  await sees(page.locator("form pre"), `${CARD}4`);
  assert.doesNotMatch(JSON.stringify(await api("calls?skill=secretive")), /42424242/);

  await page.reload();
  await page.route("**/v1/traces/*", (route) => route.abort());
  await button(page, "Edit as JSON").click();
  await asJson(page).fill(`{"card": "${CARD}`);
  await asJson(page).blur();
  await isHidden();
  await asJson(page).fill(`{"card": "${CARD}"}`);
  await call(page);
  await sees(page, "the journal has not said");
  await isHidden();
});

onPage("a double click, or a press after a lost reply, makes one call", async (page) => {
  await go(page, "skills/counter");
  await asJson(page).fill('{"steps": [{"op": "count_state", "key": "n"}]}');
  // The second click comes after the answer to the first.
  assert.equal((await call(page)).result, 1);
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await idle(page);

  await page.getByLabel("User").fill("ada");
  const lose = async (route) => route.fetch().then(() => route.abort());
  await page.route("**/call", lose, { times: 1 });
  await button(page, "Call").click();
  await sees(page, "may have run");
  await look(page, "lost");
  // The same arguments, written in another way.
  await asJson(page).fill('{"steps":[{"key":"n","op":"count_state"}]}');
  assert.equal((await call(page)).result, 2);
  await sees(page, "Nothing has run a second time");
  await page.waitForTimeout(500);
  assert.equal((await call(page)).result, 3);
});

onPage("a lost call from the fields does not run again from JSON", async (page) => {
  await go(page, "skills/numbered");
  await input(page, "note").fill("7");
  await input(page, "amount").fill("5");
  await page.route("**/call", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Call").click();
  await sees(page, "may have run");
  await button(page, "Edit as JSON").click();
  assert.equal((await call(page)).error?.kind, "conflict");
  await sees(page, "This one ran nothing");
  await page.waitForTimeout(500);
  assert.deepEqual((await call(page)).result, { amount: 5, note: "7" });
});

onPage("a call that was paused for consent goes on after a reload", async (page) => {
  const steps = [
    { op: "count_state", key: "paused" },
    { op: "call", skill: "gated", must: true },
  ];
  const press = async () => {
    await asJson(page).fill(JSON.stringify({ steps, all: true }));
    return call(page);
  };
  await go(page, "skills/counter");
  await api(`approvals/${(await press()).error.approval_id}`, {});
  await page.reload();
  assert.deepEqual((await press()).result, [1, {}]);

  await page.getByRole("link", { name: "Trace" }).click();
  await page.locator(".timeline button").nth(1).click();
  const [child] = await api("calls?skill=gated&limit=1");
  assert.equal(page.url(), `${url}/#/calls/${child.call_id}`);
  await page.reload();
  await sees(page, "Approved by");
});

onPage("pictures are shown, in the answer and in the trace", async (page) => {
  const value = [
    { type: "text", text: "A chart\u200b", resource: { text: "A decoy" } },
    { type: "image", mimeType: "image/png", data: PNG, text: "A decoy" },
    {
      type: "resource",
      resource: { uri: "file:///a.pdf", mimeType: "application/pdf", blob: PNG },
    },
  ];
  const isDrawn = () =>
    page.waitForFunction(() => document.querySelector("main img")?.naturalWidth === 2);
  await go(page, "skills/painter");
  await asJson(page).fill(JSON.stringify({ steps: [{ op: "echo", value }] }));
  await call(page);
  await isDrawn();
  await sees(page.locator("mark"), "\\u200b");
  await page.getByRole("link", { name: "Trace" }).click();
  await page.getByRole("heading", { name: "Trace" }).waitFor();
  await isDrawn();
  assert.doesNotMatch(await page.locator(".content").textContent(), /decoy/);
  await look(page, "pictures");
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Save").last().click(),
  ]);
  assert.equal(saved.suggestedFilename(), "a.pdf");
});
