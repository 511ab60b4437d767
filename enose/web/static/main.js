// The frame of the page, and which view fills it. `enose watch` and `enose run` have one view each.

import { takeKey } from "./lib/api.js";
import { h, patch } from "./lib/dom.js";
import { sentence } from "./lib/format.js";
import { route } from "./lib/route.js";
import { poll, refresh, store } from "./lib/store.js";
import { ignoreSecondTaps } from "./lib/taps.js";
import { badge, empty, icon, notice } from "./parts/basics.js";
import { chosenNose, describe } from "./parts/nose.js";
import { connectView, watchView } from "./views/connect.js";
import { recordView } from "./views/record.js";
import { recordingsView } from "./views/recordings.js";
import { gatewayView, runView } from "./views/run.js";
import { trainView } from "./views/train.js";

const STEPS = {
  connect: ["Connect", "See that every sensor works, and that warm-up is over.", connectView],
  record: ["Record", "Bring each smell to the nose when asked.", recordView],
  recordings: ["Review", "Look through the recordings, and mend their labels and marks.", recordingsView],
  train: ["Train", "Choose sensors, fit a model, and test it on recordings that it has not seen.", trainView],
  run: ["Run", "Try the model live, and teach it as you go.", runView],
};

const brand = (name) => h("p.brand", h("img", { src: "static/icon.svg", alt: "" }), h("b", "enose"), name);

function outage() {
  if (!store.failure) return null;
  const reason = store.failure.locked
    ? store.failure.message
    : `enose does not answer, so what you see is out of date. ${sentence(store.state?.stopped ?? "")}`;
  return h("div.outage", { id: "outage" }, notice("bad", reason));
}

function studio() {
  const { activity, folder } = store.state.studio;
  const current = Object.hasOwn(STEPS, route().view) ? route().view : "connect";
  const [title, purpose, view] = STEPS[current];
  const { tone, title: state } = describe(chosenNose());
  const status =
    { idle: badge("plain", "Not connected"), recording: badge("busy", "Recording") }[activity] ?? badge(tone, state);
  const step = ([name, [title]]) =>
    h("a", { href: `#${name}`, "aria-current": name === current && "page" }, icon(name), title);
  return h(
    "div.studio",
    h(
      "aside",
      brand("studio"),
      h("nav", { "aria-label": "Steps" }, Object.entries(STEPS).map(step)),
      h("p.folder", h("small", "Folder"), folder),
    ),
    h(
      "main",
      { key: current },
      h(
        "header",
        h("div", h("h1", title), h("p.hint", purpose)),
        h("div.chips", store.state.simulated && badge("warn", "Simulated"), !store.failure && status),
      ),
      outage(),
      h("div.stack", { class: store.failure && "old" }, view()),
    ),
  );
}

function single() {
  const { mode, can_change: canChange, simulated } = store.state;
  return h(
    "main.single",
    h(
      "header",
      h("h1", brand(mode)),
      h(
        "div.chips",
        simulated && badge("warn", "Simulated"),
        mode === "run" && !canChange && badge("plain", "Read-only"),
      ),
    ),
    outage(),
    h("div.stack", { class: store.failure && "old" }, mode === "run" ? gatewayView() : watchView()),
  );
}

function page() {
  if (store.state) return store.state.studio ? studio() : single();
  return h(
    "main.single",
    store.failure && empty(store.failure.locked ? "This page needs its link" : "No answer", store.failure.message),
  );
}

store.onChange = () => {
  document.title = `enose ${store.state?.mode ?? ""}`;
  patch(document.getElementById("app"), [
    page(),
    store.message && h("div.toast", { role: "status" }, h("span", store.message)),
  ]);
};

addEventListener("hashchange", ({ oldURL, newURL }) => {
  takeKey();
  const place = (url) => [/#\w*/, /row=\d+/].map((part) => url.match(part)).join();
  if (place(oldURL) !== place(newURL)) scrollTo(0, 0);
  store.onChange();
  refresh();
});
ignoreSecondTaps();
addEventListener("resize", store.onChange);
takeKey();
poll();
