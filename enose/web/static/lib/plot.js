// Line plots on a canvas. A value of null breaks its line.

const MARGINS = { left: 54, right: 18, top: 10, bottom: 26 };
const TIME_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];
const NO_MARGINS = { left: 0, right: 0, top: 3, bottom: 3 };

/** A colour for each channel, far from its neighbours' and legible on light and dark. */
export const colourOf = (index) => `oklch(0.66 0.15 ${(262 + 137.5 * index) % 360})`;

/**
 * Draw `series` of `{ values, colour }` against `times`. The vertical axis spans at least `minSpan`, so that noise
 * looks flat. Axes are drawn if `xText` and `yText` word their ticks. `shade` is a span of time to mark.
 * The canvas keeps `timeAt`, which gives the time under a pointer event.
 */
export function plot(canvas, { times, series, minSpan, xText, yText, shade, start = times[0], end = times.at(-1) }) {
  if (canvas.timeAt && !isNearScreen(canvas)) return;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pen = prepare(canvas, width, height);
  const { left, right, top, bottom } = xText ? MARGINS : NO_MARGINS;
  const [low, high] = range(series, minSpan);
  const perSecond = (width - left - right) / (end - start || 1);
  const x = (time) => left + (time - start) * perSecond;
  const y = (value) => top + ((high - value) / (high - low)) * (height - top - bottom);
  canvas.timeAt = (event) => start + (event.clientX - canvas.getBoundingClientRect().left - left) / perSecond;
  if (!times.length) return;

  if (xText) {
    const style = getComputedStyle(canvas);
    Object.assign(pen, { font: `12px ${style.fontFamily}`, fillStyle: style.color, strokeStyle: style.borderColor });
    Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
    for (const value of ticks(low, high, height / 38)) {
      line(pen, [left, width - right], [y(value), y(value)]);
      pen.fillText(yText(value), left - 8, y(value));
    }
    pen.textAlign = "center";
    for (const time of ticks(start, end, (width - left) / 75, TIME_STEPS_S))
      pen.fillText(xText(time), x(time), height - 9);
    if (shade) drawSpan(pen, shade.map(x), top, height - bottom, style.accentColor);
  }
  const xs = times.map(x);
  pen.lineWidth = series.length > 12 ? 1 / devicePixelRatio : 1.7; // hairlines draw many times faster
  for (const { values, colour } of series) {
    pen.strokeStyle = colour;
    line(
      pen,
      xs,
      values.map((value) => (value === null ? null : y(value))),
    );
  }
}

function isNearScreen(canvas) {
  const { top, bottom } = canvas.getBoundingClientRect();
  return bottom > -0.3 * innerHeight && top < 1.3 * innerHeight;
}

function prepare(canvas, width, height) {
  const size = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineJoin = "bevel";
  return pen;
}

/** Points very near the last one drawn are left out, but for the ends of a line. */
function line(pen, xs, ys) {
  let [lastX, lastY] = [0, null];
  pen.beginPath();
  ys.forEach((y, k) => {
    const isEnd = (ys[k + 1] ?? null) === null;
    if (y !== null && lastY !== null && !isEnd && Math.abs(xs[k] - lastX) < 2 && Math.abs(y - lastY) < 1) return;
    if (y !== null) pen[lastY === null ? "moveTo" : "lineTo"](xs[k], y);
    [lastX, lastY] = [xs[k], y];
  });
  pen.stroke();
}

function drawSpan(pen, [from, to], top, bottom, colour) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: 0.1 });
  pen.fillRect(from, top, to - from, bottom - top);
  pen.globalAlpha = 1;
  for (const x of [from, to]) {
    pen.fillRect(x - 1, top, 2, bottom - top);
    pen.beginPath();
    pen.roundRect(x - 6, top - 8, 12, 22, 6);
    pen.fill();
  }
}

function range(series, minSpan) {
  let [low, high] = [Infinity, -Infinity];
  for (const { values } of series) {
    for (const value of values) {
      if (value !== null && value < low) low = value;
      if (value !== null && value > high) high = value;
    }
  }
  if (low > high) return [0, 1];
  const half = 0.55 * Math.max(high - low, minSpan) || 1;
  return [(low + high) / 2 - half, (low + high) / 2 + half];
}

/** At most `count` round values from `low` to `high`, spaced by one of `steps` if one is long enough. */
function ticks(low, high, count, steps = []) {
  const rough = (high - low) / Math.max(count, 2);
  const decimal = [1, 2, 5, 10].map((k) => k * 10 ** Math.floor(Math.log10(rough)));
  const step = [...steps, ...decimal].find((step) => step >= rough);
  if (!step) return [];
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
}
