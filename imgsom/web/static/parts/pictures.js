// A picture, a picture that leads to its like, and rows of those.

import { link } from "../address.js";
import { jpegUrl } from "../api.js";
import { h } from "../dom.js";
import { fileName } from "../format.js";

const [NARROWEST, WIDEST] = [0.4, 3];

export function photo(picture, size = "medium", loading = "lazy") {
  const image = h("img", { loading, src: jpegUrl(picture, size), alt: "", draggable: "false" });
  const frame = h("span.photo", {}, image);
  image.addEventListener("load", () => frame.classList.add("loaded"));
  image.addEventListener("error", () => frame.classList.add("missing"));
  return frame;
}

export function tile(picture, ...extras) {
  const ratio = Math.min(Math.max(picture.width / picture.height, NARROWEST), WIDEST);
  const name = fileName(picture);
  const href = link("similar", { id: picture.id });
  return h(
    "figure.tile",
    { style: { "--ratio": ratio }, "data-id": picture.id },
    h("a", { href, "aria-label": name, "data-stop": true }, photo(picture)),
    h("figcaption", {}, name, picture.copies > 0 && ` +${picture.copies} identical`),
    ...extras,
  );
}

/** Justified rows, which keep each picture's shape. */
export const rows = (tiles) => h("div.rows", {}, tiles);

export function colorStrip(colors) {
  return h("span.strip", {}, colors.map((background) => h("i", { style: { background } })));
}
