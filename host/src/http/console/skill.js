// One skill, and the form that tries it.

import { get, path, post } from "./api.js";
import { argumentsEditor } from "./arguments.js";
import { fill, h } from "./dom.js";
import { duration } from "./format.js";
import { actorChoice, facts, field, json, outcome, pill, submitting, table } from "./parts.js";
import { badges, none } from "./skills.js";
import { steerButton } from "./steer.js";

export async function skillPage({ holder }, name) {
  const skill = await get(path`skills/${name}`);
  const rollout = await get(path`rollouts/${skill.set ?? skill.name}`).catch(() => null);
  const reload = () => dispatchEvent(new Event("hashchange"));
  const lines = (texts) => (texts.length ? texts.map((text) => h("code.line", text)) : none());
  const decisions = skill.actors.map(({ actor, allowed, rule }) => [
    actor,
    allowed ? pill("allowed", "good") : pill("denied", "bad"),
    !allowed && h("code", rule),
  ]);
  const limits = Object.entries(skill.limits).filter(([, value]) => value !== null);
  const missing = skill.dependencies.filter(({ version }) => version === null);
  const denial = skill.denial && h("pre.problem", { tabindex: 0 }, skill.denial);
  const about = facts([
    ["Permissions", lines(skill.permission_lines)],
    ["Locks", skill.resources.length > 0 && lines(skill.resources.map(lock))],
    [
      "Limits",
      h(
        "div.chips",
        limits.map(([name, value]) => pill(`${name} ${value}`)),
      ),
    ],
    ["Handler", skill.remote],
    ["Missing", missing.map(({ name }) => name).join(", ")],
    [
      "Tags",
      skill.tags.length > 0 &&
        h(
          "div.chips",
          skill.tags.map((tag) => pill(tag)),
        ),
    ],
  ]);
  return [
    h("a.back", { href: "#/skills" }, "← Skills"),
    h(
      "div.heading",
      h(
        "div",
        h("div.row", h("h1", skill.name), badges(skill)),
        h("p.muted.prose", skill.description),
      ),
      h(
        "div.row",
        h("a.button", { href: path`#/calls?skill=${skill.name}` }, "Its calls"),
        rollout && steerButton(rollout.disabled ? "enable" : "disable", rollout, reload),
      ),
    ),
    h(
      "div.columns",
      tryForm(skill, holder),
      h(
        "div.stack",
        h("section.card.stack", h("h2", "What it may touch"), about, denial),
        h(
          "section.card.flush",
          h("h2", "Who may call"),
          table(["Actor", "Decision", "Rule"], decisions),
        ),
        h("details.card", h("summary", "Parameters as JSON Schema"), json(skill.parameters)),
      ),
    ),
  ];
}

const lock = (resource) =>
  typeof resource === "string" ? `write: ${resource}` : Object.entries(resource)[0].join(": ");

function tryForm(skill, holder) {
  const editor = argumentsEditor(skill.parameters);
  const output = h("div.stack", { "aria-live": "polite" });
  const onsubmit = submitting(output, async ({ actor, user }) => {
    const body = { arguments: editor.read(), actor: actor.value, user: user.value || null };
    fill(output, answer(await post(path`skills/${skill.name}/call`, body)));
  });
  return h(
    "form.card.stack",
    { onsubmit },
    h("div.row.apart", h("h2", "Try it"), editor.toggle),
    editor.element,
    h(
      "div.row.caller",
      field("Actor", actorChoice(holder.actors, "human")),
      field("User", h("input", { name: "user", placeholder: "optional" })),
    ),
    h("div.row", h("button.primary", "Call"), h("small.muted", "A real call, with real effects.")),
    output,
  );
}

const answer = (call) => [
  h(
    "div.row.verdict",
    outcome(call),
    h("span.muted", [call.version, duration(call.duration_ms)].filter(Boolean).join(" · ")),
    h("a", { href: path`#/calls/${call.call_id}` }, "Trace"),
    call.error?.approval_id && h("a", { href: "#/approvals" }, "Review the approval"),
  ),
  call.ok ? json(call.result) : h("p.prose", call.error.message),
];
