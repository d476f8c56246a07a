// Showing what a caller or a guest wrote: all of it that the eye would miss, and no sensitive part
// until it is asked for.

import { fill, h } from "./dom.js";

/** What takes no room or passes for a space, and a letter that passes for its Latin neighbour. */
const DECEPTIVE = new RegExp(
  [
    /(?:(?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+/u,
    /(?<=\p{sc=Latin})[\p{sc=Cyrillic}\p{sc=Greek}]/u,
    /[\p{sc=Cyrillic}\p{sc=Greek}](?=\p{sc=Latin})/u,
  ]
    .map((it) => it.source)
    .join("|"),
  "gu",
);

/** Children for `h`: the text, with each deceptive character spelled out and marked. */
export function visible(text) {
  const children = [];
  let end = 0;
  for (const { 0: run, index } of text.matchAll(DECEPTIVE)) {
    const title = "Invisible, or easily taken for another character";
    children.push(text.slice(end, index), h("mark", { title }, Array.from(run, spell).join("")));
    end = index + run.length;
  }
  return [...children, text.slice(end)];
}

function spell(character) {
  const hex = character.codePointAt(0).toString(16).padStart(4, "0");
  return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex}`;
}

/** A JSON value. With `masked`, that stands in for it until it is revealed. */
export function jsonView(value, masked = value) {
  const draw = (it) => h("pre", { tabindex: 0 }, visible(JSON.stringify(it ?? null, null, 2)));
  return revealable(value, masked, draw);
}

/** What `draw` makes of `masked`. If `value` differs, a button swaps the two. */
export function revealable(value, masked, draw) {
  if (value === masked || JSON.stringify(value) === JSON.stringify(masked)) return draw(value);
  const view = h("div.stack", draw(masked));
  const button = revealButton((isRevealed) => fill(view, draw(isRevealed ? value : masked)));
  return h("div.block", view, h("div.row.end", button));
}

export function revealButton(show) {
  let isRevealed = false;
  const onclick = () => {
    isRevealed = !isRevealed;
    fill(button, isRevealed ? "Hide" : "Reveal");
    show(isRevealed);
  };
  const button = h("button.quiet", { type: "button", onclick }, "Reveal");
  return button;
}
