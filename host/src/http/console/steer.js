// The buttons that move traffic. Each says what it will do before it does it.

import { path, post } from "./api.js";
import { h } from "./dom.js";
import { confirmThen, field, toast } from "./parts.js";

const ACTIONS = {
  set: ({ canary, percent }) => ({
    verb: "Set share",
    effect: field(
      `Percent of calls for ${canary}`,
      h("input", {
        type: "number",
        name: "percent",
        min: 0,
        max: 100,
        value: percent,
        required: true,
      }),
      "Raising it moves nobody back. 100 promotes.",
    ),
  }),
  promote: ({ canary }) => ({
    verb: "Promote",
    effect: h("p", `${canary} becomes the stable version, and takes all calls.`),
  }),
  rollback: ({ canary, stable, previous }) => ({
    verb: "Roll back",
    tone: "danger",
    effect: h("p", `All calls go back from ${canary ?? stable} to ${canary ? stable : previous}.`),
  }),
  disable: () => ({
    verb: "Disable",
    tone: "danger",
    effect: h("p", "Every host refuses calls to every version, until it is enabled again."),
  }),
  enable: () => ({ verb: "Enable", effect: h("p", "It takes calls again, on every host.") }),
};

export function steerButton(action, status, done) {
  const onclick = () => {
    const { verb, tone, effect } = ACTIONS[action](status);
    const reason = field(
      "Reason",
      h("input", { name: "reason", placeholder: "optional, kept in the history" }),
    );
    const question = { title: `${verb}: ${status.skill}`, body: [effect, reason], verb, tone };
    confirmThen(question, async (controls) => {
      const isSwitch = action === "disable" || action === "enable";
      const isCanaryRollback = action === "rollback" && status.canary;
      const after = await post(
        path`${isSwitch ? "skills" : "rollouts"}/${status.skill}/${action}`,
        {
          reason: controls.reason.value || null,
          percent: controls.percent?.valueAsNumber,
          // If this canary has just ended by itself, the request must not hit what came after it.
          rollout: status.canary && !isSwitch ? status.id : null,
          // Taking calls away is right whatever has happened since. Nothing else is.
          revision: action === "disable" || isCanaryRollback ? null : status.revision,
        },
      );
      toast(`${status.skill}: ${after.history[0]?.reason ?? after.reason}`);
      for (const warning of after.warnings) toast(warning);
      await done();
    });
  };
  const { verb, tone } = ACTIONS[action](status);
  return h(tone ? "button.caution" : "button", { "data-key": action, onclick }, `${verb}…`);
}
