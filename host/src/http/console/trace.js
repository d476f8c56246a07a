// A trace as a timeline: each call under its caller, and below them the record of the chosen one.

import { get, path } from "./api.js";
import { fill, h } from "./dom.js";
import { duration } from "./format.js";
import { facts, heading, json, outcome, time } from "./parts.js";

const STAGES = ["eligible", "selected", "bound", "activated", "executing", "completed"];

export async function tracePage(_, id) {
  const calls = await get(path`traces/${id}`);
  const origin = Math.min(...calls.map(start));
  const length = Math.max(...calls.map((call) => start(call) + call.duration_ms - origin));
  const share = (milliseconds) => `${(100 * milliseconds) / (length || 1)}%`;

  const chosen = h("section.card.stack");
  const choose = (call) => {
    for (const [index, row] of rows.entries()) row.ariaPressed = ordered[index][0] === call;
    fill(chosen, h("h2", call.skill), record(call));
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
    return h(
      "button",
      { onclick: () => choose(call) },
      name,
      h("span", outcome(call)),
      h("span.track", h(call.ok ? "span.bar" : "span.bar.failed", { style }, wait)),
      h("span.number", duration(call.duration_ms)),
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
  const lines = (texts) => texts?.length > 0 && texts.map((text) => h("div", text));
  const logs = (call.logs ?? []).map(({ level, message }) =>
    h("div", h("span.muted", level.padEnd(7)), message),
  );
  const block = (title, ...content) => h("div.block", h("h3", title), content);
  const about = facts([
    ["Call", h("code", call.call_id)],
    ["Version", [call.version, call.arm && `(${call.arm})`].filter(Boolean).join(" ")],
    ["Actor", call.actor],
    ["User", call.user],
    ["Conversation", call.conversation],
    ["Token", call.token],
    ["Policy", call.rule],
    ["Reason", call.reason],
    ["Repairs", lines(call.repairs)],
    ["Permissions", lines(call.permissions)],
    ["Lock wait", call.lock_wait_ms > 0 && duration(call.lock_wait_ms)],
    [
      "Repeat of",
      call.repeat_of && h("a", { href: path`#/calls/${call.repeat_of}` }, call.repeat_of),
    ],
  ]);
  const ending = call.ok
    ? block(call.verified ? "Result, verified" : "Result", json(call.result))
    : block(
        "Error",
        h("p.prose", call.error.message),
        call.error.detail && h("pre", { tabindex: 0 }, call.error.detail),
      );
  return h(
    "div.record.columns",
    h("div.stack", h("ol.stages", { "aria-label": "Stages" }, stages), about),
    h(
      "div.stack",
      block("Arguments", json(call.arguments)),
      ending,
      logs.length > 0 && block("Log", h("pre", { tabindex: 0 }, logs)),
    ),
  );
}
