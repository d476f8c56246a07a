import { h, svg } from "./dom.js";
import { clock } from "./format.js";

const WIDTH = 360;
const HEIGHT = 150;
const PLOT = { left: 52, right: WIDTH - 8, top: 10, bottom: HEIGHT - 22 };

/** From 0 to a round number at or above `highest`. */
export function linearScale(highest) {
  const magnitude = 10 ** Math.floor(Math.log10(highest));
  const top = magnitude * [1, 2, 4, 6, 10].find((step) => step * magnitude >= highest);
  return { ticks: [0, top / 2, top], position: (value) => value / top };
}

/** From `1 / top` to `top`. Values beyond either end are drawn at it. */
export const logScale = (top) => ({
  ticks: [1 / top, 1, top],
  position: (value) => Math.min(1, Math.max(0, (1 + Math.log(value) / Math.log(top)) / 2)),
});

/** Each of `series` has a `name`, which is also its class, and `points` of `[time, value]`. */
export function lineChart({ title, note, series, from, to, scale, format, limit }) {
  const x = (time) => PLOT.left + ((PLOT.right - PLOT.left) * (time - from)) / (to - from || 1);
  const y = (value) => PLOT.bottom - (PLOT.bottom - PLOT.top) * scale.position(value);
  const grid = scale.ticks.map((tick) => [
    svg(tick === limit ? "line.limit" : "line", {
      x1: PLOT.left,
      x2: PLOT.right,
      y1: y(tick),
      y2: y(tick),
    }),
    svg("text", { x: PLOT.left - 8, y: y(tick) + 4, "text-anchor": "end" }, format(tick)),
  ]);
  const times = [
    svg("text", { x: PLOT.left, y: HEIGHT - 4 }, clock(from)),
    svg("text", { x: PLOT.right, y: HEIGHT - 4, "text-anchor": "end" }, clock(to)),
  ];
  const drawn = series.filter(({ points }) => points.length > 0);
  const lines = drawn.map(({ name, points }) => {
    const places = points.map(([time, value]) => [x(time), y(value)]);
    const [cx, cy] = places.at(-1);
    return svg(
      `g.${name}`,
      svg("polyline", { points: places.join(" ") }),
      svg("circle", { cx, cy, r: 3 }),
    );
  });
  const latest = drawn.map(({ name, points }) => `${name} ${format(points.at(-1)[1])}`).join(", ");
  const attributes = {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    role: "img",
    "aria-label": `${title}: ${latest || "no calls"}`,
  };
  return h(
    "figure.chart",
    h("figcaption", h("strong", title), h("span.muted", note)),
    svg("svg", attributes, grid, times, lines),
  );
}
