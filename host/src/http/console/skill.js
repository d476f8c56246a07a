// One skill, tool or toolset, as the version in its address has it.

import { get, path } from "./api.js";
import { h } from "./dom.js";
import { facts, pill, table } from "./parts.js";
import { Shape } from "./schema.js";
import { badges, none } from "./skills.js";
import { steerButton } from "./steer.js";
import { tryForm } from "./try.js";
import { jsonView } from "./values.js";

export async function skillPage({ holder }, name) {
  const skill = await get(path`skills/${name}`);
  const rollout = await get(path`rollouts/${skill.set ?? skill.name}`).catch(() => null);
  const reload = () => dispatchEvent(new Event("hashchange"));
  const pin = name.includes("@") ? `@${skill.version}` : "";
  const calls = new URLSearchParams({ skill: skill.name, ...(pin && { version: skill.version }) });
  const obstacle = skill.denial
    ? "It cannot run on this host."
    : skill.disabled
      ? "It is disabled."
      : null;
  const lines = (texts) => (texts.length ? texts.map((text) => h("code.line", text)) : none());
  const decisions = skill.actors.map(({ actor, allowed, rule }) => [
    actor,
    allowed ? pill("allowed", obstacle ? "plain" : "good") : pill("denied", "bad"),
    !allowed && h("code", rule),
  ]);
  const isSet = skill.tools.length > 0;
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
    ["Toolset", skill.set && link(`${skill.set}${pin}`)],
    [
      "Idle versions",
      skill.idle.length > 0 &&
        h(
          "div.row",
          skill.idle.map((it) => link(`${skill.name}@${it}`, it)),
        ),
    ],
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
        h("a.button", { href: `#/calls?${calls}` }, "Its calls"),
        rollout && steerButton(rollout.disabled ? "enable" : "disable", rollout, reload),
      ),
    ),
    h(
      "div.columns",
      isSet ? toolList(skill.tools, pin) : tryForm(skill, `${skill.name}${pin}`, holder, obstacle),
      h(
        "div.stack",
        h("section.card.stack", h("h2", "What it may touch"), about, denial),
        h(
          "section.card.flush",
          h("h2", "Who may call"),
          table(["Actor", "Decision", "Rule"], decisions),
        ),
        !isSet && schemaCard(skill.parameters),
      ),
    ),
  ];
}

const lock = (resource) =>
  typeof resource === "string" ? `write: ${resource}` : Object.entries(resource)[0].join(": ");

const link = (name, text = name) => h("a", { href: path`#/skills/${name}` }, text);

function toolList(tools, pin) {
  const rows = tools.map(({ name, description }) => [link(`${name}${pin}`, name), description]);
  return h("section.card.flush", h("h2", "Tools"), table(["Tool", "What it does"], rows));
}

const schemaCard = (schema) =>
  h(
    "details.card",
    h("summary", "Parameters as JSON Schema"),
    jsonView(schema, new Shape(schema).maskedSchema("[masked]")),
  );
