// Step 2: guided recording, with prompts that can be read from across the bench.

import { h } from "../lib/dom.js";
import { Form, action } from "../lib/form.js";
import { counted, sentence } from "../lib/format.js";
import { store } from "../lib/store.js";
import { card, empty, goTo, notice, progress } from "../parts/basics.js";
import { liveChart } from "../parts/readings.js";

const CHOICES = { start: "Start", skip: "Skip it", keep: "Keep it", redo: "Redo it" };

export function recordView() {
  const { activity, recording, error } = store.state.studio;
  if (activity === "recording") return [prompt(recording), liveChart(), messages(recording)];
  const outcome =
    recording &&
    notice(
      recording.kept ? "good" : "plain",
      `${counted(recording.kept, "recording")} kept. `,
      h("a", { href: "#recordings" }, "Review them"),
    );
  const start =
    activity === "idle"
      ? empty("No nose is connected", "Connect one first.", goTo("connect", "Connect a nose"))
      : planForm();
  return [error && notice("bad", sentence(error)), outcome, start, messages(recording)];
}

function planForm() {
  const known = store.folder.classes.map(({ label }) => label);
  const labels = (known.length ? known : store.state.studio.virtual_smells).join("\n");
  const form = new Form("plan", { labels, repeats: 5, exposure_s: 30, baseline_s: 20, group: "", pace: "ask" });
  return card(
    "What do you want to record?",
    form.element(
      () => form.send("record"),
      form.field("labels", "Smells, one on each line", {
        tag: "textarea",
        rows: 4,
        placeholder: "coffee\ntea\nair",
        hint: "They come in shuffled rounds, so that a model cannot learn the order.",
      }),
      h(
        "div.fields",
        form.number("repeats", "Repeats of each"),
        form.number("exposure_s", "Seconds of smell"),
        form.number("baseline_s", "Seconds of air before"),
        form.field("group", "Sample or batch", { placeholder: "optional" }),
      ),
      form.choice("pace", "Start each exposure", [
        ["ask", "When I press Start", "For samples that you bring by hand"],
        ["auto", "By itself", "As soon as the air is steady; for a nose with valves"],
      ]),
      h("div.actions", h("button.primary", "Start recording")),
    ),
  );
}

let focusedQuestion = null;

/** Give the focus to each new question's first answer, so that Enter is all that a busy hand needs. */
function focusOnce(actions, question) {
  if (!question || question.number === focusedQuestion) return;
  focusedQuestion = question.number;
  actions.querySelector("button").focus({ preventScroll: true });
}

function prompt({ status, question, exposure_s: exposureS }) {
  const { phase, number, planned, kept, seconds_left: left } = status;
  const [tone, title, detail] = wording(status, question);
  const answer = (choice, k) =>
    action(
      `answer-${choice}`,
      CHOICES[choice] ?? sentence(choice),
      "record/answer",
      { number: question.number, choice },
      k ? "large" : "large primary",
    );
  return h(
    `section.hero.prompt.${tone}`,
    { key: "prompt", id: "prompt" },
    h(
      "div",
      h("p.eyebrow", planned > 0 && `Exposure ${Math.max(number, 1)} of ${planned} · ${kept} kept`),
      h("h2", { "aria-live": "assertive" }, title),
      h("p.detail", sentence(detail)),
      progress("Exposures done", planned ? Math.max(number - 1, 0) / planned : null),
    ),
    phase === "exposure" &&
      h("div.countdown", { role: "timer", style: `--left: ${left / exposureS}` }, Math.ceil(left)),
    h(
      "div.actions",
      { key: "actions", draw: (actions) => focusOnce(actions, question) },
      (question?.choices ?? []).filter((choice) => choice !== "quit").map(answer),
      action("stop", "Stop recording", "stop"),
    ),
  );
}

/** The tone, title and explanation of what the user should do now. */
function wording({ phase, label, text }, question) {
  if (question?.choices.includes("start"))
    return question.caution
      ? ["warn", `Get ${label} ready`, question.caution]
      : ["found", `Get ${label} ready`, "Press Start, and then bring it to the sensors."];
  if (question) return ["warn", "Keep this one?", question.text];
  if (phase === "exposure")
    return ["busy", `Present ${label}`, "Hold it at the sensors until the count ends, then take it away."];
  return phase === "connecting" ? ["plain", "Connecting", text] : ["good", "Clean air, please", text];
}

function messages(recording) {
  const line = ([number, text]) => h("li", { key: number }, text);
  return recording?.messages.length > 0 && card("This session", h("ul.log", recording.messages.toReversed().map(line)));
}
