import { get, path } from "./api.js";
import { fill, h, repaint } from "./dom.js";
import { duration } from "./format.js";
import { empty, field, heading, outcome, pill, poll, table, time } from "./parts.js";

const LIMIT = 100;
const PERIODS = [
  ["", "Any time"],
  ["15min", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
];
const TITLES = ["Started", "Skill", "Outcome", "Actor", "User", "Arguments", "Duration#"];

export function callsPage({ signal, query }) {
  const list = h("section.card.flush.calls");
  const text = (name) => h("input", { type: "search", name, value: query.get(name) });
  const select = (name, options) =>
    h(
      "select",
      { name },
      options.map(([value, label]) =>
        h("option", { value, selected: value === query.get(name) }, label),
      ),
    );
  const filter = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value));

  const refresh = async () => {
    const asked = filter();
    const calls = await get("calls", { ...Object.fromEntries(asked), limit: LIMIT });
    if (`${asked}` === `${filter()}`) repaint(list, calls, listing);
  };
  const oninput = () => {
    history.replaceState(null, "", `#/calls?${filter()}`);
    // The next poll reports a failure that lasts.
    refresh().catch(() => {});
  };
  const form = h(
    "form.filters",
    { oninput, onsubmit: (event) => event.preventDefault() },
    field("Skill", text("skill")),
    field("User", text("user")),
    field("Conversation", text("conversation")),
    field("Since", select("since", PERIODS)),
    field(
      "Outcome",
      select("failed", [
        ["", "Any"],
        ["true", "Failed"],
      ]),
    ),
  );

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
    if (!held) await refresh();
  });
  return [
    heading("Calls", "Every call, refused ones too, newest first.", state, pause),
    form,
    list,
  ];
}

function listing(calls) {
  if (calls.length === 0) return empty("No calls", "None in the journal fits this filter.");
  return [
    table(TITLES, calls.map(row)),
    calls.length === LIMIT && h("p.more.muted", `The newest ${LIMIT}. Filter to see others.`),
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
  h("span.cut", call.user),
  h("code.cut.muted", JSON.stringify(call.arguments).slice(0, 120)),
  duration(call.duration_ms),
];
