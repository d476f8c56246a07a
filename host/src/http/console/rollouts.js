import { get, path } from "./api.js";
import { fill, h, repaint } from "./dom.js";
import { armsTable, charts, toolsTable } from "./figures.js";
import { empty, heading, pill, poll, refresher, table, time } from "./parts.js";
import { shadowPanel } from "./shadow.js";
import { steerButton } from "./steer.js";

/** In the order in which they need attention. */
const STATES = { canary: "canary", rolled_back: "bad", steady: "good" };

export function rolloutsPage({ signal }) {
  const list = h("div.stack");
  const cards = new Map();
  const rank = (status) => Object.keys(STATES).indexOf(status.state);
  const hint = "Start one with: skillhost deploy DIR --canary 10";

  const show = async (statuses) => {
    // A card stays where it first appeared, so that no button moves under the pointer.
    for (const status of statuses.toSorted((a, b) => rank(a) - rank(b))) {
      if (!cards.has(status.skill)) cards.set(status.skill, card(status.skill, refresh));
      cards.get(status.skill).update(status);
    }
    const shown = [...cards.keys()].filter((skill) => statuses.some((it) => it.skill === skill));
    repaint(list, shown, (skills) =>
      skills.length
        ? skills.map((skill) => cards.get(skill).element)
        : h("section.card", empty("Nothing is deployed", hint)),
    );
    for (const skill of shown) await cards.get(skill).chart();
  };
  const refresh = refresher(() => get("rollouts"), show);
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
  const switched = h("div.stack");
  const traffic = h("div.stack");
  const shadow = shadowPanel(skill);
  const trial = h("div.row.apart");
  const course = courseOf(skill);
  const arms = h("div.arms");
  const tools = h("div");
  const events = h("div");
  const restore = h("div");
  const foot = h("div.foot", h("details", h("summary", "History"), events), restore);
  const parts = [head, switched, traffic, shadow.element, trial, course.element, arms, tools, foot];

  // No place is shared by two actions, so a change cannot put another one under the pointer.
  const update = (status) => {
    const { revision, stable, canary, previous, disabled, held, reason, warnings } = status;
    const button = (action) => steerButton(action, status, refresh);
    repaint(head, [revision, stable, !held], () => [title(status), buttons(status, button)]);
    repaint(switched, revision, () => disabled && offNotice(disabled, button("enable")));
    repaint(restore, revision, () => !canary && previous && button("restore"));
    repaint(traffic, [revision, stable, held, reason, warnings], () => split(status));
    repaint(trial, revision, () => status.arms && trialHeading(status));
    repaint(arms, status.arms, (it) => it && armsTable(it));
    repaint(tools, status.tools, toolsTable);
    repaint(events, status.history, historyTable);
    shadow.update(status);
    course.update(status);
  };
  const element = h("article.card.stack.rollout", { "aria-label": skill }, parts);
  return { element, update, chart: course.load };
}

/** The charts. They take their room at once, and their readings are fetched when figures move. */
function courseOf(skill) {
  const element = h("div.charts");
  let status = {};
  let loaded;
  const update = (next) => {
    if (next.id !== status.id) fill(element, next.arms && charts(next, []));
    status = next;
  };
  const load = async () => {
    const figures = () => JSON.stringify([status.revision, status.arms]);
    const wanted = figures();
    if (!status.arms || wanted === loaded) return;
    const readings = await get(path`rollouts/${skill}/readings`);
    if (wanted !== figures()) return;
    fill(element, charts(status, readings));
    loaded = wanted;
  };
  return { element, update, load };
}

const title = ({ skill, state, canary, percent, held, disabled }) =>
  h(
    "div.row",
    h("h2", h("a.name", { href: path`#/skills/${skill}`, "data-key": "name" }, skill)),
    pill(state.replace("_", " "), STATES[state]),
    canary && percent === 0 && pill("takes no calls"),
    held && pill("held", "warn"),
    disabled && pill("disabled", "bad"),
  );

function buttons({ canary, disabled }, button) {
  const disable = Object.assign(button("disable"), { disabled: disabled !== null });
  return h("div.row", canary && ["set", "promote", "rollback"].map(button), disable);
}

const offNotice = (reason, enable) =>
  h("div.problem.row", enable, h("span.grow", `Disabled: ${reason}`));

function split({ stable, canary, percent, reason, steps, disabled, held, warnings }) {
  const share = canary ? percent : 0;
  const label = (arm, version, part) =>
    h("span", h("strong", `${part}%`), ` ${arm} `, h("span.muted.version", version));
  const part = (arm, size) => size > 0 && h(`span.${arm}`, { style: { flexGrow: size } });
  const plan = share > 0 && steps.length > 0 && h("span.muted", `steps ${steps.join(" → ")}`);
  return [
    held && h("p.problem.held", `Held: ${held}.`),
    warnings.map((warning) => h("p.problem", warning)),
    h("p.muted.prose", disabled && "Once it is enabled: ", reason),
    !disabled &&
      stable &&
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

function trialHeading({ skill, canary, arms, started_at }) {
  const { version } = arms.canary;
  const filter = new URLSearchParams({ skill, version, failed: true, since: started_at });
  return [
    h("h3", `${version} against ${arms.stable.version}`, !canary && ", until that trial ended"),
    h("a", { href: `#/calls?${filter}`, "data-key": "failed" }, `Failed calls of ${version}`),
  ];
}

const historyTable = (events) =>
  table(
    ["When", "Who", "What", "Why"],
    events.map(({ at, who, action, reason }) => [time(at), who, action, reason]),
  );
