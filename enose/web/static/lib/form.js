// Inputs whose text outlives a reload, and requests whose refusals are shown beside the input at fault.

import { post } from "./api.js";
import { h } from "./dom.js";
import { announce, redraw, refresh } from "./store.js";

const drafts = JSON.parse(sessionStorage.getItem("drafts") ?? "{}");
const refusals = new Map();
const pending = new Set();

export class Form {
  /** `defaults` holds each field's value until the user changes it. */
  constructor(id, defaults = {}) {
    this.id = id;
    this.values = { ...defaults, ...drafts[id] };
    this.busy = pending.has(id);
  }

  set(name, value) {
    this.values[name] = value;
    this.#keep({ ...drafts[this.id], [name]: value });
    if (refusals.get(this.id)?.field === name) refusals.delete(this.id);
    redraw();
  }

  reset() {
    this.#keep(undefined);
    redraw();
  }

  #keep(draft) {
    drafts[this.id] = draft;
    sessionStorage.setItem("drafts", JSON.stringify(drafts));
  }

  /** Post, unless this form's last request is still under way. Resolves to the answer, or to null. */
  async send(path, body = this.values) {
    if (pending.has(this.id)) return null;
    pending.add(this.id);
    refusals.delete(this.id);
    redraw();
    const answer = await post(path, body).catch((refusal) => void refusals.set(this.id, refusal));
    if (answer?.message) announce(answer.message);
    await refresh();
    pending.delete(this.id);
    redraw();
    document.getElementById(`${this.id}-${refusals.get(this.id)?.field}`)?.focus();
    return answer ?? null;
  }

  /** A `<form>` that calls `submit`, and shows a refusal that concerns none of its fields. */
  element(submit, ...children) {
    const onsubmit = (event) => (event.preventDefault(), submit());
    return h(
      "form",
      { key: this.id, id: this.id, onsubmit, novalidate: true, "aria-busy": String(this.busy) },
      ...children,
      this.error(),
    );
  }

  /** The refusal of one field or, with no name, of the form as a whole. */
  error(name) {
    const refusal = refusals.get(this.id);
    const field = refusal?.field in this.values ? refusal.field : undefined;
    return (
      refusal && field === name && h("p.error", { role: "alert", id: `${this.id}-${name}-error` }, refusal.message)
    );
  }

  /** A bare input; with `options`, as pairs of value and text, a menu. */
  input(name, { options, tag = options ? "select" : "input", ...props } = {}) {
    const invalid = Boolean(this.error(name));
    return h(
      tag,
      {
        id: `${this.id}-${name}`,
        value: this.values[name],
        oninput: (event) => this.set(name, event.target.value),
        autocomplete: "off",
        "aria-invalid": String(invalid),
        "aria-describedby": invalid && `${this.id}-${name}-error`,
        ...props,
      },
      options?.map(([value, text]) => h("option", { value }, text)),
    );
  }

  /** An input with its label, its hint and its refusal. */
  field(name, label, { hint, ...props } = {}) {
    const caption = h("label", { for: `${this.id}-${name}` }, label);
    return h("div.field", caption, this.input(name, props), this.error(name) || (hint && h("p.hint", hint)));
  }

  number(name, label, props) {
    return this.field(name, label, { inputmode: "decimal", ...props });
  }

  /** Radio buttons, from rows of value, title and explanation. */
  choice(name, legend, rows) {
    const button = (value) =>
      h("input", { type: "radio", name, checked: this.values[name] === value, onchange: () => this.set(name, value) });
    const option = ([value, title, text]) =>
      h("label.option", button(value), h("span", h("b", title), h("small", text)));
    return h("fieldset.options", h("legend", legend), rows.map(option));
  }
}

/** A button that makes one request. */
export function action(id, label, path, body = {}, kind = "") {
  const form = new Form(id);
  return form.element(() => form.send(path, body), h("button", { class: kind }, label));
}
