// The pieces that several pages share.

import { fill, h, repaint } from "./dom.js";
import { clock } from "./format.js";

const POLL_MS = 2000;
/** An answer that takes longer is reported, although it is still waited for. */
const SLOW_MS = 4000;

export const heading = (title, subtitle, ...tools) =>
  h("div.heading", h("div", h("h1", title), h("p.muted", subtitle)), h("div.row", tools));

export const pill = (text, tone = "plain") => h(`span.pill.${tone}`, text);

export const empty = (title, hint) => h("div.empty", h("strong", title), h("p.muted", hint));

export const time = (at) => h("time", { datetime: at, title: at }, clock(at));

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small.muted", hint));

export const problem = (error) => h("p.problem", { role: "alert" }, error.message);

export const actorChoice = (actors, preferred) =>
  h(
    "select",
    { name: "actor" },
    actors.map((actor) => h("option", { selected: actor === preferred }, actor)),
  );

/** A list of `[term, description]`, without those that have no description. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([term, value]) => (value ? [h("dt", term), h("dd", value)] : null)),
  );

/** Titles that end in `#` belong to columns of numbers. */
export function table(titles, rows) {
  const cell = (tag, index, ...rest) =>
    h(titles[index].endsWith("#") ? `${tag}.number` : tag, ...rest);
  const head = titles.map((title, i) => cell("th", i, { scope: "col" }, title.replace(/#$/, "")));
  const body = rows.map((row) =>
    h(
      "tr",
      row.map((value, i) => cell("td", i, value)),
    ),
  );
  return h("div.scroll", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

/** Of a call or its summary. Red when the handler failed, amber when the call stopped before that. */
export function outcome(call) {
  const word = call.outcome ?? (call.running ? "running" : (call.error?.kind ?? "ok"));
  const tone = { ok: "good", running: "accent" }[word];
  return pill(word, tone ?? (reachedHandler(call) ? "bad" : "warn"));
}

const reachedHandler = (call) => ["executing", "completed"].includes(call.stage);

/** A submit handler that runs `act` once at a time, and shows its failure in `output`. */
export function submitting(output, act) {
  return async (event) => {
    event.preventDefault();
    const form = event.currentTarget;
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    try {
      await act(form.elements);
    } catch (error) {
      fill(output, problem(error));
    }
    form.ariaBusy = "false";
  };
}

/** Loads and shows, except that a late answer never replaces a newer one. */
export function refresher(load, show) {
  let [asked, shown] = [0, 0];
  return async () => {
    const turn = ++asked;
    const data = await load();
    if (turn < shown) return;
    shown = turn;
    await show(data);
  };
}

const failing = new Map();

/** Runs `refresh` now, and then for as long as the tab is visible and `signal` is not aborted. */
export async function poll(signal, refresh) {
  let updated = Date.now();
  const report = (message) => {
    if (message && !signal.aborted) {
      failing.set(refresh, `${message} · No update since ${clock(updated)}. Trying again…`);
    } else failing.delete(refresh);
    const banner = document.querySelector("#trouble");
    banner.hidden = failing.size === 0;
    repaint(banner, [...failing.values()].slice(0, 1), (first) => first);
  };
  signal.addEventListener("abort", () => report());
  while (!signal.aborted) {
    if (!document.hidden) {
      const slow = setTimeout(report, SLOW_MS, "The server is not answering.");
      try {
        await refresh();
        updated = Date.now();
        report();
      } catch (error) {
        report(error.message);
      }
      clearTimeout(slow);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
