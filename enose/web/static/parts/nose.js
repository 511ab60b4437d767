// The state of each nose, in plain words, with the smell's name large.

import { h } from "../lib/dom.js";
import { brief, duration, percent, sentence } from "../lib/format.js";
import { link, route } from "../lib/route.js";
import { store } from "../lib/store.js";
import { progress, warnings, withCode } from "./basics.js";

const STATES = {
  waiting: ["plain", "Waiting for readings"],
  silent: ["bad", "Nothing arrives"],
  unfit: ["bad", "Does not fit the model"],
  fault: ["bad", "Sensor fault"],
  "warming-up": ["warn", "Warming up"],
  changing: ["busy", "Readings are changing"],
  steady: ["good", "Warm and steady"],
  "clean-air": ["good", "Clean air"],
  sampling: ["busy", "Smelling something…"],
  detected: ["found", "Detected"],
  unrecognised: ["warn", "Unknown smell"],
  recovering: ["plain", "Clearing"],
  measuring: ["found", "Measuring"],
};

export const chosenNose = () => store.state.noses.find((nose) => nose.name === store.state.nose);

/** The tone, title and explanation of a nose's state, or of the wait for one. */
export function describe(nose) {
  const { problem } = store.state;
  if (!nose) return { tone: problem ? "bad" : "plain", title: problem ? "No readings" : STATES.waiting[1], text: "" };
  const [tone, title] = STATES[nose.state] ?? ["plain", nose.state];
  if (nose.state === "silent") return { tone, title, text: `The last reading came ${duration(nose.silent_s)} ago.` };
  if (nose.label) return { tone, title: nose.label, text: certainty(nose) };
  return { tone, title, text: nose.state === "measuring" ? "" : nose.detail };
}

export const certainty = ({ confidence, ppm }) =>
  `${percent(confidence)} sure${ppm ? `, about ${brief(ppm, 3)} ppm` : ""}`;

export function noseSwitch() {
  const { noses, nose: chosen } = store.state;
  const tab = (nose) => {
    const { tone, title } = describe(nose);
    const props = {
      key: nose.name,
      href: link({ ...route(), nose: nose.name }),
      "aria-current": nose.name === chosen && "true",
    };
    return h(`a.nose.${tone}`, props, h("b", nose.name), h("span", title));
  };
  return noses.length > 1 && h("nav.noses", { "aria-label": "Noses" }, noses.map(tab));
}

export function noseCard(...actions) {
  const nose = chosenNose();
  const { problem, source } = store.state;
  const { tone, title, text } = describe(nose);
  const values = nose?.state === "measuring" ? Object.entries(nose.values) : [];
  return h(
    `section.hero.${tone}`,
    { key: "nose", id: "nose" },
    h(
      "div",
      h("p.eyebrow", nose?.name || source),
      h("h2", { "aria-live": "polite" }, title),
      h("p.detail", nose?.label ? text : sentence(text)),
      h(
        "dl.values",
        values.map(([name, value]) => h("div", h("dt", name), h("dd", value === null ? "–" : brief(value, 4)))),
      ),
      problem && h("p.detail", withCode(sentence(problem))),
      nose?.state === "sampling" && progress("Smelling"),
      nose?.intensity > 0 &&
        nose.state !== "silent" &&
        h("p.hint", `${percent(nose.intensity)} as strong as in training`),
    ),
    h("div.actions", actions),
  );
}

export const attention = () => h("div.stack", warnings(chosenNose()?.attention ?? []));
