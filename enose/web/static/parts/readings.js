// The live readings: one large plot, a tile for each channel, and the health of the link.

import { h } from "../lib/dom.js";
import { brief, duration, ohms, percent, sentence, signed, timeOf, unitSymbol } from "../lib/format.js";
import { colourOf, plot } from "../lib/plot.js";
import { amend, route } from "../lib/route.js";
import { store } from "../lib/store.js";
import { badge, card, notice } from "./basics.js";
import { chosenNose } from "./nose.js";
import { MIN_RELATIVE_SPAN, column, traceChart } from "./traces.js";

const MIN_SHOWN_S = 60;
const MAX_CURES = 4;
const FAULTS = { missing: "No reading", railed: "At a rail", flat: "Stuck", unresponsive: "Does not respond" };

const isOld = () => chosenNose()?.state === "silent" || Boolean(store.failure);

/** Time runs up to 0, which is now: during an outage the lines end short of it. */
function timeline() {
  const { times } = store.trace;
  const now = times.at(-1) + (chosenNose()?.state === "silent" ? chosenNose().silent_s : 0);
  return { times: times.map((time) => time - now), start: Math.min(times[0] - now, -MIN_SHOWN_S), end: 0 };
}

function ago(time) {
  const [minutes, seconds] = [Math.floor(-time / 60), -time % 60];
  return time ? `−${minutes}:${String(seconds).padStart(2, "0")}` : "now";
}

export function liveChart() {
  const { channels } = store.state;
  const chart = () => traceChart(store.trace, channels, route().channel, { ...timeline(), xText: ago });
  return channels.length > 0 && card("Live readings", h("div", { class: isOld() && "old" }, chart()));
}

export function sensorTiles() {
  const { channels } = store.state;
  const faulty = channels.filter(({ fault }) => fault).length;
  const rank = ({ used, fault }) => (used ? 0 : 2) + (fault ? 0 : 1);
  const axis = timeline();
  const tiles = [...channels.entries()]
    .sort(([, a], [, b]) => rank(a) - rank(b))
    .map(([index, channel]) => tile(channel, index, axis));
  const cures = channels
    .filter(({ problem }) => problem)
    .slice(0, MAX_CURES)
    .map(({ problem }) => notice("bad", problem));
  const summary = isOld()
    ? badge("warn", `Old readings, from ${duration(chosenNose()?.silent_s ?? 0)} ago`)
    : badge(
        faulty ? "bad" : "good",
        faulty ? `${faulty} of ${channels.length} not working` : `All ${channels.length} give readings`,
      );
  return (
    channels.length > 0 &&
    card(
      "Sensors",
      h("div.aside", !store.failure && summary),
      h("div.stack", cures),
      h("div.tiles", { class: isOld() && "old" }, tiles),
    )
  );
}

function tile({ name, unit, part, reading, ohms: resistance, slope_per_min: slope, fault, used }, index, axis) {
  const chosen = route().channel === name;
  const draw = (canvas) => {
    const series = [{ values: column(store.trace.rows, index), colour: colourOf(index) }];
    plot(canvas, { ...axis, series, minSpan: MIN_RELATIVE_SPAN * Math.abs(reading ?? 0) });
  };
  const props = {
    key: name,
    class: fault && "faulty",
    "aria-pressed": String(chosen),
    onclick: () => amend({ channel: chosen ? null : name }),
  };
  return h(
    "button.tile",
    props,
    h("span.row", h("b.name", name), used ? badge("found", "In model") : h("small", part)),
    h("span.reading", reading === null ? "–" : brief(reading), " ", h("small", unitSymbol(unit))),
    h("canvas", { draw, "aria-hidden": "true" }),
    fault
      ? h("span.row", badge("bad", FAULTS[fault] ?? sentence(fault)))
      : h(
          "small.row",
          h("span", resistance !== null && ohms(resistance)),
          h("span", slope !== null && `${signed(percent(slope, 1))}/min`),
        ),
  );
}

export function linkHealth() {
  const { link, notes } = store.state;
  const shown = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : brief(value, 9));
  const counts = Object.entries(link).map(([name, value]) =>
    h("div", h("dt", sentence(name.replaceAll("_", " "))), h("dd", shown(value))),
  );
  const note = ({ number, age_s, text }) => h("li", { key: number }, h("time", timeOf(age_s)), h("span", text));
  return counts.length + notes.length > 0 && card("Link", h("dl.counts", counts), h("ul.log", notes.map(note)));
}
