import { get, path, post } from "./api.js";
import { h, repaint } from "./dom.js";
import { confirmThen, empty, field, heading, json, poll, time, toast } from "./parts.js";

export function approvalsPage({ signal }) {
  const list = h("div.stack");
  const none = () =>
    h("section.card", empty("Nothing is waiting", "Calls that need consent appear here."));
  const refresh = async () =>
    repaint(list, await get("approvals"), (approvals) =>
      approvals.length ? approvals.map((approval) => card(approval, refresh)) : none(),
    );
  poll(signal, refresh);
  const subtitle = "An approval lets the same call, with exactly these arguments, run once.";
  return [heading("Approvals", subtitle), list];
}

function card({ id, skill, version, user, requested_at, arguments: values }, refresh) {
  const whom = user ? `for ${user}` : "with no user";
  const question = {
    title: `Approve ${skill} ${whom}?`,
    body: [json(values), h("p.muted", "It runs when its caller asks again.")],
    verb: "Approve",
  };
  const onclick = () =>
    confirmThen(question, async () => {
      await post(path`approvals/${id}`);
      toast(`Approved ${skill} ${whom}.`);
      await refresh();
    });
  const deny = () => {
    const input = h("input", { name: "reason", placeholder: "optional, told to the caller" });
    const body = [json(values), field("Reason", input)];
    const refusal = { title: `Deny ${skill} ${whom}?`, body, verb: "Deny", tone: "danger" };
    confirmThen(refusal, async (controls) => {
      await post(path`approvals/${id}/deny`, { reason: controls.reason.value });
      toast(`Denied ${skill} ${whom}.`);
      await refresh();
    });
  };
  const title = h(
    "div.row",
    h("h2", h("a.name", { href: path`#/skills/${skill}` }, skill)),
    h("span.muted.version", version),
    h("span.muted", whom, ", asked at ", time(requested_at)),
  );
  const buttons = h(
    "div.row",
    h("button.caution", { "data-key": `deny-${id}`, onclick: deny }, "Deny…"),
    h("button.primary", { "data-key": id, onclick }, "Approve…"),
  );
  return h("article.card.stack", h("div.row.apart", title, buttons), json(values));
}
