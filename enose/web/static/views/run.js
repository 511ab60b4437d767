// Step 5, and the page of `enose run`: the model at work.

import { fileLink } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { action } from "../lib/form.js";
import { counted, sentence } from "../lib/format.js";
import { store } from "../lib/store.js";
import { card, empty, goTo, notice } from "../parts/basics.js";
import { ifInstalled, isWorking, jobStatus } from "../parts/job.js";
import { attention, noseCard, noseSwitch } from "../parts/nose.js";
import { linkHealth, liveChart, sensorTiles } from "../parts/readings.js";
import { verdictList } from "../parts/verdicts.js";

const COMMANDS = [
  "enose recalibrate model.json . --out recalibrated.json",
  "enose export model.json --target arduino --out arduino",
];

export function gatewayView(actions = [], ...more) {
  const { can_change: canChange, nose } = store.state;
  const cleanAir = canChange && nose !== null && action("clean-air", "This is clean air", "clean-air", { nose });
  return [
    noseSwitch(),
    noseCard(cleanAir, ...actions),
    attention(),
    h("div.columns", { key: "now" }, liveChart(), store.state.classes.length > 0 && verdictList()),
    ...more,
    sensorTiles(),
    linkHealth(),
  ];
}

export function runView() {
  const { activity, error } = store.state.studio;
  if (activity === "running") return gatewayView([action("stop", "Stop", "stop")], upkeep());
  if (!store.folder.model)
    return [empty("There is no model yet", "Train one from your recordings.", goTo("train", "Train a model"))];
  const start = {
    idle: ["No nose is connected", "Connect one to try the model.", goTo("connect", "Connect a nose")],
    recording: ["The nose is recording", "Finish that first.", h("a.button", { href: "#record" }, "See the recording")],
    watching: [
      "Try your model",
      "It names each smell as it comes, and keeps it for you to confirm.",
      action("run", "Run the model", "run", {}, "primary large"),
    ],
  }[activity];
  return [error && notice("bad", sentence(error)), empty(...start), upkeep()];
}

function upkeep() {
  const { recordings, files, model } = store.folder;
  const asked = recordings.filter(({ ask, label, set_aside }) => ask && !label && !set_aside).length;
  const download = (name, text) => h("a.button", { href: fileLink(name), download: name }, text);
  const job = (kind, text) => store.state.studio.full_install && !isWorking() && action(kind, text, "job", { kind });
  return card(
    "Keep it fresh, and take it with you",
    h(
      "div.stack",
      h(
        "p.hint",
        "Sensors drift. Label a few new smells of each kind, and then recalibrate: a running model takes up the change by itself.",
      ),
      asked > 0 &&
        notice(
          "found",
          `The model asks about ${counted(asked, "smell")}. `,
          h("a", { href: "#recordings?kind=unlabelled" }, "Answer"),
        ),
      jobStatus("recalibrate", "export"),
      ifInstalled(COMMANDS, null),
      h(
        "div.actions",
        model?.classes.length > 0 && job("recalibrate", "Recalibrate"),
        download("model.json", "Download the model"),
        files.includes("arduino.zip")
          ? download("arduino.zip", "Download the Arduino library")
          : job("export", "Build the Arduino library"),
      ),
    ),
  );
}
