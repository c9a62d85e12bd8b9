// The picture that `open` names, large and over its list, with all that is known of it.

import { address, amend, link } from "../core/address.js";
import { h } from "../core/dom.js";
import { bytes, dimensions, fileName, folderOf, number } from "../core/format.js";
import { lookUp } from "../core/look-up.js";
import { nameList } from "./names.js";
import { lensKeys, newLens, pane } from "./pane.js";
import { absence, newShapes } from "./photo.js";
import { actionButtons, actionKeys, flip, isSelected } from "./selection.js";
import { faint, notice, pathText, steppingLayer, toggle } from "./widgets.js";

const GRID = 6;
const [SEARCHED_COLORS, LISTED_TWINS, AHEAD] = [5, 5, 10];

let [lens, showsLines, last] = [newLens(), false, {}];

/** `more` says whether the list goes on, and `need(count)` asks for that. */
export function viewer(pictures, { more, need } = {}) {
  const id = Number(address.params.open);
  if (!id) {
    [lens, last] = [newLens(), {}];
    return null;
  }
  const index = pictures.findIndex((picture) => picture.id === id);
  const { value: details, error } = lookUp("details", `pictures/${id}`);
  // One that has left the list, as by losing a name, stays open between its old neighbors.
  const [before, after] = index >= 0 ? [index - 1, index + 1] : [last.index - 1, last.index];
  const picture = details?.picture ?? pictures[index] ?? (last.picture?.id === id && last.picture);
  last = { picture, index: index >= 0 ? index : last.index };
  if (index + AHEAD > pictures.length) need?.(index + AHEAD);

  const [previous, next, isListed] = [pictures[before], pictures[after], index >= 0];
  const keys = {
    ...lensKeys(lens),
    ...(picture && actionKeys([picture], `viewer ${id}`)),
    " ": ({ target }) => isListed && target.matches("dialog") && flip(picture),
  };
  const count = `${number(pictures.length)}${more ? "+" : ""}`;
  const position = isListed && `${number(index + 1)} of ${count}`;
  const extra = isListed && toggle("Selected", isSelected(picture), () => flip(picture));
  const neighbors = [next, pictures[after + 1], previous].filter(Boolean);
  const onswipe = (way) => amend({ open: (way > 0 ? next : previous)?.id ?? id });
  const body = picture
    ? [
        pane(picture, lens, { neighbors, overlay: lines(picture), onswipe }),
        about(picture, details, error),
      ]
    : error && notice("This cannot be shown", error.message);
  const options = { label: "Picture", param: "open", previous, next, keys, position, extra };
  return steppingLayer("viewer", options, body);
}

function about(picture, details, error) {
  const { id, path, stamp, taken_at: taken, camera, neuron } = picture;
  const search = (params, text) => h("a", { href: link("pictures", params) }, text);
  const size = [dimensions(picture), details?.bytes != null && faint(` · ${bytes(details.bytes)}`)];
  const twins = details?.identical ?? [];
  const warning =
    (error && !error.isPassing && "It is no longer in the index.") ||
    (!stamp && `The file is ${absence(picture)}.`) ||
    (newShapes.has(stamp) && "The file has changed since it was indexed.");
  return h(
    "aside.about",
    {},
    h("h1", {}, fileName(picture)),
    warning && h("p.warning", {}, warning),
    nameList([picture], `viewer ${id}`),
    h("div.bar", {}, actionButtons([picture], `viewer ${id}`)),
    h(
      "dl",
      {},
      fact("Size", size),
      taken && fact("Taken", search(day(taken), taken.slice(0, 10)), ` ${taken.slice(11, 16)}`),
      camera && fact("Camera", search({ camera }, camera)),
      fact("Folder", search({ within: folderOf(path) }, pathText(folderOf(path)))),
      twins.length > 0 && fact("Identical", listed(twins)),
      fact("Neuron", search({ at: String(neuron), seen: id }, String(neuron))),
      stamp && fact("Palette", palette(picture)),
    ),
    stamp && toggle("Grid and lines", showsLines, (wanted) => void (showsLines = wanted)),
  );
}

const fact = (term, ...values) => h("div", { key: term }, h("dt", {}, term), h("dd", {}, values));

function day(time) {
  const next = new Date(Date.parse(time.slice(0, 10)) + 24 * 3600 * 1000);
  return { after: time.slice(0, 10), before: next.toJSON()?.slice(0, 10) };
}

function listed(paths) {
  const rest = paths.length - LISTED_TWINS;
  const shown = paths.slice(0, LISTED_TWINS).map((path) => h("p", {}, pathText(path)));
  return [shown, rest > 0 && faint(`and ${number(rest)} more`)];
}

function palette({ id, stamp }) {
  const { value: colors = [] } = lookUp("palette", `pictures/${id}/palette`, stamp);
  const swatch = ({ hex, name, share }) =>
    h("i", { title: `${name} ${hex}`, style: { background: hex, "flex-grow": share * 100 } });
  const main = colors.toSorted((a, b) => b.share - a.share).slice(0, SEARCHED_COLORS);
  const color = main.map(({ hex, share }) => `${hex}:${Math.max(1, Math.floor(share * 100))}%`);
  const href = main.length > 0 && link("pictures", { color });
  const attributes = { href, "aria-label": "Find pictures with these colors" };
  return h("a.strip.palette", attributes, colors.map(swatch));
}

function lines({ id, stamp }) {
  if (!showsLines || !stamp) return null;
  const { value: found = [] } = lookUp("lines", `pictures/${id}/lines`, stamp);
  const cuts = Array.from({ length: GRID - 1 }, (_, index) => (index + 1) / GRID);
  return h(
    "svg.lines",
    { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
    h("path.cuts", { d: cuts.map((at) => `M${at} 0V1M0 ${at}H1`).join("") }),
    h("path.hough", { d: found.map(([x1, y1, x2, y2]) => `M${x1} ${y1}L${x2} ${y2}`).join("") }),
  );
}
