import { diffArrays } from "diff";
import { type Context, SkillError } from "skillhost";

interface Params {
  before: string;
  after: string;
  by: "word" | "line";
}

interface Change {
  /** Where it starts in `after`, counting from 1. */
  line: number;
  removed: string;
  added: string;
}

/** The work grows with the square of this, and a longer list would help nobody. */
const MAX_EDITS = 1000;

const TOKENS = {
  line: /[^\n]*\n|[^\n]+/g,
  // Chinese and Japanese put no spaces between words, so they are compared by character.
  word: /(?:(?![\p{sc=Han}\p{sc=Hira}\p{sc=Kana}])[\p{L}\p{M}\p{N}])+|./gsu,
};

export function run(_context: Context, params: Params): { identical: boolean; changes: Change[] } {
  const split = (text: string) => text.replaceAll("\r\n", "\n").match(TOKENS[params.by]) ?? [];
  const parts = diffArrays(split(params.before), split(params.after), { maxEditLength: MAX_EDITS });
  if (!parts) throw new SkillError(`The texts differ in more than ${MAX_EDITS} places.`);

  const changes: Change[] = [];
  let open: Change | undefined;
  let line = 1;
  for (const { value, added, removed } of parts) {
    const text = value.join("");
    if (added || removed) {
      if (!open) {
        open = { line, removed: "", added: "" };
        changes.push(open);
      }
      open[added ? "added" : "removed"] += text;
    } else {
      open = undefined;
    }
    if (!removed) line += text.split("\n").length - 1;
  }
  return { identical: changes.length === 0, changes };
}
