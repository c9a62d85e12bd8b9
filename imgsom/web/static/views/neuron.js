// All the pictures of one neuron, the most typical first.

import { get } from "../api.js";
import { h, notice } from "../dom.js";
import { longGrid } from "../parts/long-grid.js";
import { cellAt, neuronBar } from "../parts/trail.js";

export async function neuronView(params, signal) {
  const path = params.getAll("at");
  const cell = await cellAt(path, signal);
  if (!cell.count) return notice("No pictures", "This neuron lies between others, and is empty.");
  const where = { neuron: path.at(-1), zoom: path.slice(0, -1) };
  const fetchPage = (offset, k) => get("search", { ...where, offset, k }, signal);
  const { element, layOut } = longGrid(cell.count, fetchPage, signal);
  return h("div", { onshown: layOut }, neuronBar(path, cell, "neuron"), element);
}
