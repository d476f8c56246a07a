import { get, path } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { empty, heading, pill, table } from "./parts.js";

/** More rows at a time would be slow to draw. */
const PAGE = 200;

export async function skillsPage({ query }) {
  const skills = await get("catalog");
  const list = h("section.card.flush");
  const draw = (rows = PAGE) => {
    const found = matching(skills, search.value);
    const rest = found.length - rows;
    const more = h("button.quiet", { onclick: () => draw(rows + PAGE) }, "Show more");
    fill(
      list,
      listing(found.slice(0, rows), skills.length),
      rest > 0 && h("p.more.muted", `${count(rest)} more. `, more),
    );
  };
  const oninput = () => {
    history.replaceState(null, "", search.value ? path`#/skills?q=${search.value}` : "#/skills");
    draw();
  };
  const search = h("input.wide", {
    type: "search",
    placeholder: "Filter by name, tag or permission   /",
    "aria-label": "Filter skills",
    value: query.get("q"),
    oninput,
  });
  draw();
  return [heading("Skills", "What each may touch, and who may ask for it.", search), list];
}

/** Those with each word of `text`. The closer a name comes to it, the earlier it stands. */
function matching(skills, text) {
  const fold = (it) =>
    it
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[\s_-]+/g, " ")
      .trim();
  const wanted = fold(text);
  const hasWords = (it) => wanted.split(" ").every((word) => it.includes(word));
  const ranks = [[], [], [], []];
  for (const skill of skills) {
    const { set, description, tags, permission_lines, remote } = skill;
    const name = fold(skill.name);
    const about = fold([name, set, description, tags, permission_lines, remote].join(" "));
    const tests = [name === wanted, name.startsWith(wanted), hasWords(name), hasWords(about)];
    ranks[tests.indexOf(true)]?.push(skill);
  }
  return ranks.flat();
}

function listing(found, total) {
  if (total === 0)
    return empty("No skills yet", "Make one with: skillhost new hello --lang python");
  if (found.length === 0) return empty("No skill matches", "Try fewer words.");
  return table(["Skill", "Permissions", "Who may call"], found.map(row));
}

function row(skill) {
  const name = h("a.name", { href: path`#/skills/${skill.name}` }, skill.name);
  const kinds = new Set(skill.permission_lines.map((line) => line.split(":")[0]));
  const permissions = [...kinds].map((kind) => pill(kind, "accent"));
  return [
    [
      h("div.row", name, badges(skill)),
      h("p.muted.clamp", skill.description),
      skill.denial && h("small.clamp.denial", skill.denial.split(/(?<=\.)\s/)[0]),
    ],
    h("div.chips", { title: skill.permission_lines.join("\n") }, kinds.size ? permissions : none()),
    h("div.chips", skill.denial || skill.disabled ? pill("nobody", "bad") : audience(skill.actors)),
  ];
}

export const none = () => h("span.muted", "none");

export const badges = (skill) => [
  h("span.muted.version", skill.version),
  skill.set && h("a", { href: path`#/skills/${skill.set}` }, pill(`in ${skill.set}`)),
  skill.remote && pill("not sandboxed", "warn"),
  skill.kind !== "handler" && pill(skill.kind),
  skill.invocation.approval === "required" && pill("needs approval", "warn"),
  skill.denial && pill("cannot run", "bad"),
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
