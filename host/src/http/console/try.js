// The form that makes a real call, once for each time that a person means it.

import { get, path, post } from "./api.js";
import { argumentsEditor } from "./arguments.js";
import { fill, h } from "./dom.js";
import { duration } from "./format.js";
import { actorChoice, field, outcome, submitting } from "./parts.js";
import { resultView } from "./results.js";
import { revealable, visible } from "./values.js";

/** The same call again this soon is the second half of a double press. */
const DOUBLE_PRESS_MS = 500;
/** With one of these in its trace, a call may be paused, and only its own key resumes it. */
const PASSING = ["approval_required", "busy", "permission_denied", "rate_limited", "unavailable"];

/** `target` is `NAME` or `NAME@VERSION`. With an `obstacle`, no call could run. */
export function tryForm(skill, target, holder, obstacle) {
  const editor = argumentsEditor(skill.parameters);
  const output = h("div.stack", { "aria-live": "polite" });
  // A key needs the store, and a skill that touches nothing runs without one.
  const hasEffects = skill.permission_lines.length > 0 || Boolean(skill.remote);
  let last = {};

  const onsubmit = submitting(output, async ({ actor, user }) => {
    const body = { arguments: editor.read(), actor: actor.value, user: user.value || null };
    const request = JSON.stringify([target, body.actor, body.user, editor.identity()]);
    const at = performance.now();
    if (request === last.request && at - last.at < DOUBLE_PRESS_MS) return;
    const key = keyFor(request);
    fill(output, h("p.verdict.muted", "Calling…"));
    let call;
    try {
      const keyed = { ...body, idempotency_key: hasEffects ? key.value : null };
      call = await post(path`skills/${target}/call`, keyed);
    } catch (error) {
      if (error.isRefusal) throw error;
      return fill(output, lost(error, skill, hasEffects));
    }
    // The reply has the sensitive values, and the journal's record says where they are.
    const trace = await get(path`traces/${call.call_id}`).catch(() => null);
    const record = trace?.find((it) => it.call_id === call.call_id);
    const isPassing = (trace ?? []).some((it) => PASSING.includes(it.error?.kind));
    if (call.ok || record?.repeat_of || (record && !isPassing)) {
      key.drop();
      last = { request, at };
    }
    // The host compares arguments as they were sent, so "5" from a field is not 5 from JSON.
    const isRespelt = call.error?.kind === "conflict" && call.stage === "eligible";
    fill(output, isRespelt ? respelt(skill) : answer(call, record));
  });
  const onclick = (event) => event.detail > 1 && event.preventDefault();
  const onkeydown = (event) => {
    const isHeld = event.repeat && event.key === "Enter";
    if (isHeld && !event.target.matches("textarea")) event.preventDefault();
  };
  return h(
    "form.card.stack",
    { onsubmit, onkeydown },
    h("div.row.apart", h("h2", "Try it"), h("div.row", editor.tools)),
    editor.element,
    h(
      "div.row.caller",
      field("Actor", actorChoice(holder.actors, "human")),
      field("User", h("input", { name: "user", placeholder: "optional" })),
    ),
    h(
      "div.row",
      h("button.primary", { onclick, disabled: Boolean(obstacle) }, "Call"),
      h("small.muted", obstacle ?? `A real call to ${target}, with real effects.`),
    ),
    output,
  );
}

/** A request keeps its idempotency key until it has a final answer, also across pages. */
function keyFor(request) {
  // Only a hash is stored, since the arguments may be sensitive.
  let hash = 0;
  for (const character of request) hash = Math.imul(hash ^ character.codePointAt(0), 16777619);
  const slot = `skillhost-call-${hash}`;
  const fresh = `console-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;
  const value = sessionStorage.getItem(slot) ?? fresh;
  sessionStorage.setItem(slot, value);
  return { value, drop: () => sessionStorage.removeItem(slot) };
}

const lost = (error, skill, hasKey) =>
  uncertain(skill, [
    `${error.message}\nThe call may have run. `,
    hasKey && "Pressing Call again with the same arguments will not run it twice. ",
  ]);

const respelt = (skill) =>
  uncertain(skill, [
    "An earlier press sent these arguments in another form, and may have run. ",
    "This one ran nothing, and the next makes a new call. ",
  ]);

const uncertain = (skill, sentences) =>
  h(
    "p.problem",
    { role: "alert" },
    sentences,
    h("a", { href: path`#/calls?skill=${skill.name}` }, "Look for it in the journal"),
  );

function answer(call, record) {
  const ending = ({ content, result, error }) => ({ content, result, message: error?.message });
  const unknown = { message: "Hidden, since the journal has not said what is sensitive in it." };
  const masked = record && !record.running ? ending(record) : unknown;
  const draw = (it) =>
    it.message === undefined ? resultView(it) : h("p.prose", visible(it.message));
  return [
    h(
      "div.row.verdict",
      outcome(call),
      h("span.muted", [call.version, duration(call.duration_ms)].filter(Boolean).join(" · ")),
      h("a", { href: path`#/calls/${call.call_id}` }, "Trace"),
      call.error?.approval_id && h("a", { href: "#/approvals" }, "Review the approval"),
    ),
    record?.repeat_of &&
      h("p.muted", "This is the answer to the earlier press. Nothing has run a second time."),
    revealable(ending(call), masked, draw),
  ];
}
