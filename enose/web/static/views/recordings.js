// Step 3: the list of recordings, doubtful ones first, and what is still lacking.

import { h } from "../lib/dom.js";
import { action } from "../lib/form.js";
import { counted } from "../lib/format.js";
import { amend, link, route } from "../lib/route.js";
import { store } from "../lib/store.js";
import { badge, card, empty, goTo, notice, warnings } from "../parts/basics.js";
import { ifInstalled, isWorking, jobStatus } from "../parts/job.js";
import { recordingEditor } from "./recording.js";

const PAGE_SIZE = 50;
const KINDS = {
  "": ["All", () => true],
  suspect: ["Suspects", (each) => each.suspicion],
  unlabelled: ["No label", (each) => !each.label && !each.set_aside],
  aside: ["Set aside", (each) => each.set_aside],
};

export function recordingsView() {
  const { recordings, undo, problem } = store.folder;
  if (problem) return [notice("bad", problem)];
  if (!recordings.length) {
    return [
      empty("No recordings yet", "Record a few exposures of each smell.", goTo("record", "Record smells")),
      notice(
        "plain",
        "Does the folder hold recordings from elsewhere? Run `enose inspect . --save` in it, and they appear here.",
      ),
    ];
  }
  const matching = recordings.filter(matcher(route()));
  const chosen = recordings.find(({ row }) => String(row) === route().row);
  return [
    h(
      "div.browser",
      { key: "browser", class: chosen && "has-choice" },
      list(matching, chosen),
      h("div.stack.detail", chosen ? recordingEditor(chosen) : overview()),
    ),
    undo &&
      h(
        "div.toast",
        { key: "undo", role: "status" },
        h("span", undo.text),
        action("undo", "Undo", "undo", { number: undo.number }),
      ),
  ];
}

/** `taken` narrows a label to one cell of the confusion matrix. */
function matcher({ kind = "", label, taken }) {
  const [, isOfKind] = KINDS[kind] ?? KINDS[""];
  const inCell = ({ mistake, label: own }) =>
    mistake ? mistake[0] === label && mistake[1] === taken : own === label && taken === label;
  return (each) => isOfKind(each) && (taken ? inCell(each) : !label || each.label === label);
}

function list(matching, chosen) {
  const { kind = "", label = "", taken, limit = PAGE_SIZE } = route();
  const filter = (name, title, value, options) =>
    h(
      "select",
      {
        "aria-label": title,
        value,
        onchange: ({ target }) => amend({ [name]: target.value, taken: null, limit: null }),
      },
      options.map(([value, text]) => h("option", { value }, text)),
    );
  const labels = new Set([...store.folder.classes.map((each) => each.label), label].filter(Boolean));
  return h(
    "section.card.list",
    { "aria-label": "Recordings" },
    h(
      "div.filters",
      filter(
        "kind",
        "Show",
        kind,
        Object.entries(KINDS).map(([value, [text]]) => [value, text]),
      ),
      filter("label", "Smell", label, [["", "All smells"], ...[...labels].map((label) => [label, label])]),
    ),
    h(
      "p.hint",
      counted(matching.length, "recording"),
      taken && [
        ` of ${label} ${taken === label ? "with no mistake" : `taken for ${taken}`}. `,
        h("a", { href: "#recordings" }, "Show all"),
      ],
    ),
    h(
      "ul",
      matching.slice(0, limit).map((each) => item(each, each === chosen)),
    ),
    matching.length > limit &&
      h("button", { onclick: () => amend({ limit: Number(limit) + 2 * PAGE_SIZE }) }, "Show more"),
  );
}

function item({ row, file, label, predicted, day, set_aside, suspicion, ask }, chosen) {
  const flag = set_aside
    ? badge("plain", "Set aside")
    : suspicion
      ? badge("warn", "Suspect")
      : !label && badge(ask ? "found" : "plain", ask ? "Please label" : "No label");
  return h(
    "li",
    { key: row },
    h(
      "a",
      { href: link({ ...route(), row }), "aria-current": chosen && "true", class: set_aside && "faded" },
      h(
        "span",
        h("b", label ?? (predicted ? `${predicted}?` : "Unknown")),
        h("small", [day, file].filter(Boolean).join(" · ")),
      ),
      flag,
    ),
  );
}

function overview() {
  const { classes, lacking, findings } = store.folder;
  const most = Math.max(...classes.map(({ count }) => count));
  const bar = ({ label, count, groups }) =>
    h(
      "a.bar",
      { key: label, href: link({ view: "recordings", label }) },
      h("b", label),
      h("span", h("i", { style: `width: ${(100 * count) / most}%` })),
      h("small", `${count} on ${counted(groups, "occasion")}`),
    );
  return [
    card(
      "What is still lacking",
      h(
        "div.stack",
        warnings([...lacking, ...findings]),
        !lacking.length &&
          notice("good", "There is enough of each smell to train on. ", h("a", { href: "#train" }, "Train a model")),
        jobStatus("inspect"),
        ifInstalled(
          ["enose inspect ."],
          !isWorking() && action("inspect", "Check the signals", "job", { kind: "inspect" }),
        ),
      ),
    ),
    card("Smells", h("div.bars", classes.map(bar))),
  ];
}
