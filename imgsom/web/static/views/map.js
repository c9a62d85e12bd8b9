// The map, or with `at` the map of one neuron's pictures.

import { amend, link } from "../core/address.js";
import { ids } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, plural } from "../core/format.js";
import { focusedPlace } from "../core/place.js";
import {
  accept,
  cellAt,
  editNeuron,
  followPictures,
  isSuggested,
  loadCells,
  neuronBar,
  neuronName,
} from "../parts/neurons.js";
import { colorStrip, photo } from "../parts/photo.js";
import { faint, spacer, toggle } from "../parts/widgets.js";

const CROWDED = 300;

const placeOf = ({ neuron }) => `neuron ${neuron}`;

export const mapView = {
  passive: ["distances"],
  title: () => "Map",

  async load(params, _, signal) {
    await followPictures(params, signal);
    const { at } = params;
    const [cells, opened] = await Promise.all([
      loadCells(at, signal),
      at.length ? cellAt(at, signal) : null,
    ]);
    const total = opened ? undefined : cells.reduce((sum, cell) => sum + cell.count, 0);
    return { cells, opened, total };
  },

  draw({ cells, opened }, params) {
    const [rows, columns] = cells.at(-1).neuron.map((last) => last + 1);
    const gaps = cells.map((cell) => cell.gap);
    const [least, most] = [Math.min(...gaps), Math.max(...gaps)];
    const mosaic = h(
      "div.mosaic",
      { style: { "--rows": rows, "--columns": columns } },
      cells.map((cell) => neuronCell(cell, params.at, (cell.gap - least) / (most - least || 1))),
    );
    const isShown = Boolean(params.distances);
    const controls = [
      isShown && h("span.legend.faint", {}, "alike", h("i"), "a border"),
      toggle("Distances", isShown, (wanted) => amend({ distances: wanted ? 1 : null })),
    ];
    const bar = opened ? neuronBar(params, opened, "map", controls) : mapBar(cells, controls);
    return h("div.map", { classes: { distances: isShown } }, bar, mosaic);
  },

  keys({ cells, opened }) {
    const cell = !opened && cells.find((one) => placeOf(one) === focusedPlace());
    if (!cell) return {};
    const name = () => editNeuron(cell);
    return { n: name, F2: name, y: () => isSuggested(cell) && accept([cell]) };
  },
};

function mapBar(cells, controls) {
  const suggested = cells.filter(isSuggested);
  const all = `Accept ${plural(suggested.length, "suggestion")}`;
  return h(
    "div.bar",
    {},
    h("h1", {}, "Map"),
    h("span.faint.hint", {}, "Pictures that are alike lie close together"),
    spacer(),
    controls,
    suggested.length > 0 && h("button", { onclick: () => accept(suggested) }, all),
    h("a.button", { href: link("name") }, "Name neurons"),
  );
}

function neuronCell(cell, at, distance) {
  const attributes = { key: placeOf(cell), style: { "--distance": distance } };
  if (!cell.count) return h("div.cell.empty", attributes);
  const isOutermost = !at.length;
  const view = isOutermost && cell.count > CROWDED ? "map" : "pictures";
  const opener = h(
    "a.typical",
    {
      href: link(view, { at: [...at, String(cell.neuron)], seen: ids(cell.typical) }),
      "aria-label": `Neuron ${cell.neuron}, ${plural(cell.count, "picture")}`,
      "data-stop": true,
    },
    cell.typical.map((picture) => photo(picture, "small", { loading: "lazy" })),
  );
  return h(
    "div.cell",
    { ...attributes, "data-place": placeOf(cell) },
    opener,
    colorStrip(cell.colors),
    isOutermost && neuronName(cell, "Add a name", { tabindex: -1 }),
    faint(number(cell.count)),
  );
}
