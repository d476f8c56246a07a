// A browser, and the server that tests/http/console.rs has started.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

export const { CONSOLE_URL: url, CONSOLE_TOKEN: token } = process.env;

const browser = await chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/** A GET, or with `body` a POST, as the admin. */
export async function api(path, body) {
  const response = await fetch(`${url}/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token}` },
    body: body && JSON.stringify(body),
  });
  return response.json();
}

/** A test with a page that is signed in. It fails on any script error or foreign request. */
export function onPage(name, run) {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1200, height: 760 }, locale: "en-GB" });
    page.setDefaultTimeout(60_000);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    page.on("console", (message) => {
      // A refused call is logged as a failed load, and is no fault of the page.
      if (message.type() === "error" && !message.text().includes("Failed to load resource")) {
        faults.push(message.text());
      }
    });
    try {
      await page.goto(`${url}/#token=${token}`);
      await page.getByRole("heading", { name: "Skills" }).waitFor();
      await run(page);
    } finally {
      await page.close();
      assert.deepEqual(faults, []);
    }
  });
}

export const go = (page, address) => page.goto(`${url}/#/${address}`);

/** Waits for `text` to be shown in `scope`. */
export const sees = (scope, text) => scope.getByText(text).first().waitFor();

/** Presses Tab until `target` has the focus, and then Enter. */
export async function pressByKeyboard(page, target) {
  await target.waitFor();
  for (let presses = 0; presses < 60; presses++) {
    if (await target.evaluate((it) => it === document.activeElement)) {
      return page.keyboard.press("Enter");
    }
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab never reaches ${target}`);
}

/** Checks that the page fits a phone. With CONSOLE_SCREENSHOTS, also saves pictures there. */
export async function look(page, name) {
  const folder = process.env.CONSOLE_SCREENSHOTS;
  const save = (variant) => folder && page.screenshot({ path: `${folder}/${name}${variant}.png` });
  const desktop = page.viewportSize();
  await save("");
  await page.emulateMedia({ colorScheme: "dark" });
  await save("-dark");
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize({ width: 390, height: 800 });
  await save("-phone");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390, name);
  await page.setViewportSize(desktop);
}
