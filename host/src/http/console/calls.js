import { get, path } from "./api.js";
import { fill, h, repaint } from "./dom.js";
import { filterForm, filterOf } from "./filters.js";
import { duration } from "./format.js";
import { empty, heading, outcome, pill, poll, problem, table, time } from "./parts.js";
import { visible } from "./values.js";

const PAGE = 100;
/** A search can read the whole journal, so it starts at a pause in the typing. */
const TYPING_MS = 150;
/** For the same reason, polling takes at most about a tenth of the store's time. */
const REST_FACTOR = 10;
const TITLES = ["Started", "Skill", "Outcome", "Actor", "User", "Arguments", "Duration#"];

export function callsPage({ signal, query }) {
  const list = h("section.card.flush.calls");
  let restUntil = 0;

  const refresh = async () => {
    const [asked, began] = [`${query}`, performance.now()];
    const found = await search(query);
    if (asked !== `${query}`) return;
    restUntil = began + (performance.now() - began) * REST_FACTOR;
    list.ariaBusy = "false";
    repaint(list, { asked, ...found }, listing);
  };
  let typing;
  const form = filterForm(query, () => {
    history.replaceState(null, "", address(query));
    [list.ariaBusy, restUntil] = ["true", 0];
    clearTimeout(typing);
    // The next poll reports a failure that lasts.
    typing = setTimeout(() => refresh().catch(() => {}), TYPING_MS);
  });

  // Rows must not move away from under the pointer or the focus.
  let paused = false;
  const onclick = () => {
    paused = !paused;
    fill(pause, paused ? "Resume" : "Pause");
  };
  const pause = h("button", { onclick }, "Pause");
  const state = h("span");
  poll(signal, async () => {
    const held = paused || list.querySelector("tbody:is(:hover, :focus-within)");
    fill(state, held ? pill("paused") : pill("live", "good"));
    if (list.ariaBusy === "true" || (!held && performance.now() >= restUntil)) await refresh();
  });
  return [
    heading("Calls", "Every call, refused ones too, newest first.", state, pause),
    form,
    list,
  ];
}

/** One call more than a page, to know whether there is another. */
async function search(query) {
  try {
    const asked = { ...filterOf(query), partial: true, limit: PAGE + 1 };
    return { calls: await get("calls/summaries", asked) };
  } catch (error) {
    if (![400, 404].includes(error.status)) throw error;
    return { calls: [], fault: error.message };
  }
}

function address(query, before = null) {
  const changed = new URLSearchParams(query);
  if (before) changed.set("before", before);
  else changed.delete("before");
  return changed.size ? `#/calls?${changed}` : "#/calls";
}

function listing({ asked, calls, fault }) {
  const link = (text, before) => h("a", { href: address(asked, before), "data-key": text }, text);
  const links = [
    new URLSearchParams(asked).has("before") && link("← Newest"),
    calls.length > PAGE && link("Older →", calls[PAGE - 1].call_id),
  ];
  const none = fault
    ? problem({ message: fault })
    : empty("No calls", "None in the journal fits this filter.");
  return [
    calls.length ? table(TITLES, calls.slice(0, PAGE).map(row)) : none,
    links.some(Boolean) && h("p.more.pages", links),
  ];
}

const row = (call) => [
  h("span.muted", time(call.started_at)),
  h(
    "div.row",
    h("a.name", { href: path`#/calls/${call.call_id}`, "data-key": call.call_id }, call.skill),
    h("span.muted.version", call.version),
    call.arm === "canary" && pill("canary", "canary"),
  ),
  outcome(call),
  call.actor,
  h("span.cut", visible(call.user ?? "")),
  h("code.cut.muted", visible(call.arguments)),
  duration(call.outcome === "running" ? null : call.duration_ms),
];
