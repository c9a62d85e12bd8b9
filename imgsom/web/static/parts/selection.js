// Choosing many pictures by click, range and keyboard, and what can be done with them.

import { address, go } from "../core/address.js";
import { ids } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, plural } from "../core/format.js";
import { arrows, moveFocus } from "../core/keys.js";
import { focusedPlace } from "../core/place.js";
import { state, tell } from "../core/state.js";
import { placeOf } from "./grid.js";
import { edit, editor, judgeGuesses, nameList, rename } from "./names.js";
import { iconButton, keyButton, spacer } from "./widgets.js";

let chosen = { set: new Set() }; // and the question that it was made for, and where a range starts

/** A selection ends with its search, so that nothing is ever done to pictures out of sight. */
function current() {
  const { question } = state.shown;
  if (chosen.question !== question) chosen = { question, set: new Set() };
  return chosen;
}

export const isSelected = ({ id }) => current().set.has(id);

export const selected = (pictures) => (current().set.size ? pictures.filter(isSelected) : []);

export function flip({ id }) {
  const { set } = current();
  if (!set.delete(id)) set.add(id);
  Object.assign(chosen, { start: id, range: [] });
}

/** From the last one that was clicked. A further range from there replaces this one. */
export function extendTo(pictures, { id }, start = id) {
  const { set, range = [] } = current();
  const at = (wanted) => pictures.findIndex((picture) => picture.id === wanted);
  if (at(chosen.start) < 0) chosen.start = start;
  const [from, to] = [at(chosen.start), at(id)].toSorted((a, b) => a - b);
  range.forEach((one) => set.delete(one));
  chosen.range = ids(pictures.slice(from, to + 1)).filter((one) => !set.has(one));
  chosen.range.forEach((one) => set.add(one));
}

export function selectOnly(pictures) {
  chosen = { question: state.shown.question, set: new Set(ids(pictures)) };
}

/** A new search by examples. The measure and the filters stay, but not what else ranks. */
export function findLike(examples) {
  const { by, after, before, within, camera } = address.view === "pictures" ? address.params : {};
  go("pictures", { ...examples, by, after, before, within, camera });
}

export function moreLike(pictures) {
  const most = state.info?.limits.examples ?? 1;
  if (pictures.length > most) throw new Error(`Choose at most ${most} pictures as examples.`);
  findLike({ like: ids(pictures) });
}

async function copyPaths(pictures) {
  await navigator.clipboard.writeText(pictures.map(({ path }) => path).join("\n"));
  tell(`Copied ${plural(pictures.length, "path")}.`);
}

/** The keys that act on some pictures. `key` is that of the field in which a name is typed. */
export function actionKeys(pictures, key) {
  return {
    n: () => edit(key, "", (name) => rename(pictures, { add: name })),
    y: () => judgeGuesses(pictures, true),
    x: () => judgeGuesses(pictures, false),
    m: async () => moreLike(pictures),
    c: () => copyPaths(pictures),
  };
}

/** The buttons that do the same. */
export function actionButtons(pictures, key) {
  const [keys, isOne] = [actionKeys(pictures, key), pictures.length === 1];
  return [
    editor(key, "Add a name") ?? keyButton("Add a name", "N", keys.n),
    keyButton(`More like ${isOne ? "this" : "these"}`, "M", keys.m),
    keyButton(isOne ? "Copy path" : "Copy paths", "C", keys.c),
  ];
}

/** With nothing selected, they act on the picture in focus. `more(targets)` gives further keys. */
export function selectionKeys(pictures, selectAll, more = undefined) {
  const inFocus = () => {
    const place = focusedPlace();
    return pictures.find((picture) => placeOf(picture) === place);
  };
  const [focused, some] = [inFocus(), selected(pictures)];
  const targets = some.length ? some : focused && [focused];
  const actions = targets ? { ...actionKeys(targets, "selection"), ...more?.(targets) } : {};

  function extend(event) {
    if (!focused) return false;
    moveFocus(event);
    extendTo(pictures, inFocus() ?? focused, focused.id);
  }

  return {
    ...actions,
    ...arrows(extend, "Shift+"),
    n: targets && (() => [selectOnly(targets), actions.n()]),
    " ": ({ target }) => target.matches("[data-stop]") && Boolean(focused) && flip(focused),
    "Ctrl+a": selectAll,
    Escape: () => selectOnly([]),
  };
}

/** `more(selected)` gives further buttons. */
export function selectionBar(pictures, selectAll, more = undefined) {
  const some = selected(pictures);
  if (!some.length) return null;
  const bar = h(
    "div.bar",
    {},
    iconButton("close", "Select none", () => selectOnly([])),
    h("b", { role: "status" }, `${number(some.length)} selected`),
    h("button.quiet", { onclick: selectAll }, "Select all"),
    more?.(some),
    spacer(),
    actionButtons(some, "selection"),
  );
  return h("section.selection", { "aria-label": "Selection" }, nameList(some, "selection"), bar);
}
