import { path, post } from "./api.js";
import { fill, h } from "./dom.js";
import { actorChoice, field, heading, pill, submitting, table } from "./parts.js";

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

function decision(route) {
  const link = (skill) => h("a.name", { href: path`#/skills/${skill}` }, skill);
  const candidates = route.candidates.map(({ skill, score }) => {
    const bar = h("span.bar", { style: { width: `${Math.max(0, score) * 100}%` } });
    return [
      link(skill),
      h(skill === route.skill ? "div.track.wide.chosen" : "div.track.wide", bar),
      score.toFixed(2),
    ];
  });
  const blocked = (route.blocked ?? []).map(({ skill, reason }) => [link(skill), reason]);
  const verdict = h(
    "div.row",
    pill(route.decision, TONES[route.decision]),
    route.skill && link(route.skill),
  );
  return [
    h("section.card.stack", verdict, h("p.prose", route.reason)),
    candidates.length > 0 &&
      h("section.card.flush", table(["Candidate", "Fit", "Score#"], candidates)),
    blocked.length > 0 && h("section.card.flush", table(["Blocked", "Why"], blocked)),
  ];
}
