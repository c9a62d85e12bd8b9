// The heading of an opened neuron. Its `path` is the neurons on the way, the outermost first.

import { link } from "../address.js";
import { get } from "../api.js";
import { faint, h, spacer } from "../dom.js";
import { plural } from "../format.js";
import { neuronName } from "./naming.js";
import { colorStrip } from "./pictures.js";

const DEEPEST_MAP = 4;

export async function cellAt(path, signal) {
  const cells = await get("map", { zoom: path.slice(0, -1) }, signal);
  const cell = cells.find(({ neuron }) => String(neuron) === path.at(-1));
  if (!cell) throw new Error("The map has no such neuron.");
  return cell;
}

export function neuronBar(path, cell, view, ...extras) {
  const steps = path.map((_, depth) =>
    h("a.step", { href: link("map", { at: path.slice(0, depth) }) }, path[depth - 1] ?? "Map"),
  );
  const title = `Neuron ${cell.neuron}`;
  const choice = (name, text) =>
    h("a", { href: link(name, { at: path }), "aria-current": name === view && "true" }, text);
  return h(
    "div.bar",
    {},
    steps,
    h("h1", {}, path.length === 1 ? neuronName(cell, title) : title),
    colorStrip(cell.colors),
    faint(plural(cell.count, "picture"), view === "neuron" && ", most typical first"),
    spacer(),
    ...extras,
    path.length <= DEEPEST_MAP &&
      h("div.choices", {}, choice("neuron", "All pictures"), choice("map", "As a map")),
  );
}
