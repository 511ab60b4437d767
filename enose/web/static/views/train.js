// Step 4: choose sensors and train, and read how good the model is.

import { fileLink } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Form } from "../lib/form.js";
import { counted, percent } from "../lib/format.js";
import { link } from "../lib/route.js";
import { store } from "../lib/store.js";
import { badge, card, empty, goTo, notice, warnings } from "../parts/basics.js";
import { ifInstalled, isWorking, jobStatus } from "../parts/job.js";

const COMMANDS = ["enose select . --out .", "enose train . --selection selection.json --out model.json"];
const MAX_MATRIX_CLASSES = 20;
const MAX_MISTAKES = 30;

export function trainView() {
  const { model, model_problem: problem, recordings } = store.folder;
  return [
    problem && notice("bad", problem),
    !model &&
      !recordings.length &&
      empty("No recordings yet", "Record a few exposures of each smell first.", goTo("record", "Record smells")),
    model && result(model),
    model?.held_out && confusion(model.held_out),
    trainingForm(model),
  ];
}

function trainingForm(model) {
  const form = new Form("train", { kind: "select", max_sensors: "" });
  const fields = form.element(
    () => form.send("job"),
    form.choice("kind", "Sensors", [
      [
        "select",
        "Choose the few worth building with",
        "Searches for the smallest array that does as well, and writes a report",
      ],
      ["train", "Use them all", "Quicker, for a nose that is already built"],
    ]),
    h(
      "div.fields",
      form.values.kind === "select" &&
        form.number("max_sensors", "At most this many sensors", { placeholder: "automatic" }),
    ),
    h("div.actions", h("button.primary", model ? "Train again" : "Train")),
  );
  return card(
    model ? "Train a new model" : "Train a model",
    h(
      "div.stack",
      !model && warnings(store.folder.lacking),
      jobStatus("select", "train"),
      ifInstalled(COMMANDS, !isWorking() && fields),
    ),
  );
}

function result({ held_out: estimate, sensors, classes, values, warnings: caveats }) {
  const stat = (value, text) => h("div.stat", h("b", value), h("span", text));
  const interval = estimate?.interval.map((share) => percent(share)).join(" to ");
  return card(
    "Your model",
    h(
      "div.stats",
      { id: "estimate" },
      estimate &&
        h(
          "div.stat.main",
          h("b", estimate.ceiling && h("small", "at most "), percent(estimate.accuracy, 1)),
          h("span", `accuracy, held out by ${estimate.split}; 95% interval ${interval}`),
        ),
      stat(sensors.length, sensors.length === 1 ? "sensor" : "sensors"),
      values.length ? stat(values.length, `measured: ${values.join(", ")}`) : stat(classes.length, "smells"),
      estimate?.unknown_rejected != null &&
        stat(percent(estimate.unknown_rejected), "of synthetic unknown smells rejected"),
    ),
    h(
      "p.chips",
      sensors.map((name) => badge("found", name)),
    ),
    h("div.stack", warnings(caveats)),
    h(
      "div.actions",
      goTo("run", "Try it live"),
      store.folder.files.includes("report.html") &&
        h("a.button", { href: fileLink("report.html"), target: "_blank" }, "Read the selection report"),
    ),
  );
}

function confusion({ classes, confusion: rows }) {
  if (!classes.length) return null;
  const cellLink = (i, j) => link({ view: "recordings", label: classes[i], taken: classes[j] });
  const said = (i, j) => `${counted(rows[i][j], "recording")} of ${classes[i]} taken for ${classes[j]}`;
  if (classes.length > MAX_MATRIX_CLASSES) {
    const cells = rows
      .flatMap((row, i) => row.map((count, j) => ({ count, i, j })))
      .filter(({ count, i, j }) => count && i !== j);
    const worst = cells.sort((a, b) => b.count - a.count).slice(0, MAX_MISTAKES);
    return card(
      "The commonest mistakes",
      h(
        "ul.log",
        worst.map(({ i, j }) => h("li", h("a", { href: cellLink(i, j) }, said(i, j)))),
      ),
    );
  }
  const row = (counts, i) => {
    const total = counts.reduce((sum, count) => sum + count);
    const cell = (count, j) =>
      h(
        "td",
        count > 0 &&
          h(
            "a",
            {
              class: i === j ? "good" : "bad",
              style: `--share: ${count / total}`,
              href: cellLink(i, j),
              "aria-label": said(i, j),
            },
            count,
          ),
      );
    return h("tr", h("th", { scope: "row" }, classes[i]), counts.map(cell));
  };
  return card(
    "Confusion matrix",
    h(
      "p.hint",
      "A row for each smell, and a column for what it was taken for when held out. Choose a cell to see its recordings.",
    ),
    h(
      "div.scroll",
      { tabindex: 0 },
      h(
        "table.confusion",
        h(
          "thead",
          h(
            "tr",
            h("td"),
            classes.map((name) => h("th", { scope: "col" }, name)),
          ),
        ),
        h("tbody", rows.map(row)),
      ),
    ),
  );
}
