// A grid of any length that fetches and holds only the rows in view.

import { fill, h } from "../dom.js";
import { tile } from "./pictures.js";

const PAGE = 60;
const [SMALLEST_CELL, FEWEST_COLUMNS] = [190, 3];
const SPARE_ROWS = 1; // above and below, so that the keyboard has somewhere to go

/** `fetchPage(offset, k)` gives pictures. Call `layOut` once the element is on the page. */
export function longGrid(count, fetchPage, signal) {
  const element = h("div.long-grid");
  const pages = new Map();
  const slots = new Map();
  let columns, cell;

  function layOut() {
    columns = Math.max(FEWEST_COLUMNS, Math.floor(element.clientWidth / SMALLEST_CELL));
    cell = element.clientWidth / columns;
    element.style.setProperty("--cell", `${cell}px`);
    element.style.height = `${Math.ceil(count / columns) * cell}px`;
    slots.forEach(place);
    update();
  }

  function place(slot, index) {
    slot.style.translate = `${(index % columns) * cell}px ${Math.floor(index / columns) * cell}px`;
  }

  function update() {
    const above = -element.getBoundingClientRect().top;
    const first = Math.max(0, (Math.floor(above / cell) - SPARE_ROWS) * columns);
    const end = Math.min(count, (Math.ceil((above + innerHeight) / cell) + SPARE_ROWS) * columns);
    for (const [index, slot] of slots) {
      if (index >= first && index < end) continue;
      slot.querySelector("img")?.removeAttribute("src"); // cancels its download
      slot.remove();
      slots.delete(index);
    }
    for (let index = first; index < end; index++) if (!slots.has(index)) add(index);
  }

  async function add(index) {
    const slot = h("div.slot");
    const previous = slots.get(index - 1);
    previous ? previous.after(slot) : element.prepend(slot);
    slots.set(index, slot);
    place(slot, index);
    const picture = (await page(Math.floor(index / PAGE)))[index % PAGE];
    if (picture && slot.isConnected) fill(slot, tile(picture));
  }

  function page(number) {
    if (!pages.has(number)) {
      pages.set(number, fetchPage(number * PAGE, PAGE));
      pages.get(number).catch(() => pages.delete(number));
    }
    return pages.get(number);
  }

  addEventListener("scroll", () => element.isConnected && update(), { signal });
  addEventListener("resize", () => element.isConnected && layOut(), { signal });
  return { element, layOut };
}
