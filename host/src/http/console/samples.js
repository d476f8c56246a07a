// What the charts of one canary are drawn from. Failures and latency come from the journal, so that
// they have a past when the page opens. The evidence is sampled from then on.

import { get } from "./api.js";
import { linearScale, lineChart, logScale } from "./chart.js";
import { duration, percent, rounded } from "./format.js";
import { reachedHandler } from "./parts.js";

/** On a busy skill, these limits make the calls a sample, which is enough for rates and medians. */
const FIRST_CALLS = 1000;
const FURTHER_CALLS = 200;
const MAX_POINTS = 5000;
const BUCKETS = 20;

export class Samples {
  #calls = new Map();
  #evidence = [];
  #ended = false;

  async update(status) {
    if (this.#ended) return;
    const limit = this.#evidence.length ? FURTHER_CALLS : FIRST_CALLS;
    const calls = await get("calls", { skill: status.skill, since: status.started_at, limit });
    for (const call of calls.toReversed().filter((it) => it.arm && reachedHandler(it))) {
      const { call_id, arm, ok, duration_ms, started_at } = call;
      if (call.error?.kind === "outcome_unknown") continue;
      this.#calls.set(call_id, { arm, ok, duration_ms, at: Date.parse(started_at) });
    }
    this.#calls = new Map([...this.#calls].slice(-MAX_POINTS));
    this.#evidence = [...this.#evidence.slice(-MAX_POINTS), [Date.now(), status.evidence ?? 1]];
    this.#ended = !status.canary;
  }

  charts({ evidence, threshold }) {
    const calls = [...this.#calls.values()];
    const times = calls.length ? calls.map((call) => call.at) : [Date.now()];
    const span = { from: Math.min(...times), to: Math.max(...times) };
    const byArm = (title, note, measure, format, least) => {
      const series = ["stable", "canary"].map((name) => ({
        name,
        points: overTime(
          calls.filter((call) => call.arm === name),
          span,
          measure,
        ),
      }));
      const highest = Math.max(
        least,
        ...series.flatMap((it) => it.points.map(([, value]) => value)),
      );
      return lineChart({ title, note, series, format, scale: linearScale(highest), ...span });
    };
    return [
      byArm("Failure rate", "of calls that ran", failureRate, percent, 0.1),
      byArm("Latency", "median", medianDuration, duration, 0.1),
      lineChart({
        title: `Evidence ${rounded(evidence ?? 1)}`,
        note: `rolls back at ${threshold}`,
        series: [{ name: "evidence", points: this.#evidence }],
        from: this.#evidence[0][0],
        to: this.#evidence.at(-1)[0],
        scale: logScale(threshold),
        format: rounded,
        limit: threshold,
      }),
    ];
  }
}

function overTime(calls, { from, to }, measure) {
  const width = (to - from + 1) / BUCKETS;
  const buckets = Array.from({ length: BUCKETS }, () => []);
  for (const call of calls) buckets[Math.floor((call.at - from) / width)].push(call);
  const at = (index) => from + ((to - from) * index) / (BUCKETS - 1);
  return buckets.flatMap((bucket, index) => (bucket.length ? [[at(index), measure(bucket)]] : []));
}

const failureRate = (calls) => calls.filter((call) => !call.ok).length / calls.length;

const medianDuration = (calls) =>
  calls.map((call) => call.duration_ms).sort((a, b) => a - b)[calls.length >> 1];
