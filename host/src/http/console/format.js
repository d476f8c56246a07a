export const count = (number) => number.toLocaleString("en");

export const rounded = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 });

export const percent = (fraction) => `${rounded(fraction * 100)}%`;

export function duration(milliseconds) {
  if (typeof milliseconds !== "number") return "–";
  return milliseconds < 1000 ? `${rounded(milliseconds)} ms` : `${rounded(milliseconds / 1000)} s`;
}

/** The time of day, after the date unless that is today. */
export function clock(time) {
  const date = new Date(time);
  const day = date.toLocaleDateString(undefined, { month: "short", day: "numeric" });
  const today = date.toDateString() === new Date().toDateString();
  return `${today ? "" : `${day} `}${date.toLocaleTimeString(undefined, { hourCycle: "h23" })}`;
}
