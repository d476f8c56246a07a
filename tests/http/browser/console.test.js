import assert from "node:assert/strict";
import { api, go, look, onPage, pressByKeyboard, sees, token, url } from "./session.js";

const MARKUP = '<img src="x"><b id="injected">bold</b>';

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const link = (scope, name) => scope.getByRole("link", { name }).first();

onPage("the link signs in once, and a wrong token does not", async (page) => {
  assert.equal(page.url(), `${url}/#/skills`);
  await page.reload();
  await button(page, "Sign out").click();
  await page.getByLabel("Admin token").fill("wrong");
  await page.keyboard.press("Enter");
  await sees(page, "no such token");
  await look(page, "sign-in");
  await page.getByLabel("Admin token").fill(token);
  await page.keyboard.press("Enter");
  await sees(page, "refund_order");
});

onPage("the catalog shows permissions and who may call", async (page) => {
  const row = (name) => page.getByRole("row").filter({ has: page.getByRole("link", { name }) });
  assert.match(await row("weather_query").innerText(), /network/);
  assert.match(await row("child").innerText(), /needs approval.*all but\s+model\s+agent/s);
  await look(page, "skills");
  await page.keyboard.press("/");
  await page.keyboard.type("open-meteo");
  assert.equal(await page.locator("tbody tr").count(), 1);
  await pressByKeyboard(page, link(page, "weather_query"));
  await sees(page, "network: https://api.open-meteo.com");
  await sees(page, "not granted");
  await look(page, "ungranted");
  await go(page, "skills/child");
  await sees(page, "invocation.actors.model: deny");
});

onPage("a skill is tried, and its trace read, by keyboard", async (page) => {
  await pressByKeyboard(page, link(page, "refund_order"));
  await page.getByLabel(/^order_id/).fill("A1001");
  await pressByKeyboard(page, button(page, "Call"));
  await sees(page, '"status": "refunded"');
  await look(page, "skill");
  await pressByKeyboard(page, link(page, "Trace"));
  const rows = page.locator(".timeline button");
  await rows.nth(1).waitFor();
  assert.deepEqual(await rows.locator(".name").allInnerTexts(), ["refund_order", "└ order_status"]);
  const [outer, inner] = await Promise.all(
    [0, 1].map((n) => rows.nth(n).locator(".bar").boundingBox()),
  );
  assert.ok(
    inner.x > outer.x && inner.width < outer.width,
    "the child's bar is inside its caller's",
  );
  await look(page, "trace");
  await pressByKeyboard(page, rows.nth(1));
  await sees(page, '"status": "delivered"');
});

onPage("arguments and results keep every digit", async (page) => {
  await go(page, "skills/probe");
  await page.getByLabel("Arguments as JSON").fill('{"id": 9007199254740993}');
  await button(page, "Call").click();
  await sees(page.locator("form pre"), "9007199254740993");
  await page.getByLabel("Arguments as JSON").fill('{"id": ');
  await button(page, "Call").click();
  await sees(page, "invalid_arguments");
});

onPage("a prompt is routed", async (page) => {
  await pressByKeyboard(page, link(page, "Router"));
  await page.getByLabel("Prompt").fill("I want a refund for my order");
  await page.keyboard.press("Enter");
  await sees(page, "Candidate");
  assert.match(await page.locator("tbody tr").first().innerText(), /refund_order/);
  await look(page, "router");
  await page.getByLabel("Prompt").fill("Explain rotary position embeddings.");
  await page.keyboard.press("Enter");
  await sees(page, /^abstain$/);
});

onPage("a guest's and a caller's text stays text", async (page) => {
  const steps = [
    { op: "log", message: `log ${MARKUP}` },
    { op: "fail", message: `failure ${MARKUP} \u202e` },
  ];
  const call = await api("skills/probe/call", { arguments: { steps }, user: MARKUP });
  await api(`skills/${encodeURIComponent(MARKUP)}/call`, {});
  for (const [address, text] of [
    ["skills/probe", "<i>tag</i>"],
    ["calls", MARKUP],
    [`calls/${call.call_id}`, `log ${MARKUP}`],
    [`calls/${call.call_id}`, `failure ${MARKUP} \\u202e`],
    [`skills/${encodeURIComponent(MARKUP)}`, MARKUP],
  ]) {
    await go(page, address);
    await sees(page, text);
    assert.equal(await page.locator("main :is(img, b, i)").count(), 0, address);
  }
});

onPage("a pending approval appears, and approving lets the call run", async (page) => {
  await pressByKeyboard(page, link(page, "Approvals"));
  await sees(page, "Nothing is waiting");
  const call = () =>
    api("skills/child/call", { actor: "human", user: "ada", arguments: { amount: 120 } });
  assert.equal((await call()).error.kind, "approval_required");
  await sees(page.locator("#waiting"), "1");
  await sees(page, '"amount": 120');
  await look(page, "approvals");
  await pressByKeyboard(page, button(page, "Approve…"));
  await pressByKeyboard(page, button(page.getByRole("dialog"), "Approve"));
  await sees(page, "Nothing is waiting");
  assert.equal((await call()).ok, true);
});

async function steer(page, skill, verb, fill = async () => {}) {
  await pressByKeyboard(page, button(page.getByRole("article", { name: skill }), `${verb}…`));
  const dialog = page.getByRole("dialog");
  await fill(dialog);
  await pressByKeyboard(page, button(dialog, verb));
  await dialog.waitFor({ state: "detached" });
  return api(`rollouts/${skill}`);
}

onPage("a rollout is watched live and steered", async (page) => {
  await go(page, "rollouts");
  await sees(page, "Nothing is deployed");
  await api("rollouts/order_status/start", { version: "1.1.0", steps: [25, 50, 100] });
  const card = page.getByRole("article", { name: "order_status" });
  await sees(card, "25% canary 1.1.0");

  // Unknown orders fail in both arms. Only three users ask for them: too few to roll back.
  for (let n = 0; n < 600; n++) {
    const fails = n % 23 === 0;
    const user = `customer-${fails ? n % 3 : n}`;
    await api("skills/order_status/call", {
      arguments: { order_id: fails ? "Z9999" : "A1002" },
      user,
    });
    if (process.env.CONSOLE_SCREENSHOTS) await page.waitForTimeout(30);
  }
  await page.waitForFunction(() => {
    const cells = [...document.querySelectorAll(".arms td:nth-child(2)")];
    return cells.reduce((sum, cell) => sum + Number(cell.textContent), 0) === 600;
  });
  for (const name of [
    /^Failure rate: stable .* canary /,
    /^Latency: stable .* canary /,
    /^Evidence/,
  ]) {
    await card.getByRole("img", { name }).waitFor();
  }
  await look(page, "rollouts");

  const raised = await steer(page, "order_status", "Set share", async (dialog) => {
    await dialog.getByLabel("Percent").fill("40");
    await look(page, "dialog");
  });
  assert.equal(raised.percent, 40);
  await sees(card, "40% canary");
  assert.equal((await steer(page, "order_status", "Promote")).stable, "1.1.0");
  await pressByKeyboard(page, button(card, "Roll back to 1.0.0…"));
  await pressByKeyboard(page, button(page.getByRole("dialog"), "Roll back"));
  await sees(card, "100% stable 1.0.0");
  const disabled = await steer(page, "order_status", "Disable", (it) =>
    it.getByLabel("Reason").fill(MARKUP),
  );
  assert.equal(disabled.disabled.includes(MARKUP), true);

  await sees(card.locator(".problem"), MARKUP);
  await card.getByText("History").click();
  await sees(card.getByRole("cell"), MARKUP);
  await look(page, "history");
  assert.equal((await steer(page, "order_status", "Enable")).disabled, null);
});

onPage("rolling back a canary that has just ended changes nothing", async (page) => {
  await api("rollouts/refund_order/start", { version: "1.1.0", percent: 10 });
  await go(page, "rollouts");
  await button(page.getByRole("article", { name: "refund_order" }), "Roll back…").click();
  await api("rollouts/refund_order/promote", {});
  await button(page.getByRole("dialog"), "Roll back").click();
  await page.getByRole("dialog").getByRole("alert").waitFor();
  assert.equal((await api("rollouts/refund_order")).stable, "1.1.0");
});

onPage("calls are filtered, and the filter is in the address", async (page) => {
  const call = (expression) =>
    api("skills/calculator/call", { arguments: { expression }, user: "grace" });
  await call("6 * 7");
  await call("1 / ");
  await go(page, "calls");
  await sees(page, "6 * 7");
  await look(page, "calls");
  const rows = (count) =>
    page.waitForFunction((n) => document.querySelectorAll("tbody tr").length === n, count);
  await page.getByLabel("User").fill("grace");
  await rows(2);
  await page.getByLabel("Outcome").selectOption("Failed");
  await rows(1);
  await page.reload();
  await rows(1);
  await call("2 / ");
  await rows(2);
  await page.locator("tbody tr").first().click();
  await sees(page, '"expression": "2 / "');
});

onPage("a server that stops answering is reported, until it is back", async (page) => {
  await page.route("**/v1/**", (route) => route.abort());
  await sees(page.getByRole("alert"), "not answering");
  await page.unroute("**/v1/**");
  await page.getByRole("alert").waitFor({ state: "hidden" });
});

onPage("a skill that was never deployed is switched off from its page", async (page) => {
  await go(page, "skills/child");
  for (const verb of ["Disable", "Enable"]) {
    await button(page, `${verb}…`).click();
    await button(page.getByRole("dialog"), verb).click();
  }
  await button(page, "Disable…").waitFor();
  assert.deepEqual(
    (await api("rollouts/child")).history.map((it) => it.action),
    ["enable", "disable"],
  );
});
