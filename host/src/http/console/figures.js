// How a canary's two arms have done, as charts and as tables. Both show what the verdict counts.

import { linearScale, lineChart, logScale } from "./chart.js";
import { h } from "./dom.js";
import { count, duration, percent, rounded } from "./format.js";
import { table } from "./parts.js";

const ARMS = ["stable", "canary"];

/** A line starts at this many calls, or a tenth of all, lest one early mishap set the scale. */
const SETTLED_CALLS = 20;

const failureRate = ({ calls, failures }) => (calls ? failures / calls : null);
const twoPlaces = (score) => score.toFixed(2);
const orDash = (value, format) => (value === null ? "–" : format(value));
const anyArm = (arms, key) => ARMS.some((arm) => arms[arm][key] > 0);

/** Each point covers all calls up to its time, so a line ends at the figure in the table. */
export function charts({ arms, evidence, threshold, started_at }, readings) {
  const from = Date.parse(started_at);
  const to = Date.parse(readings.at(-1)?.at ?? started_at);
  const line = (name, measure) => ({
    name,
    points: readings
      .map((reading) => [Date.parse(reading.at), measure(reading)])
      .filter(([, value]) => value !== null),
  });
  const settled = (arm, reading) =>
    reading[arm].calls >= Math.min(SETTLED_CALLS, readings.at(-1)[arm].calls / 10);
  const byArm = (title, note, measure, format, least) => {
    const series = ARMS.map((arm) =>
      line(arm, (reading) => (settled(arm, reading) ? measure(reading[arm]) : null)),
    );
    const values = series.flatMap(({ points }) => points.map(([, value]) => value));
    const scale = linearScale(Math.max(least, ...values));
    return lineChart({ title, note, series, format, scale, from, to });
  };
  return [
    byArm("Failure rate", "so far", failureRate, percent, 0.1),
    byArm("Latency", "median so far", (arm) => arm.p50_ms, duration, 0.1),
    anyArm(arms, "scores") && byArm("Score", "mean so far", (arm) => arm.score, twoPlaces, 1),
    lineChart({
      title: `Evidence ${rounded(evidence)}`,
      note: `rolls back at ${threshold}`,
      series: [line("evidence", (reading) => reading.evidence)],
      scale: logScale(threshold),
      format: rounded,
      limit: threshold,
      from,
      to,
    }),
  ];
}

/** Endings that are judged apart from failures, and are not among `calls`. */
const OTHER_ENDINGS = [
  ["Limited#", "limited"],
  ["After a child#", "after_child"],
  ["Caller left#", "abandoned"],
];

export function armsTable(arms) {
  const others = OTHER_ENDINGS.filter(([, key]) => anyArm(arms, key));
  const columns = [
    ["Calls#", (arm) => count(arm.calls)],
    ["Failures#", (arm) => count(arm.failures)],
    ["Rate#", (arm) => orDash(failureRate(arm), percent)],
    ...others.map(([title, key]) => [title, (arm) => count(arm[key])]),
    ["Score#", (arm) => orDash(arm.score, (it) => `${twoPlaces(it)} from ${count(arm.scores)}`)],
    ...[50, 90, 99].map((rank) => [`p${rank}#`, (arm) => duration(arm[`p${rank}_ms`])]),
  ];
  const rows = ARMS.map((name) => [
    h("div.row", h(`span.key.${name}`), name, h("span.muted.version", arms[name].version)),
    ...columns.map(([, cell]) => cell(arms[name])),
  ]);
  const note = [
    "Calls are successes and the version's own failures.",
    others.length > 0 && " Other endings are judged apart.",
    " The evidence counts only the first failure of each conversation or user.",
  ];
  return [table(["Arm", ...columns.map(([title]) => title)], rows), h("small.muted", note)];
}

/** A set's failures, by tool. */
export function toolsTable(tools) {
  const failed = ({ calls, failures }) => `${count(failures)} of ${count(calls)}`;
  const rows = Object.entries(tools).map(([tool, arms]) => [
    tool,
    ...ARMS.map((arm) => failed(arms[arm])),
  ]);
  return rows.length > 0 && table(["Tool", "Stable failed#", "Canary failed#"], rows);
}
