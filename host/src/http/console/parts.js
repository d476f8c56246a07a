// The pieces that several pages share.

import { fill, h, repaint } from "./dom.js";
import { clock } from "./format.js";

const POLL_MS = 2000;
const TOAST_MS = 6000;

export const heading = (title, subtitle, ...tools) =>
  h("div.heading", h("div", h("h1", title), h("p.muted", subtitle)), h("div.row", tools));

export const pill = (text, tone = "plain") => h(`span.pill.${tone}`, text);

export const empty = (title, hint) => h("div.empty", h("strong", title), h("p.muted", hint));

export const json = (value) => h("pre", { tabindex: 0 }, JSON.stringify(value, null, 2));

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

/** Red when the handler failed, amber when the call stopped before that. */
export function outcome(call) {
  if (call.ok) return pill("ok", "good");
  return pill(call.error.kind, reachedHandler(call) ? "bad" : "warn");
}

export const reachedHandler = (call) => ["executing", "completed"].includes(call.stage);

export function toast(message) {
  const note = h("p.toast", message);
  document.querySelector("#toasts").replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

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

/** Asks before `act`. The dialog stays open, with the reason, if that fails. */
export function confirmThen({ title, body, verb, tone = "primary" }, act) {
  const output = h("div");
  const onsubmit = submitting(output, async (controls) => {
    await act(controls);
    dialog.close();
  });
  const buttons = h(
    "div.row.end",
    h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    h(`button.${tone}`, verb),
  );
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("form.stack", { onsubmit }, h("h2", title), body, output, buttons),
  );
  document.body.append(dialog);
  dialog.showModal();
}

const failing = new Map();

/** Runs `refresh` now, and then for as long as the tab is visible and `signal` is not aborted. */
export async function poll(signal, refresh) {
  const report = (message) => {
    if (message) failing.set(refresh, message);
    else failing.delete(refresh);
    const banner = document.querySelector("#trouble");
    banner.hidden = failing.size === 0;
    repaint(banner, [...failing.values()].slice(0, 1), (first) => [first, " Trying again…"]);
  };
  do {
    if (!document.hidden)
      await refresh().then(
        () => report(),
        (error) => report(error.message),
      );
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  } while (!signal.aborted);
  report();
}
