// The form that names a nose's channels and describes its circuit. It is saved as device.toml.

import { h } from "../lib/dom.js";
import { Form } from "../lib/form.js";
import { sentence } from "../lib/format.js";
import { store } from "../lib/store.js";

const ROLES = ["gas", "temperature", "humidity", "pressure"];
const GAS_UNITS = ["", "counts", "volts", "millivolts", "ohm", "kohm", "megohm"];
const CIRCUIT = [
  ["load_ohm", "Load resistor, Ω", "Measure it: modules vary."],
  ["supply_v", "Supply, V", "Across sensor and load."],
  ["adc_bits", "ADC bits", "10 on an Uno, 12 on an ESP32."],
  ["adc_reference_v", "ADC full scale, V", "What reads as the top count."],
  ["adc_floor_v", "ADC floor, V", "0.15 on an ESP32; else empty."],
  ["divider", "Divider ratio", "1 unless the pin has a divider."],
];

const menu = (values, current) =>
  [...new Set([...values, current])].map((value) => [value, value ? value : "not known"]);

export function channelForm() {
  const { device } = store.state.studio;
  if (!device) return null;
  const fields = device.channels.flatMap((channel, k) =>
    ["name", "role", "unit", "part", "load"].map((key) => [`${key}-${k}`, channel[key] ?? ""]),
  );
  const circuit = CIRCUIT.map(([name]) => [name, device.circuit?.[name] ?? ""]);
  const form = new Form(`device-${device.version}`, Object.fromEntries([...fields, ...circuit]));
  const save = async () => (await form.send("device", { ...form.values, version: device.version })) && form.reset();
  const setUnits = ({ target }) => {
    device.channels.forEach((_, k) => form.values[`role-${k}`] === "gas" && form.set(`unit-${k}`, target.value));
  };
  const allUnits = h(
    "select",
    { id: "all-units", onchange: setUnits },
    GAS_UNITS.map((unit) => h("option", { value: unit }, unit || "Choose…")),
  );
  return h(
    "details.card",
    { key: "channels" },
    h(
      "summary",
      h("h2", "Channels and circuit"),
      h("small", device.saved ? "Saved in device.toml" : "Optional: names, units and resistances"),
    ),
    form.element(
      save,
      h("div.fields", h("div.field", h("label", { for: "all-units" }, "Unit of every gas sensor"), allUnits)),
      h(
        "div.channels",
        device.channels.map((channel, k) => channelRow(form, channel, k)),
      ),
      device.channels.some(({ fixed }) => fixed) &&
        h("p.hint", "A name that the device sends, or that recordings already use, cannot be changed here."),
      h("h3", "Circuit of the gas sensors"),
      h(
        "p.hint",
        "It turns counts or volts into resistances. Recordings keep raw readings, so it can be corrected later.",
      ),
      h(
        "div.fields",
        CIRCUIT.map(([name, label, hint]) => form.number(name, label, { hint })),
      ),
      h("div.actions", h("button.primary", "Save")),
    ),
  );
}

function channelRow(form, { fixed }, k) {
  const [role, unit] = [form.values[`role-${k}`], form.values[`unit-${k}`]];
  return h(
    "div.channel",
    { role: "group", "aria-label": `Channel ${k + 1}` },
    form.field(`name-${k}`, "Name", { readonly: fixed }),
    form.field(`role-${k}`, "Measures", { options: menu(ROLES, role).map(([value, text]) => [value, sentence(text)]) }),
    form.field(`unit-${k}`, "Unit", role === "gas" ? { options: menu(GAS_UNITS, unit) } : {}),
    form.field(`part-${k}`, "Part", { placeholder: role === "gas" && "such as MQ-3" }),
    form.number(`load-${k}`, "Own resistor, Ω", {
      placeholder: role === "gas" && "as below",
      readonly: role !== "gas",
    }),
  );
}
