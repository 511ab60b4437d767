// Step 1: connect a nose, and see whether it works.

import { h } from "../lib/dom.js";
import { Form, action } from "../lib/form.js";
import { store } from "../lib/store.js";
import { card, goTo, notice } from "../parts/basics.js";
import { channelForm } from "../parts/channels.js";
import { attention, noseCard, noseSwitch } from "../parts/nose.js";
import { linkHealth, liveChart, sensorTiles } from "../parts/readings.js";

const VIRTUAL_NOSE = "sim:sensors=8,gases=4";

export function connectView() {
  const { activity } = store.state.studio;
  if (activity === "idle") return [sourceForm()];
  const next = goTo("record", "Record smells");
  const actions = activity === "watching" ? [next, action("disconnect", "Disconnect", "disconnect")] : [];
  return [noseSwitch(), noseCard(actions), attention(), liveChart(), sensorTiles(), channelForm(), linkHealth()];
}

export const watchView = () => [noseSwitch(), noseCard(), attention(), liveChart(), sensorTiles(), linkHealth()];

function sourceForm() {
  const { source, ports, error } = store.state.studio;
  const form = new Form("connect", { source: source ?? "" });
  const connect = (source) => (form.set("source", source), form.send("connect"));
  const choice = (source, title, text) =>
    h(
      "button.option",
      { key: source, type: "button", onclick: () => connect(source) },
      h("span", h("b", title), h("small", text)),
    );
  return card(
    "Where is your nose?",
    error && !form.error("source") && notice("bad", error),
    form.element(
      () => form.send("connect"),
      h(
        "div.options",
        ports.map(({ device, board, description }) => choice(device, board ?? (description || "Serial port"), device)),
        choice(VIRTUAL_NOSE, "Virtual nose", "Simulated, for trying enose with no hardware"),
      ),
      h("p.hint", !ports.length && "No USB device is plugged in. One appears here when it is."),
      form.field("source", "Or give its address", {
        hint: "A serial port such as /dev/ttyACM0 or COM3, or mqtt://host/topic.",
        autocapitalize: "none",
        spellcheck: "false",
      }),
      h("div.actions", h("button.primary", form.busy ? "Connecting…" : "Connect")),
    ),
  );
}
