// How a shadow's replays have gone, and what it did differently.

import { path, post } from "./api.js";
import { fill, h, repaint } from "./dom.js";
import { count } from "./format.js";
import { pill, submitting } from "./parts.js";
import { visible } from "./values.js";

/** Each is replayed when it is asked for. `skillhost replay NAME --shadow` shows more. */
const SHOWN = 20;

export function shadowPanel(skill) {
  const counts = h("div.row");
  const output = h("div.stack", { "aria-live": "polite" });
  const onsubmit = submitting(output, async () => {
    fill(output, differences(await post("replay", { what: skill, shadow: true, limit: SHOWN })));
  });
  const button = h("button", "Show differences");
  const element = h("form.stack", { onsubmit }, h("div.row", counts, button), output);
  let rollout;

  const update = ({ id, shadow }) => {
    element.hidden = !shadow;
    if (id !== rollout) fill(output);
    rollout = id;
    if (!shadow) return;
    button.hidden = shadow.different === 0;
    repaint(counts, shadow, ({ same, different, skipped }) => [
      h("strong", "Replays on the shadow"),
      pill(`${count(same)} same`, "good"),
      pill(`${count(different)} different`, different ? "warn" : "plain"),
      pill(`${count(skipped)} skipped`),
    ]);
  };
  return { element, update };
}

function differences({ differences, same, skipped }) {
  const summary =
    `Replayed once more, newest first and ${SHOWN} at most: ${differences.length} different, ` +
    `${same} the same this time, ${skipped} skipped.`;
  return [
    h("p.muted", summary),
    differences.map(({ call_id, diff }) =>
      h(
        "div.block",
        h("a", { href: path`#/calls/${call_id}` }, call_id),
        h("pre.diff", { tabindex: 0 }, diff.trimEnd().split("\n").map(diffLine)),
      ),
    ),
  ];
}

const diffLine = (line) => h({ "+": "div.good", "-": "div.bad" }[line[0]] ?? "div", visible(line));
