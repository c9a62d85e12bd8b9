// Pictures to look through: a click opens one, and any number can be selected.

import { address, link, openLayer } from "../core/address.js";
import { h } from "../core/dom.js";
import { fileName, number, plural } from "../core/format.js";
import { onKeys } from "../core/keys.js";
import { grid, thumbnailSize } from "./grid.js";
import { leadingName } from "./names.js";
import { photo } from "./photo.js";
import { extendTo, flip, isSelected, selected } from "./selection.js";
import { iconButton } from "./widgets.js";

const TOUCH = matchMedia("(hover: none)");

let active = null; // the one place that needs buttons, which are most of what a tile costs to draw

function activate({ target }) {
  const before = active;
  active = target.closest("[data-place]")?.dataset.place;
  return active !== before;
}

/** `buttons(picture)` go in its corner. The other options are those of `grid`. */
export function tiles(pictures, { buttons, ...options } = {}) {
  const isSelecting = selected(pictures).length > 0;

  function tile(picture, attributes) {
    const name = fileName(picture);
    const select = (event) => (event.shiftKey ? extendTo(pictures, picture) : flip(picture));
    const open = () => openLayer({ open: picture.id });

    function onclick(event) {
      event.preventDefault();
      event.currentTarget.focus({ preventScroll: true });
      if (event.shiftKey || event.ctrlKey || event.metaKey || isSelecting) select(event);
      else open();
    }

    const href = link(address.view, { ...address.params, open: picture.id });
    const onkeydown = onKeys({ Enter: open });
    const opener = { href, title: name, "aria-label": name, "data-stop": true, onclick, onkeydown };
    const isActive = attributes.key === active;
    const picker = { "aria-pressed": String(isSelected(picture)), classes: { pick: true } };
    // A lazy one is asked for a frame later, so that thirty requests do not hold up the first.
    const source = picture.inline ? { src: picture.inline } : { loading: "lazy" };
    const image = photo(picture, thumbnailSize(picture), source);
    const rough = picture.rough && h("img.photo.rough", { src: picture.rough, alt: "" });
    return h(
      "figure.tile",
      { ...attributes, classes: { selected: isSelected(picture) } },
      h("a", opener, rough, image, labels(picture)),
      (isActive || isSelecting || TOUCH.matches) &&
        iconButton("check", `Select ${name}`, select, { ...picker, tabindex: -1 }),
      isActive && buttons && h("div.marks", {}, buttons(picture)),
    );
  }

  const events = { onpointermove: activate, onfocusin: activate };
  const classes = { selecting: isSelecting };
  return h("div.tiles", { ...events, classes }, grid(pictures, tile, options));
}

function labels(picture) {
  const mark = (text, title) => h("span.label.mark", { title }, text);
  const { copies, estimated } = picture;
  return h(
    "span.labels",
    {},
    leadingName(picture),
    copies > 0 && mark(`+${number(copies)}`, `And ${plural(copies, "identical file")}`),
    estimated && mark("≈", "An estimate: the model has not seen this picture yet"),
  );
}
