// The small things that every view is made of.

import { amend, closeLayer } from "../core/address.js";
import { h } from "../core/dom.js";
import { lastPart } from "../core/format.js";
import { onKeys } from "../core/keys.js";
import { state } from "../core/state.js";

const ICONS = {
  back: "M10 3 5 8l5 5",
  check: "m3 8.5 3.2 3.2L13 4.5",
  close: "m4 4 8 8m0-8-8 8",
  edit: "m3 13 .7-3L11 2.7 13.3 5 6 12.3z",
  filter: "M2.5 4h11M4.5 8h7M6.5 12h3",
  minus: "M3.5 8h9",
  next: "m6 3 5 5-5 5",
  picture: "M2 3h12v10H2zm0 8 3.5-3.5L9 11l2-2 3 3M10.7 6h.1",
  plus: "M3.5 8h9M8 3.5v9",
  search: "M7 2.5a4.5 4.5 0 1 0 .01 0M10.3 10.3 14 14",
};

export function icon(name) {
  const attributes = { viewBox: "0 0 16 16", "aria-hidden": "true" };
  return h("svg.icon", attributes, h("path", { d: ICONS[name] }));
}

export function iconButton(name, label, onclick, attributes = {}) {
  const named = { type: "button", key: name, title: label, "aria-label": label };
  return h("button.round", { ...named, onclick, ...attributes }, icon(name));
}

/** A button that shows the key that does the same. */
export function keyButton(text, key, onclick, attributes = {}) {
  const hint = h("kbd", { "aria-hidden": "true" }, key);
  return h("button", { type: "button", key: text, onclick, ...attributes }, text, hint);
}

export const faint = (...children) => h("span.faint", {}, children);

export const spacer = () => h("span.spacer");

export const progressBar = ([, done, total]) =>
  h("progress", total ? { value: done, max: total } : {});

/** Its folders are faint, a line breaks between them, and no script turns the text around it. */
export function pathText(path) {
  const name = lastPart(path);
  const folders = path.slice(0, -name.length).split(/(?<=[\\/])/);
  return h("bdi.path", {}, faint(folders.map((folder) => [folder, h("wbr")])), h("bdi", {}, name));
}

export function toggle(label, checked, onchange) {
  const attributes = { type: "checkbox", role: "switch", checked };
  const input = h("input", { ...attributes, onchange: ({ target }) => onchange(target.checked) });
  return h("label.toggle", { key: label }, input, label);
}

/** What stands in for pictures that are absent, on their way, or out of reach. */
export function notice(title, text, ...extras) {
  return h("div.notice", { role: "status" }, h("h2", {}, title), h("p", {}, text), extras);
}

export function banner(kind, text, ...extras) {
  return h(`div.banner.${kind}`, { role: "status" }, h("p", {}, text), extras);
}

export function undoLast() {
  const { undo } = state.toast ?? {};
  if (!undo) return false;
  state.toast = null;
  return undo();
}

export function toast() {
  const { text, undo } = state.toast ?? {};
  const button = undo && keyButton("Undo", "U", undoLast);
  return h("div.toast", { role: "alert", hidden: !text }, h("p", {}, text), button);
}

/** A dialog over the view. All beneath it is out of reach, so it brings its own toast. */
export function layer(kind, { label, onclose, onkeydown }, ...children) {
  const attributes = {
    "aria-label": label,
    tabindex: -1,
    onkeydown,
    oncreate(dialog) {
      dialog.showModal();
      dialog.focus();
    },
    oncancel(event) {
      event.preventDefault();
      onclose();
    },
    onclose, // a browser does not let every Escape be cancelled
  };
  return h(`dialog.${kind}`, attributes, children, toast());
}

/** A layer on the file that a `param` names, which steps to the `previous` and `next` if any. */
export function steppingLayer(kind, { label, param, previous, next, keys, position, extra }, body) {
  const onclose = () => closeLayer(param);
  const [back, on] = [previous, next].map((to) => to && (() => amend({ [param]: to.id })));
  const stepper = (name, text, step) =>
    iconButton(name, text, step, { "aria-disabled": String(!step), classes: { repeats: true } });
  const steps = [stepper("back", "Previous", back), faint(position), stepper("next", "Next", on)];
  const close = iconButton("close", "Close", onclose);
  const onkeydown = onKeys({ ArrowLeft: back, ArrowRight: on, ...keys });
  const bar = h("div.bar", {}, close, spacer(), steps, spacer(), extra);
  return layer(kind, { label, onclose, onkeydown }, bar, body);
}
