// Finding skills and calls. The skills are in tests/http/console/forms.rs.

import assert from "node:assert/strict";
import { api, go, look, onPage, sees, url } from "./session.js";

const link = (page, name) => page.getByRole("link", { name }).first();
const rows = (page, count) =>
  page.waitForFunction(
    (n) =>
      !document.querySelector("[aria-busy=true]") &&
      document.querySelectorAll("tbody tr").length === n,
    count,
  );

onPage("a skill's own name finds it first, and the search is in the address", async (page) => {
  await page.getByLabel("Filter skills").fill("Search ");
  await page.reload();
  await rows(page, 200);
  assert.equal(await page.locator("tbody a").first().innerText(), "search");
  await page.getByRole("button", { name: "Show more" }).click();
  await rows(page, 202);
});

onPage("a toolset lists its tools, and the router folds away what is blocked", async (page) => {
  await page.getByLabel("Filter skills").fill("a_7");
  await link(page, "in many").click();
  await page.getByRole("heading", { name: "Tools" }).waitFor();
  assert.equal(await page.getByRole("button", { name: "Call" }).count(), 0);
  await look(page, "toolset");

  await go(page, "router");
  await page.getByLabel("Prompt").fill("Explain rotary position embeddings.");
  await page.keyboard.press("Enter");
  await sees(page, "201 blocked");
  await rows(page, 0);
  await page.getByText("201 blocked").click();
  await rows(page, 201);
});

onPage("a skill that lacks a grant does not look callable", async (page) => {
  await page.getByLabel("Filter skills").fill("ungranted");
  assert.match(await page.locator("tbody tr").innerText(), /cannot run.*not granted.*nobody/s);
  await look(page, "denied");
  await link(page, "ungranted").click();
  assert.ok(await page.getByRole("button", { name: "Call" }).isDisabled());
});

onPage("a remote handler is said to be one, and a trace has its request", async (page) => {
  await go(page, "skills/service");
  await sees(page, /an HTTP service at .* not sandboxed/);
  await page.getByRole("button", { name: "Call" }).click();
  await link(page, "Trace").click();
  assert.match(await page.locator(".record tbody tr").innerText(), /POST http:.*\/hook\s+200/s);
  await look(page, "requests");
});

onPage("calls come in pages, and each filter is in the address", async (page) => {
  const call = (name, body) =>
    api(`skills/${name}/call`, { actor: "human", user: "Ada@example.com", ...body });
  const oldest = await call("search@2.0.0", { arguments: { text: "x".repeat(100_000) } });
  await call("search", { arguments: { steps: [{ op: "fail", message: "no" }] } });
  for (let n = 0; n < 100; n++) await call("search");

  await go(page, "calls?skill=SEA");
  await page.getByLabel("User").fill("ada ");
  await rows(page, 100);
  const [page2] = await Promise.all([page.waitForResponse(/before=/), link(page, "Older").click()]);
  assert.ok((await page2.body()).length < 2000);
  await rows(page, 2);
  await look(page, "older");

  for (const [label, text, part] of [
    ["Version", "2", "version=2"],
    ["Call or trace id", ` ${oldest.trace_id.toUpperCase()}`, "id="],
  ]) {
    await page.getByLabel(label).fill(text);
    await page.reload();
    await rows(page, 1);
    await sees(page.locator("tbody"), "2.0.0");
    assert.ok(page.url().includes(part) && !page.url().includes("before"));
    await page.getByLabel(label).clear();
  }
  await page.getByLabel("Outcome").selectOption("skill_error");
  await rows(page, 1);
  for (const [label, time, count] of [
    ["Until", "2020-01-31T09:00", 0],
    ["Until", "2999-01-31T09:00", 1],
    ["From", "2998-01-31T09:00", 0],
  ]) {
    await page.getByLabel(label, { exact: true }).fill(time);
    await rows(page, count);
  }
  await page.reload();
  assert.match(await page.getByLabel("From", { exact: true }).inputValue(), /^2998-01-31T09:00/);
  await page.getByLabel("Version").fill("x");
  await sees(page, "not a semantic version");

  const { schemas } = (await api("openapi.json")).components;
  assert.deepEqual(
    (await page.getByLabel("Outcome").locator("option").allTextContents()).slice(2),
    schemas.ErrorKind.oneOf.map((it) => it.const).sort(),
  );
});

onPage("a running call is listed as running", async (page) => {
  const steps = [{ op: "wait_for", path: "/out/go" }];
  const running = api("skills/waiter/call", { arguments: { steps } });
  await go(page, "calls?skill=waiter");
  await sees(page.locator("tbody"), "running");
  await page.getByLabel("Outcome").selectOption("Failed");
  await rows(page, 0);
  const [{ call_id }] = await api("calls?skill=waiter");
  await page.goto(`${url}/#/calls/${call_id}`);
  await sees(page, "None yet");
  await api("skills/waiter/call", {
    arguments: { steps: [{ op: "write", path: "/out/go", text: "" }] },
  });
  assert.ok((await running).ok);
  await sees(page.locator(".timeline"), /^ok$/);
});
