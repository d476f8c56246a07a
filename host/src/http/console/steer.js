// The buttons that move traffic. Each says what it will do, and sends what it was decided on, so
// that the server does just that or nothing.

import { get, path, post } from "./api.js";
import { confirmThen } from "./dialog.js";
import { h } from "./dom.js";
import { field } from "./parts.js";

const holdNotice = ({ held, stable }) =>
  held && h("p.problem.held", `The canary is held, because it is doing worse than ${stable}.`);

/** The `precondition` of each is the revision that was shown, unless it has its own. */
const ACTIONS = {
  set: (status) => ({
    verb: "Set share",
    route: path`rollouts/${status.skill}/set`,
    effect: [
      holdNotice(status),
      field(
        `Percent of calls for ${status.canary}`,
        h("input", {
          type: "number",
          name: "percent",
          min: 0,
          max: 100,
          value: status.percent,
          required: true,
        }),
        "Raising it moves nobody back. 0 pauses, and 100 promotes.",
      ),
    ],
    done: ({ percent }) =>
      `${status.canary} was ${percent === 100 ? "promoted" : `set to ${percent}%`}`,
  }),
  promote: (status) => ({
    verb: "Promote",
    route: path`rollouts/${status.skill}/promote`,
    effect: [
      holdNotice(status),
      h("p", `${status.canary} replaces ${status.stable}, and takes all calls.`),
    ],
    done: () => `${status.canary} was promoted`,
  }),
  rollback: ({ skill, id, canary, stable }) => ({
    ...goingBack(skill, canary, stable),
    // Ending this canary is right whatever share it has by now.
    precondition: () => ({ rollout: id }),
  }),
  restore: ({ skill, stable, previous }) => ({
    ...goingBack(skill, stable, previous),
    label: `Roll back to ${previous}`,
  }),
  disable: ({ skill, revision }) => ({
    verb: "Disable",
    tone: "danger",
    route: path`skills/${skill}/disable`,
    effect: h("p", "Every host refuses calls to every version, until it is enabled again."),
    done: () => "It was disabled",
    // No other change may stand in the way of stopping calls, but a repeat must undo none.
    precondition: (isRepeat) => (isRepeat ? { revision } : {}),
  }),
  enable: ({ skill, disabled }) => ({
    verb: "Enable",
    route: path`skills/${skill}/enable`,
    effect: [
      h("p.problem", `Disabled: ${disabled}`),
      h("p", "It takes calls again, on every host."),
    ],
    done: () => "It was enabled",
  }),
};

const goingBack = (skill, from, to) => ({
  verb: "Roll back",
  tone: "danger",
  route: path`rollouts/${skill}/rollback`,
  effect: h("p", `All calls go back from ${from} to ${to}.`),
  done: () => `${from} was rolled back to ${to}`,
});

/** `status` is the rollout as the page shows it. */
export function steerButton(action, status, refresh) {
  const { verb, label = verb, tone } = ACTIONS[action](status);
  const onclick = () => ask(ACTIONS[action](status), status, refresh);
  return h(tone ? "button.caution" : "button", { "data-key": action, onclick }, `${label}…`);
}

function ask({ verb, tone, route, effect, done, precondition }, { skill, revision }, refresh) {
  const reason = h("input", { name: "reason", placeholder: "optional, kept in the history" });
  const body = [effect, field("Reason", reason)];
  const act = async (controls, { isRepeat, signal }) => {
    const request = {
      reason: reason.value || null,
      percent: controls.percent?.valueAsNumber,
      ...(precondition?.(isRepeat) ?? { revision }),
    };
    const after = await post(route, request, signal).catch((error) => withNews(error, skill));
    const outcome = after.changed ? done(request) : "It already was so, and nothing was changed";
    return [`${skill}: ${outcome}.`, ...after.warnings];
  };
  confirmThen({ title: `${verb}: ${skill}`, body, verb, tone }, act, refresh);
}

/** Has a conflict say what has happened meanwhile. */
async function withNews(error, skill) {
  const status = error.status === 409 && (await get(path`rollouts/${skill}`).catch(() => null));
  const latest = status?.history?.[0];
  if (latest) error.message = `${skill} is no longer as it was shown. ${latest.reason}`;
  throw error;
}
