// A trace as a timeline: each call under its caller, and below them the record of the chosen one.

import { get, path } from "./api.js";
import { fill, h, repaint } from "./dom.js";
import { duration } from "./format.js";
import { facts, heading, outcome, pill, poll, table, time } from "./parts.js";
import { resultView } from "./results.js";
import { jsonView, visible } from "./values.js";

const STAGES = ["eligible", "selected", "bound", "activated", "executing", "completed"];
const EFFECTS = { happened: "It had one.", unknown: "It may have had one." };
const REQUEST_TITLES = ["Request", "Status", "Duration#"];

export async function tracePage({ signal }, id) {
  let calls = await get(path`traces/${id}`);
  let chosenId = id;
  const onchoose = (call) => {
    chosenId = call.call_id;
    history.replaceState(null, "", path`#/calls/${chosenId}`);
  };
  const page = h("div.stack");
  const draw = () => repaint(page, calls, () => trace(calls, chosenId, onchoose));
  draw();
  poll(signal, async () => {
    if (calls.some((call) => call.running)) calls = await get(path`traces/${id}`);
    draw();
  });
  return page;
}

function trace(calls, id, onchoose) {
  const origin = Math.min(...calls.map(start));
  const length = Math.max(...calls.map((call) => start(call) + call.duration_ms - origin));
  const share = (milliseconds) => `${(100 * milliseconds) / (length || 1)}%`;

  const chosen = h("section.card.stack");
  const choose = (call) => {
    for (const [index, row] of rows.entries()) row.ariaPressed = ordered[index][0] === call;
    fill(
      chosen,
      h("h2", h("a.name", { href: path`#/skills/${call.skill}` }, call.skill)),
      record(call),
    );
  };
  const ordered = inTreeOrder(calls);
  const rows = ordered.map(([call, depth]) => {
    const style = { marginLeft: share(start(call) - origin), width: share(call.duration_ms) };
    const waited = { width: `${(100 * call.lock_wait_ms) / call.duration_ms}%` };
    const wait =
      call.lock_wait_ms > 0 && h("span.wait", { style: waited, title: "Waiting for locks" });
    const name = h(
      "span.name.cut",
      { style: { marginLeft: `${depth * 1.1}rem` } },
      depth > 0 && "└ ",
      call.skill,
    );
    const onclick = () => {
      choose(call);
      onchoose(call);
    };
    return h(
      "button",
      { onclick, "data-key": call.call_id },
      name,
      h("span", outcome(call)),
      h("span.track", h(call.ok || call.running ? "span.bar" : "span.bar.failed", { style }, wait)),
      h("span.number", duration(call.running ? null : call.duration_ms)),
    );
  });
  choose(calls.find((call) => call.call_id === id) ?? ordered[0][0]);
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) => h("span", duration(length * part)));
  return [
    h("a.back", { href: "#/calls" }, "← Calls"),
    heading("Trace", [h("code", calls[0].trace_id), " · ", time(calls[0].started_at)]),
    h("section.card.flush.timeline", h("div.ruler", h("div.muted", ticks)), rows),
    chosen,
  ];
}

/** `Date` drops what is below a millisecond, and many calls are shorter than one. */
function start({ started_at }) {
  const [, finer = "0"] = started_at.match(/\.\d{3}(\d+)/) ?? [];
  return Date.parse(started_at) + Number(`0.${finer}`);
}

function inTreeOrder(calls) {
  const children = new Map(calls.map((call) => [call.call_id, []]));
  const roots = [];
  for (const call of calls.toSorted((a, b) => start(a) - start(b))) {
    (children.get(call.parent_call_id) ?? roots).push(call);
  }
  const walk = (call, depth) => [
    [call, depth],
    ...children.get(call.call_id).flatMap((child) => walk(child, depth + 1)),
  ];
  return roots.flatMap((root) => walk(root, 0));
}

function record(call) {
  const reached = STAGES.indexOf(call.stage);
  const stages = STAGES.map((stage, index) =>
    h(
      index <= reached ? "li.reached" : "li",
      { "aria-current": index === reached && "step" },
      stage,
    ),
  );
  const lines = (texts) => texts?.length > 0 && texts.map((text) => h("div", visible(text)));
  const logs = (call.logs ?? []).map(({ level, message }) =>
    h("div", h("span.muted", level.padEnd(7)), visible(message)),
  );
  const link = (id) => id && h("a", { href: path`#/calls/${id}` }, id);
  const about = facts([
    ["Call", h("code", call.call_id)],
    ["Version", [call.version, call.arm && `(${call.arm})`].filter(Boolean).join(" ")],
    ["Actor", call.actor],
    ["User", call.user && visible(call.user)],
    ["Conversation", call.conversation && visible(call.conversation)],
    ["Token", call.token],
    ["Policy", call.rule],
    ["Reason", call.reason && visible(call.reason)],
    ["Repairs", lines(call.repairs)],
    ["Permissions", lines(call.permissions)],
    ["Lock wait", call.lock_wait_ms > 0 && duration(call.lock_wait_ms)],
    ["Approved by", call.approval?.by],
    ["Effect", EFFECTS[call.effect]],
    ["Repeat of", link(call.repeat_of)],
    ["Resumes", link(call.resume_of)],
  ]);
  return h(
    "div.record.columns",
    h("div.stack", h("ol.stages", { "aria-label": "Stages" }, stages), about),
    h(
      "div.stack",
      block("Arguments", jsonView(call.arguments)),
      ending(call),
      call.requests.length > 0 &&
        block("HTTP requests", table(REQUEST_TITLES, call.requests.map(request))),
      logs.length > 0 && block("Log", h("pre", { tabindex: 0 }, logs)),
    ),
  );
}

const block = (title, ...content) => h("div.block", h("h3", title), content);

function ending(call) {
  if (call.running) return block("Result", h("p.muted", "None yet."));
  if (call.ok) return block(call.verified ? "Result, verified" : "Result", resultView(call));
  const { message, detail } = call.error;
  return block(
    "Error",
    h("p.prose", visible(message)),
    detail && h("pre", { tabindex: 0 }, visible(detail)),
  );
}

function request({ method, url, status, duration_ms }) {
  const answer = status ?? (duration_ms === null ? "cut off" : "no answer");
  const tone = status !== null && status < 400 ? "good" : "bad";
  return [h("code.url", visible(`${method} ${url}`)), pill(answer, tone), duration(duration_ms)];
}
