// It needs a store that can be stopped, so it runs on Postgres alone.

import { turnStore } from "./acting.js";
import { go, look, onPage, sees } from "./session.js";

onPage("a store that is away is reported, until it is back", async (page) => {
  await go(page, "rollouts");
  await sees(page, "store ok");
  await turnStore("stop");
  await sees(page, "store failing");
  await sees(page.getByRole("alert"), "No update since");
  await look(page, "outage");
  await turnStore("start");
  await sees(page, "store ok");
  await page.getByRole("alert").waitFor({ state: "hidden" });
});
