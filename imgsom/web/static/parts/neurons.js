// An opened neuron. `at` is the neurons on the way to it, and `seen` the pictures that it showed.

import { address, amend, link } from "../core/address.js";
import { get, ids, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { act, tell } from "../core/state.js";
import { edit, editor, nameText } from "./names.js";
import { colorStrip } from "./photo.js";
import { faint, iconButton, spacer } from "./widgets.js";

const DEEPEST_MAP = 4;

let named = null; // the cell whose name is being typed

const cellOf = (cells, wanted) => cells.find(({ neuron }) => String(neuron) === wanted);

/** If training has moved the pictures, the address follows them, and this load is given up. */
export async function followPictures({ at, seen }, signal) {
  if (!at.length || !seen.length) return;
  const now = await get("locate", { at, seen }, signal);
  if (String(now) === String(at)) return;
  if (String(address.params.seen) === String(seen)) {
    tell(`The map has changed. These pictures are now on neuron ${now.join(" / ")}.`);
    amend({ at: now });
  }
  throw new DOMException("The neuron has moved.", "AbortError");
}

/** A name that is being typed follows its pictures too. */
export async function loadCells(at, signal) {
  const [cells, mine] = [await get("map", { at }, signal), named];
  if (mine && !at.length) {
    const [now] = await get("locate", { at: String(mine.neuron), seen: ids(mine.typical) }, signal);
    Object.assign(mine, cellOf(cells, now));
  }
  return cells;
}

export async function cellAt(at, signal) {
  const cells = await loadCells(at.slice(0, -1), signal);
  const cell = cellOf(cells, at.at(-1));
  if (!cell) throw new Error("The map has no such neuron.");
  return cell;
}

/** The server refuses if training has since moved the pictures that the user saw there. */
export function nameNeuron(neuron, name, seen) {
  return send("PUT", `neurons/${neuron}/name`, { name, seen: ids(seen) });
}

export async function accept(cells) {
  const nameAll = async (nameOf) => {
    for (const cell of cells) await nameNeuron(cell.neuron, nameOf(cell), cell.typical);
  };
  // A neuron that is cleared while others still spread a name to it is marked as nameless.
  // The second round, with all cleared, takes those marks off.
  const undo = () => act(nameAll(() => "").then(() => nameAll(() => "")));
  await act(nameAll(nameOn));
  const what = cells.length > 1 ? plural(cells.length, "suggestion") : `“${nameOn(cells[0])}”`;
  tell(`Accepted ${what}.`, undo);
}

const nameOn = (cell) => cell.label ?? cell.suggestion;

/** Whether its name is the model's word, or has come from its pictures, and not from the user. */
export const isSuggested = (cell) => Boolean(cell.count && !cell.named && nameOn(cell));

export function editNeuron(cell) {
  const mine = (named = { ...cell });
  const save = (name) => act(nameNeuron(mine.neuron, name, mine.typical));
  edit("neuron", nameOn(cell), save, () => named === mine && (named = null));
}

/** A cell's name or suggestion, which a click lets the user change. */
export function neuronName(cell, unnamed, attributes = {}) {
  const shown = nameOn(cell);
  const words = shown ? nameText(shown, !cell.named) : h("span.unnamed", {}, unnamed);
  const button = h("button.name", { onclick: () => editNeuron(cell), ...attributes }, words);
  const yes = () => accept([cell]);
  const confirm = isSuggested(cell) && iconButton("check", `Accept “${shown}”`, yes, attributes);
  const field = String(named?.neuron) === String(cell.neuron) && editor("neuron", "Name");
  return h("span.naming", {}, field || [button, confirm]);
}

export function neuronBar({ at, seen }, cell, view, ...extras) {
  const steps = at.map((_, depth) => {
    const href = link("map", { at: at.slice(0, depth), seen: depth ? seen : null });
    return h("a.step", { href }, at[depth - 1] ?? "Map");
  });
  const title = `Neuron ${cell.neuron}`;
  const choice = (name, text) =>
    h("a", { href: link(name, { at, seen }), "aria-current": name === view && "true" }, text);
  return h(
    "div.bar",
    {},
    steps,
    h("h1", {}, at.length === 1 && cell.count ? neuronName(cell, title) : title),
    colorStrip(cell.colors),
    faint(plural(cell.count, "picture")),
    spacer(),
    extras,
    at.length <= DEEPEST_MAP &&
      cell.count > 0 &&
      h("div.choices", {}, choice("pictures", "All pictures"), choice("map", "As a map")),
  );
}
