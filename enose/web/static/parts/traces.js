// Plots of readings: all gas sensors on one relative scale, or one channel in its own unit.

import { h } from "../lib/dom.js";
import { brief, signed, unitSymbol } from "../lib/format.js";
import { colourOf, plot } from "../lib/plot.js";

/** A plot spans at least this share of its reading. */
export const MIN_RELATIVE_SPAN = 0.2;
const MAX_KEY_ENTRIES = 12;

export const column = (rows, index) => rows.map((row) => row?.[index] ?? null);

/** `options` go to `plot`, and `props` to the canvas. */
export function traceChart({ times, rows, scrolls }, channels, only, options, props = {}) {
  const index = channels.findIndex(({ name }) => name === only);
  const title = index < 0 ? "Change of each gas sensor" : `${only}, ${unitSymbol(channels[index].unit) || "as sent"}`;
  const lines = index < 0 ? relativeLines(rows, channels, scrolls) : oneLine(rows, index);
  const draw = (canvas) => plot(canvas, { times, ...lines, ...options });
  const entry = ({ name, colour }) => h("span", h("i", { style: `background: ${colour}` }), name);
  const key = index < 0 && lines.series.length <= MAX_KEY_ENTRIES && h("span.key", lines.series.map(entry));
  return h(
    "figure.trace",
    h("figcaption", h("span", title), key),
    h("canvas", { draw, role: "img", "aria-label": title, ...props }),
  );
}

function oneLine(rows, index) {
  const values = column(rows, index);
  const minSpan = MIN_RELATIVE_SPAN * Math.abs(values.findLast((value) => value !== null) ?? 0);
  return { series: [{ values, colour: colourOf(index) }], minSpan, yText: (value) => brief(value, 4) };
}

function median(values) {
  const some = values.filter((value, k) => value && k % 10 === 0).sort((a, b) => a - b);
  return some[some.length >> 1];
}

/** Changes count from the first reading. In a trace that scrolls, that may be part of a smell, so from the median. */
function relativeLines(rows, channels, scrolls) {
  const anyUsed = channels.some(({ used }) => used);
  const series = channels.flatMap(({ name, role, used }, index) => {
    const values = column(rows, index);
    const reference = (scrolls && median(values)) || values.find(Boolean);
    if (role !== "gas" || !reference || (anyUsed && !used)) return [];
    return {
      name,
      values: values.map((value) => (value === null ? null : value / reference - 1)),
      colour: colourOf(index),
    };
  });
  return { series, minSpan: MIN_RELATIVE_SPAN, yText: (share) => signed(`${brief(100 * share, 3)}%`) };
}
