import { path, post } from "./api.js";
import { fill, h } from "./dom.js";
import { actorChoice, field, heading, pill, submitting, table } from "./parts.js";
import { jsonView } from "./values.js";

const TONES = { select: "good", ask: "warn", abstain: "plain" };

export function routerPage({ holder }) {
  const output = h("div.stack", { "aria-live": "polite" });
  const onsubmit = submitting(output, async ({ text, actor }) => {
    fill(output, decision(await post("route", { text: text.value, actor: actor.value })));
  });
  const placeholder = "What a user might say, or /name arguments";
  const prompt = h("input", { type: "search", name: "text", required: true, placeholder });
  const form = h(
    "form.card.row.controls",
    { onsubmit },
    h("div.grow", field("Prompt", prompt)),
    field("Actor", actorChoice(holder.actors, "model")),
    h("button.primary", "Route"),
  );
  return [heading("Router", "See which skill a prompt would pick. Nothing is run."), form, output];
}

const link = (skill) => h("a.name", { href: path`#/skills/${skill}` }, skill);

function decision(route) {
  const tone = TONES[route.decision];
  const verdict = h("div.row", pill(route.decision, tone), route.skill && link(route.skill));
  const candidates = route.candidates.map((it) => [
    link(it.skill),
    why(it),
    fit(it, route),
    it.score.toFixed(2),
  ]);
  const card = (titles, rows) => rows.length > 0 && h("section.card.flush", table(titles, rows));
  return [
    h(
      "section.card.stack",
      verdict,
      h("p.prose", route.reason),
      route.arguments && jsonView(route.arguments),
    ),
    card(
      ["Candidate", "Why", `Fit, with the threshold at ${route.threshold}`, "Score#"],
      candidates,
    ),
    route.blocked.length > 0 && blockedCard(route),
  ];
}

/** They are the same for every prompt, and may be thousands, so they are drawn when asked for. */
function blockedCard({ blocked, actor }) {
  const list = h("div");
  const rows = () => blocked.map(({ skill, reason }) => [link(skill), reason]);
  const ontoggle = () => fill(list, table(["Blocked", "Why"], rows()));
  const summary = h("summary", `Never considered for ${actor}: ${blocked.length} blocked`);
  return h("details.card", { ontoggle }, summary, list);
}

const why = ({ matched, related, similarity, lowered_by }) =>
  h(
    "div.chips",
    matched.map((word) => pill(word, "accent")),
    related.map((word) => pill(`≈ ${word}`)),
    similarity !== null && pill(`similarity ${similarity}`),
    lowered_by && h("small.muted", `Lowered by “${lowered_by}”`),
  );

const fit = ({ skill, score }, route) =>
  h(
    skill === route.skill ? "div.track.fit.chosen" : "div.track.fit",
    h("span.bar", { style: { width: `${score * 100}%` } }),
    h("span.threshold", { style: { left: `${route.threshold * 100}%` } }),
  );
