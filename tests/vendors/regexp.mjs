// What JavaScript makes of patterns. Reads {texts, patterns} and prints, for each pattern, whether
// it needs the lack of the `u` flag and which texts it matches, or null if it is none.

import { readFileSync } from "node:fs";

const { texts, patterns } = JSON.parse(readFileSync(0, "utf8"));

function verdict(pattern) {
  for (const flags of ["u", ""]) {
    try {
      const regexp = new RegExp(pattern, flags);
      return { legacy: flags === "", matches: texts.map((text) => regexp.test(text)) };
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
  }
  return null;
}

console.log(JSON.stringify(patterns.map(verdict)));
