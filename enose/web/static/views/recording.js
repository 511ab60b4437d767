// One recording: its readings, its marks and its label. Edits change the manifest, and never the recording's file.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Form } from "../lib/form.js";
import { brief, sentence } from "../lib/format.js";
import { amend, link, route } from "../lib/route.js";
import { redraw, store } from "../lib/store.js";
import { notice, progress, suggestions } from "../parts/basics.js";
import { traceChart } from "../parts/traces.js";

let loaded = {};
let draggedMark = null;

/** The readings, fetched once for the recording that is open. */
function readingsOf({ row, file }) {
  if (loaded.row !== row || loaded.file !== file) {
    const mine = (loaded = { row, file });
    get("api/recording", { row })
      .then(
        (data) => (mine.data = data),
        (error) => (mine.error = error.message),
      )
      .then(redraw);
  }
  return loaded;
}

export function recordingEditor(recording) {
  const { row, file, label, predicted, onset_s, end_s, set_aside, suspicion } = recording;
  const seen = { file, label, onset_s, end_s, set_aside };
  const form = new Form(`recording-${row}`, { label: label ?? "", onset_s: onset_s ?? "", end_s: end_s ?? "" });
  const edit = async (changes) => (await form.send("edit", { row, seen, ...changes })) && form.reset();
  const { data, error } = readingsOf(recording);
  return h(
    "section.card",
    { key: `recording-${row}`, id: "editor", "aria-label": "Recording" },
    h(
      "div.heading",
      h("div", h("h2", label ?? "No label yet"), h("p.hint", file)),
      h("a.button", { href: link({ ...route(), row: null, channel: null }) }, "Close"),
    ),
    set_aside && notice("plain", `Set aside (${set_aside}), so training passes over it.`),
    suspicion && notice("warn", sentence(suspicion)),
    !label && predicted && notice("found", `The model said: ${predicted}. What was it really?`),
    data ? chart(data, form, edit) : error ? notice("bad", sentence(error)) : progress("Loading"),
    form.element(
      () => edit(form.values),
      h(
        "div.fields",
        form.field("label", "Label", { list: "labels" }),
        form.number("onset_s", "Smell starts, s", { placeholder: "automatic" }),
        form.number("end_s", "Smell ends, s", { placeholder: "automatic" }),
      ),
      suggestions(
        "labels",
        store.folder.classes.map(({ label }) => label),
      ),
      h(
        "div.actions",
        h("button.primary", "Save"),
        h(
          "button",
          { type: "button", onclick: () => edit({ set_aside: !set_aside }) },
          set_aside ? "Use it again" : "Set aside",
        ),
      ),
    ),
  );
}

function chart(data, form, edit) {
  const [first, last] = [data.times[0], data.times.at(-1)];
  const mark = (name, otherwise) => (form.values[name] === "" ? otherwise : Number(form.values[name]));
  const shade = [mark("onset_s", first), mark("end_s", last)];
  const timeAt = (event) => Math.min(Math.max(Math.round(10 * event.target.timeAt(event)) / 10, first), last);
  const dragging = {
    class: "draggable",
    onpointerdown: (event) => {
      const distances = shade.map((time) => Math.abs(time - timeAt(event)));
      if (Math.min(...distances) > 0.08 * (last - first)) return;
      draggedMark = distances[0] <= distances[1] ? "onset_s" : "end_s";
      event.target.setPointerCapture(event.pointerId);
    },
    onpointermove: (event) => draggedMark && form.set(draggedMark, timeAt(event)),
    onpointerup: () => draggedMark && edit(form.values),
    onlostpointercapture: () => (draggedMark = null),
  };
  const only = route().channel ?? "";
  return h(
    "div",
    traceChart(data, data.channels, only, { shade, xText: (seconds) => `${brief(seconds, 10)} s` }, dragging),
    h(
      "div.heading",
      h("p.hint", "Drag a mark to move it."),
      h(
        "select",
        { "aria-label": "Channel", value: only, onchange: ({ target }) => amend({ channel: target.value }) },
        h("option", { value: "" }, "All sensors"),
        data.channels.map(({ name }) => h("option", { value: name }, name)),
      ),
    ),
  );
}
