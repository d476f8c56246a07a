import { get, path } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { empty, heading, pill, table } from "./parts.js";

/** More rows than this would be slow to draw, and nobody reads them. */
const MAX_ROWS = 200;

export async function skillsPage() {
  const skills = await get("catalog");
  const list = h("section.card.flush");
  const draw = (text) => {
    const words = text.toLowerCase().split(/\s+/);
    const found = skills.filter((skill) => {
      const about = [skill.name, skill.description, skill.tags, skill.permission_lines].join(" ");
      return words.every((word) => about.toLowerCase().includes(word));
    });
    fill(list, listing(found, skills.length));
  };
  draw("");
  const search = h("input.wide", {
    type: "search",
    placeholder: "Filter by name, tag or permission   /",
    "aria-label": "Filter skills",
    oninput: () => draw(search.value),
  });
  return [heading("Skills", "What each may touch, and who may ask for it.", search), list];
}

function listing(found, total) {
  if (total === 0)
    return empty("No skills yet", "Make one with: skillhost new hello --lang python");
  if (found.length === 0) return empty("No skill matches", "Try fewer words.");
  const rest = found.length - MAX_ROWS;
  return [
    table(["Skill", "Permissions", "Who may call"], found.slice(0, MAX_ROWS).map(row)),
    rest > 0 && h("p.more.muted", `${count(rest)} more. Filter to see them.`),
  ];
}

function row(skill) {
  const name = h("a.name", { href: path`#/skills/${skill.name}` }, skill.name);
  const kinds = new Set(skill.permission_lines.map((line) => line.split(":")[0]));
  const permissions = [...kinds].map((kind) => pill(kind, "accent"));
  return [
    [h("div.row", name, badges(skill)), h("p.muted.clamp", skill.description)],
    h("div.chips", { title: skill.permission_lines.join("\n") }, kinds.size ? permissions : none()),
    h("div.chips", audience(skill.actors)),
  ];
}

export const none = () => h("span.muted", "none");

export const badges = (skill) => [
  h("span.muted.version", skill.version),
  skill.set && pill(`in ${skill.set}`),
  skill.remote && pill("not sandboxed", "warn"),
  skill.kind !== "handler" && pill(skill.kind),
  skill.invocation.approval === "required" && pill("needs approval", "warn"),
  skill.disabled && pill("disabled", "bad"),
];

function audience(access) {
  const allowed = access.filter((decision) => decision.allowed);
  const denied = access.filter((decision) => !decision.allowed);
  if (denied.length === 0) return h("span.muted", "anyone");
  if (allowed.length === 0) return pill("nobody", "bad");
  if (allowed.length < denied.length) return allowed.map(({ actor }) => pill(actor, "good"));
  return [h("span.muted", "all but"), denied.map(({ actor }) => pill(actor, "bad"))];
}
