// The smells that the model has named, each of which the user can confirm or correct.

import { h } from "../lib/dom.js";
import { Form } from "../lib/form.js";
import { sentence, timeOf } from "../lib/format.js";
import { store } from "../lib/store.js";
import { badge, card, suggestions } from "./basics.js";
import { certainty } from "./nose.js";

export function verdictList() {
  const { verdicts, classes, can_change: canChange } = store.state;
  const unlogged = verdicts.some(({ exposure }) => !exposure) && canChange && !store.state.studio;
  return card(
    "Recent smells",
    h("ul.verdicts", verdicts.map(item)),
    h(
      "p.hint",
      verdicts.length
        ? unlogged && "To confirm or correct smells, start enose run with --log DIR."
        : "None yet. Bring a sample to the nose.",
    ),
    suggestions("classes", classes),
  );
}

function item(verdict) {
  const { number, age_s, nose, state, label, detail, exposure, answer } = verdict;
  const title = label ?? (state === "fault" ? "Sensor fault" : "Unknown smell");
  return h(
    "li",
    { key: number },
    h(
      "div",
      h("b", title),
      h("small", [timeOf(age_s), nose, label ? certainty(verdict) : detail].filter(Boolean).join(" · ")),
    ),
    exposure && store.state.can_change ? answerForm(verdict) : answer && badge("good", sentence(answer)),
  );
}

function answerForm({ number, exposure, label, ask, answer }) {
  const form = new Form(`verdict-${exposure}`, { label: "", editing: false });
  const save = async (label) => (await form.send("label", { number, label })) && form.reset();
  const button = (text, onclick) => h("button", { type: "button", onclick }, text);
  const correct = () => {
    form.set("editing", true);
    document.getElementById(`${form.id}-label`).focus();
  };
  const controls = form.values.editing
    ? [
        form.input("label", { list: "classes", "aria-label": "What was it?", placeholder: "What was it?" }),
        h("button.primary", "Save"),
        button("Cancel", () => form.reset()),
      ]
    : answer
      ? [badge("good", answer === label ? "Confirmed" : `It was ${answer}`), button("Change", correct)]
      : [
          ask && badge("found", "Your answer would help"),
          label && button("Right", () => save(label)),
          button(label ? "Wrong" : "Name it", correct),
        ];
  return form.element(() => save(form.values.label), h("div.actions", controls), form.error("label"));
}
