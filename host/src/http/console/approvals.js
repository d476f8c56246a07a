// The calls that wait for consent. No card moves: a new request goes to the end, and one that is
// over keeps its place until it is cleared.

import { get, path, post } from "./api.js";
import { confirmThen } from "./dialog.js";
import { fill, h, repaint } from "./dom.js";
import { clock, count } from "./format.js";
import { empty, facts, field, heading, pill, poll, refresher, time } from "./parts.js";
import { jsonView, visible } from "./values.js";

/** The most that the server lists at once, newest first. */
export const PAGE = 1000;

export function approvalsPage({ signal }) {
  const list = h("div.stack");
  const end = h("div");
  const cards = new Map();

  const show = (approvals) => {
    const pending = new Set(approvals.map(({ id }) => id));
    const isFull = approvals.length === PAGE;
    for (const [id, { close }] of cards) {
      if (!pending.has(id) && !(isFull && id < approvals.at(-1).id)) close();
    }
    const firsts = new Map();
    for (const approval of approvals.toReversed()) {
      const { id, skill, version, user, origin } = approval;
      const looks = JSON.stringify([skill, version, origin?.digest, user, approval.arguments]);
      if (!cards.has(id)) {
        cards.set(id, card(approval, firsts.get(looks), refresh));
        list.append(cards.get(id).element);
      }
      if (!firsts.has(looks)) firsts.set(looks, id);
      cards.get(id).update(approval);
    }
    repaint(end, approvals.length, listEnd);
  };
  const refresh = refresher(() => get("approvals"), show);
  const clear = () => {
    for (const [id, { element, isOpen }] of cards) {
      if (isOpen()) continue;
      element.remove();
      cards.delete(id);
    }
  };
  document.addEventListener("visibilitychange", () => document.hidden && clear(), { signal });
  poll(signal, refresh);
  const subtitle = "An approval lets the same call, with exactly these arguments, run once.";
  const button = h("button", { onclick: clear }, "Clear closed requests");
  return [heading("Approvals", subtitle, button), h("div.stack", list, end)];
}

function listEnd(pending) {
  const none = empty("Nothing is waiting", "Calls that need consent appear here.");
  if (pending === 0) return h("section.card", none);
  return (
    pending === PAGE && h("p.muted", `Older requests follow once fewer than ${count(PAGE)} wait.`)
  );
}

/** `twin` is the id of an earlier request that looks the same. */
function card(approval, twin, refresh) {
  const { id, skill } = approval;
  // The second is the dialog's, which has to stay true while it is open.
  const outlooks = [h("p"), h("p")];
  const say = (text, isWarning = false) => {
    for (const line of outlooks) fill(line, text).className = isWarning ? "caution" : "muted";
  };
  let isOpen = true;
  const settle = (verdict, text) => {
    isOpen = false;
    element.classList.add("closed");
    if (buttons.contains(document.activeElement)) element.focus({ preventScroll: true });
    fill(buttons, verdict);
    say(text);
  };

  const approve = () => {
    const body = [details(approval, twin), outlooks[1]];
    const act = async (_, { signal }) => {
      const given = await post(path`approvals/${id}`, {}, signal);
      const next = given.obstacle ? cannotRun(given) : "Its caller may ask again.";
      settle(pill("approved", "good"), next);
      return [`Approved ${skill}. ${next}`];
    };
    confirmThen({ title: `Approve ${skill}?`, body, verb: "Approve" }, act, refresh);
  };
  const deny = () => {
    const reason = h("input", { name: "reason", placeholder: "optional, told to the caller" });
    const body = [details(approval, twin), field("Reason", reason)];
    const act = async (_, { signal }) => {
      await post(path`approvals/${id}/deny`, { reason: reason.value }, signal);
      settle(pill("denied", "bad"), "Its caller is told at the next try.");
      return [`Denied ${skill}.`];
    };
    const question = { title: `Deny ${skill}?`, body, verb: "Deny", tone: "danger" };
    confirmThen(question, act, refresh);
  };
  const buttons = h(
    "div.row",
    h("button.caution", { onclick: deny }, "Deny…"),
    h("button.primary", { onclick: approve }, "Approve…"),
  );
  const title = h("h2", h("a.name", { href: path`#/skills/${skill}` }, skill));
  const element = h(
    "article.card.stack",
    { "aria-label": `Request ${id}`, tabindex: -1 },
    h("div.row.apart.decision", title, buttons),
    details(approval, twin),
    outlooks[0],
  );
  const gone = "It was answered, has expired, or its version was rolled back.";
  return {
    element,
    isOpen: () => isOpen,
    update: (now) => isOpen && say(outlook(now), now.obstacle),
    close: () => isOpen && settle(pill("not waiting"), gone),
  };
}

const cannotRun = ({ obstacle }) => `As things stand, it cannot run: ${obstacle}`;

const outlook = (approval) =>
  approval.obstacle
    ? cannotRun(approval)
    : `If approved, it runs when its caller asks again before ${clock(approval.expires_at)}.`;

function details({ id, version, user, requested_at, origin, arguments: values }, twin) {
  const asked = [
    time(requested_at),
    origin?.token && `, with the token ${origin.token}`,
    origin && [", in ", h("a", { href: path`#/calls/${origin.call_id}` }, "this call")],
  ];
  const likeness = ["A masked value differs from that of ", h("code", twin), "."];
  return [
    facts([
      // In quotes, so that a space at either end shows.
      ["User", user === null ? "none" : h("code.prose", visible(JSON.stringify(user)))],
      ["Version", version],
      ["Request", h("code", id)],
      ["Asked", asked],
      ["Take care", twin && h("span.caution", likeness)],
    ]),
    jsonView(values),
  ];
}
