/** Gives evaluated code its file's name in a stack. QuickJS calls all of it `<input>`. */

const FILE = "<input>";

/** Each file gets a range of lines to itself. */
const places: { file: string; before: number }[] = [];
/** The first lines are left to the SDK's own evaluated code. */
let lines = 1000;

export function evaluate(file: string, code: string): unknown {
  const before = lines;
  places.push({ file, before });
  lines += code.split("\n").length;
  // biome-ignore lint/security/noGlobalEval: running the script is the point
  return globalThis.eval("\n".repeat(before) + code);
}

Error.prepareStackTrace = (error, frames): string => {
  const shown = frames.flatMap((frame) => {
    const line = frame.getLineNumber() ?? 0;
    const place = places.findLast(({ before }) => before < line);
    if (frame.getFileName() !== FILE || !place) return [];
    const name = frame.getFunctionName() || "<anonymous>";
    return [`    at ${name} (${place.file}:${line - place.before})`];
  });
  return [`${error.name}: ${error.message}`, ...shown].join("\n");
};
