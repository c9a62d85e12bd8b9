// The map, or with `at` the map of one neuron's pictures.

import { amend, link } from "../address.js";
import { get } from "../api.js";
import { faint, h, spacer, toggle } from "../dom.js";
import { number, plural } from "../format.js";
import { neuronName } from "../parts/naming.js";
import { colorStrip, photo } from "../parts/pictures.js";
import { cellAt, neuronBar } from "../parts/trail.js";

const CROWDED = 300;

export async function mapView(params, signal) {
  const path = params.getAll("at");
  const [cells, opened] = await Promise.all([
    get("map", { zoom: path }, signal),
    path.length && cellAt(path, signal),
  ]);
  const [rows, columns] = cells.at(-1).neuron.map((last) => last + 1);
  const gaps = cells.map((cell) => cell.gap);
  const [least, most] = [Math.min(...gaps), Math.max(...gaps)];
  const mosaic = h(
    "div.mosaic",
    { style: { "--rows": rows, "--columns": columns } },
    cells.map((cell) => neuronCell(cell, path, (cell.gap - least) / (most - least || 1))),
  );
  const legend = h("span.legend.faint", {}, "alike", h("i"), "a border");
  const distances = toggle("Distances", params.has("distances"), (shown) =>
    amend("map", { at: path, distances: shown ? 1 : null }),
  );
  const controls = [legend, distances];
  const bar = opened ? neuronBar(path, opened, "map", ...controls) : mapBar(controls);
  return h("div.map", {}, bar, mosaic);
}

function mapBar(controls) {
  return h(
    "div.bar",
    {},
    h("h1", {}, "Map"),
    h("span.faint.hint", {}, "Pictures that are alike lie close together"),
    spacer(),
    controls,
    h("a.button", { href: link("name") }, "Name neurons"),
  );
}

function neuronCell(cell, path, distance) {
  const style = { "--distance": distance };
  if (!cell.count) return h("div.cell.empty", { style });
  const outermost = !path.length;
  const view = outermost && cell.count > CROWDED ? "map" : "neuron";
  const opener = h(
    "a.typical",
    {
      href: link(view, { at: [...path, String(cell.neuron)] }),
      "aria-label": `Neuron ${cell.neuron}, ${plural(cell.count, "picture")}`,
      "data-stop": true,
    },
    cell.typical.map((picture) => photo(picture, "small")),
  );
  const name = outermost && neuronName(cell, "Add a name");
  if (name) {
    name.tabIndex = -1;
    opener.addEventListener("keydown", (event) => {
      if (!["n", "F2"].includes(event.key) || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      name.click();
    });
  }
  const count = faint(number(cell.count));
  return h("div.cell", { style }, opener, colorStrip(cell.colors), name, count);
}
