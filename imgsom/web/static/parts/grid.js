// Justified rows of any length, of which only those near the window are drawn.

import { h } from "../core/dom.js";
import { placesInUse } from "../core/place.js";
import { newShapes, ratioOf } from "./photo.js";

const [NARROWEST, WIDEST] = [0.5, 3];
const [LOWEST_ROW, HIGHEST_ROW, ROW_SHARE] = [110, 240, 0.125];
const [GAP, HEADING] = [6, 56];
const SMALL_SIDE = 320;
const SIDES = ["left", "top", "width", "height"];
const SPARE = 320; // pixels above and below, so that the keyboard has somewhere to go

let last = { inputs: [] };

const rowHeight = (width) => Math.min(Math.max(width * ROW_SHARE, LOWEST_ROW), HIGHEST_ROW);

/** The smaller one, if it has the pixels that a tile takes on this screen. */
export function thumbnailSize(picture) {
  const side = rowHeight(innerWidth) * Math.max(ratioOf(picture), 1);
  return side * devicePixelRatio <= SMALL_SIDE ? "small" : "medium";
}

export const placeOf = ({ id }) => `picture ${id}`;

/**
 * `tile(picture, attributes)` draws one. A `heading` { index, text } starts a new part.
 * `total` is how many there will be, if that is known. `need(count)` asks for more.
 */
export function grid(pictures, tile, { heading, total = pictures.length, need } = {}) {
  const main = document.querySelector("main");
  const width = Math.floor(main.clientWidth - 2 * parseFloat(getComputedStyle(main).paddingLeft));
  const inputs = [pictures, width, heading?.index, newShapes.size];
  if (inputs.some((input, at) => input !== last.inputs[at])) {
    last = { inputs, ...layOut(pictures, width, heading?.index) };
  }
  const { boxes, height, headingTop } = last;
  const above = -(main.querySelector(".grid")?.getBoundingClientRect().top ?? 0);
  const [from, to] = [above - SPARE, above + innerHeight + SPARE];
  const inUse = new Set(placesInUse());
  const tiles = [];
  boxes.forEach((box, index) => {
    if ((box.top + box.height < from || box.top > to) && !inUse.has(box.place)) return;
    const style = Object.fromEntries(SIDES.map((side) => [side, `${box[side]}px`]));
    const ratio = ratioOf(pictures[index]);
    style["--fit"] = ratio < NARROWEST || ratio > WIDEST ? "contain" : null;
    tiles.push(tile(pictures[index], { key: box.place, "data-place": box.place, style }));
  });
  const each = height / pictures.length;
  const reach = to + Math.min(scrollY, innerHeight); // until a scroll, a second search is a waste
  if (reach > height) need?.(Math.ceil(reach / each));
  const style = { height: `${each * Math.max(total, pictures.length)}px` };
  const title = heading && h("h2", { style: { top: `${headingTop}px` } }, heading.text);
  return h("div.grid", { style }, tiles, title);
}

function layOut(pictures, width, headingIndex) {
  const wanted = rowHeight(width);
  const boxes = [];
  let [top, row, sum, headingTop] = [0, [], 0, 0];
  const filling = (ratios, count) => (width - GAP * (count - 1)) / ratios;

  function endRow(height) {
    if (!row.length) return;
    let left = 0;
    for (const { ratio, place } of row) {
      const [from, to] = [left, left + ratio * height].map(Math.round);
      boxes.push({ left: from, top, width: to - from, height: Math.round(height), place });
      left += ratio * height + GAP;
    }
    [top, row, sum] = [top + Math.round(height) + GAP, [], 0];
  }

  const endPart = () => endRow(Math.min(wanted, filling(sum, row.length)));
  pictures.forEach((picture, index) => {
    if (index === headingIndex) {
      endPart();
      [headingTop, top] = [top, top + HEADING];
    }
    const ratio = Math.min(Math.max(ratioOf(picture), NARROWEST), WIDEST);
    const [without, within] = [filling(sum, row.length), filling(sum + ratio, row.length + 1)];
    if (without / wanted < wanted / within) endRow(without);
    row.push({ ratio, place: placeOf(picture) });
    sum += ratio;
  });
  endPart();
  return { boxes, height: top, headingTop };
}
