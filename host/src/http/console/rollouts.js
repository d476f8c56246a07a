import { get, path } from "./api.js";
import { fill, h, repaint } from "./dom.js";
import { count, duration, percent } from "./format.js";
import { empty, heading, pill, poll, table, time } from "./parts.js";
import { Samples } from "./samples.js";
import { steerButton } from "./steer.js";

/** In the order in which they need attention. */
const STATES = { canary: "canary", rolled_back: "bad", steady: "good" };
const ARM_TITLES = ["Arm", "Calls#", "Failures#", "Rate#", "Score#", "p50#", "p90#", "p99#"];

export function rolloutsPage({ signal }) {
  const list = h("div.stack");
  const cards = new Map();
  const rank = (status) => Object.keys(STATES).indexOf(status.state);
  const hint = "Start one with: skillhost deploy DIR --canary 10";

  const refresh = async () => {
    const statuses = await get("rollouts");
    // A card stays where it first appeared, so that no button moves under the pointer.
    for (const { skill } of statuses.toSorted((a, b) => rank(a) - rank(b))) {
      if (!cards.has(skill)) cards.set(skill, card(skill, refresh));
    }
    const shown = [...cards.keys()].filter((skill) => statuses.some((it) => it.skill === skill));
    repaint(list, shown, (skills) =>
      skills.length
        ? skills.map((skill) => cards.get(skill).element)
        : h("section.card", empty("Nothing is deployed", hint)),
    );
    for (const status of statuses) await cards.get(status.skill).update(status);
  };
  poll(signal, refresh);
  return [
    heading(
      "Rollouts",
      "A canary that does worse than the stable version is rolled back by itself.",
    ),
    list,
  ];
}

function card(skill, refresh) {
  const head = h("div.row.apart");
  const traffic = h("div.stack");
  const charts = h("div.charts");
  const arms = h("div.arms");
  const events = h("div");
  const history = h("details", h("summary", "History"), events);
  const element = h(
    "article.card.stack.rollout",
    { "aria-label": skill },
    head,
    traffic,
    charts,
    arms,
    history,
  );
  let watched = {};

  const update = async (status) => {
    const { state, disabled, id, stable, canary, previous, percent, reason, steps } = status;
    const { revision, held, warnings } = status;
    const header = { skill, state, disabled, id, stable, canary, previous, percent, revision };
    repaint(head, header, () => [title(header), buttons(header, refresh)]);
    repaint(traffic, { stable, canary, percent, reason, steps, disabled, held, warnings }, split);
    repaint(arms, status.arms, armsTable);
    repaint(events, status.history, historyTable);
    if (!status.arms || state === "steady") return fill(charts);
    if (watched.id !== id) watched = { id, samples: new Samples() };
    const { samples } = watched;
    await samples.update(status);
    fill(charts, samples.charts(status));
  };
  return { element, update };
}

const title = ({ skill, state, disabled }) =>
  h(
    "div.row",
    h("h2", h("a.name", { href: path`#/skills/${skill}`, "data-key": "name" }, skill)),
    pill(state.replace("_", " "), STATES[state]),
    disabled !== null && pill("disabled", "bad"),
  );

function buttons(status, refresh) {
  const actions = [
    status.canary && "set",
    status.canary && "promote",
    (status.canary || status.previous) && "rollback",
    status.disabled === null ? "disable" : "enable",
  ];
  return h(
    "div.row",
    actions.filter(Boolean).map((action) => steerButton(action, status, refresh)),
  );
}

function split({ stable, canary, percent, reason, steps, disabled, held, warnings }) {
  const share = canary ? percent : 0;
  const label = (arm, version, part) =>
    h("span", h("strong", `${part}%`), ` ${arm} `, h("span.muted.version", version));
  const part = (arm, size) => size > 0 && h(`span.${arm}`, { style: { flexGrow: size } });
  const plan = canary && steps.length > 0 && h("span.muted", `steps ${steps.join(" → ")}`);
  return [
    disabled && h("p.problem", disabled),
    held && h("p.problem", `Held: ${held}`),
    ...warnings.map((warning) => h("p.problem", warning)),
    h("p.muted.prose", reason),
    h(
      "div.block",
      h(
        "div.row.apart",
        label("stable", stable, 100 - share),
        plan,
        canary && label("canary", canary, share),
      ),
      h("div.split", part("stable", 100 - share), part("canary", share)),
    ),
  ];
}

function armsTable(arms) {
  if (!arms) return null;
  const rows = [armRow("stable", arms.stable), armRow("canary", arms.canary)];
  const note = "The evidence counts only the first failure of each conversation or user.";
  return [table(ARM_TITLES, rows), h("small.muted", note)];
}

const armRow = (arm, { version, calls, failures, score, p50_ms, p90_ms, p99_ms }) => [
  h("div.row", h(`span.key.${arm}`), arm, h("span.muted.version", version)),
  count(calls),
  count(failures),
  calls ? percent(failures / calls) : "–",
  score?.toFixed(2) ?? "–",
  ...[p50_ms, p90_ms, p99_ms].map(duration),
];

const historyTable = (events) =>
  table(
    ["When", "Who", "What", "Why"],
    events.map(({ at, who, action, reason }) => [time(at), who, action, reason]),
  );
