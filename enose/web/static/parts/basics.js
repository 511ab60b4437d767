// The small pieces that every view is built from.

import { h } from "../lib/dom.js";

const ICONS = {
  connect: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  record: "M12 3a9 9 0 1 0 .01 0zM12 9a3 3 0 1 0 .01 0z",
  recordings: "M4 6h.01M4 12h.01M4 18h.01M9 6h11M9 12h11M9 18h11",
  train: "M4 4v16h16M8 15l4-5 3 3 5-7",
  run: "M7 4l13 8-13 8z",
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));

export const card = (title, ...children) =>
  h("section.card", { key: title, "aria-label": title }, h("h2", title), ...children);

/** Messages shared with the terminal put commands between backticks. */
export const withCode = (text) =>
  typeof text === "string" ? text.split("`").map((part, k) => (k % 2 ? h("code", part) : part)) : text;

/** Tones, here and elsewhere: good, warn, bad, busy, found and plain. */
export const notice = (tone, ...children) =>
  h(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : null }, children.map(withCode));
export const badge = (tone, text) => h(`span.badge.${tone}`, text);

export const warnings = (texts) => texts.map((text) => notice("warn", text));

/** A link that looks like the main button, to the step that comes next. */
export const goTo = (view, text) => h("a.button.primary", { href: `#${view}` }, text);

export const empty = (title, text, ...actions) => h("section.card.empty", h("h2", title), h("p", text), ...actions);

/** With no `share`, the bar only shows that work goes on. */
export const progress = (label, share) =>
  h(
    "div.progress",
    { role: "progressbar", "aria-label": label, "aria-valuenow": share == null ? null : Math.round(100 * share) },
    h("i", { class: share == null && "endless", style: share == null ? null : `width: ${100 * share}%` }),
  );

export const suggestions = (id, values) => h("datalist", { id }, ...values.map((value) => h("option", { value })));
