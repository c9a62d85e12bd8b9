// Pictures to look through: a click opens one, and any number can be selected.

import { address, link, openLayer } from "../core/address.js";
import { h } from "../core/dom.js";
import { fileName, number } from "../core/format.js";
import { grid } from "./grid.js";
import { leadingName } from "./names.js";
import { photo } from "./photo.js";
import { extendTo, flip, isSelected, selected } from "./selection.js";
import { iconButton } from "./widgets.js";

/** `buttons(picture)` go in its corner. The other options are those of `grid`. */
export function tiles(pictures, { buttons, ...options } = {}) {
  const isSelecting = selected(pictures).length > 0;

  function tile(picture, attributes) {
    const name = fileName(picture);
    const select = (event) => (event.shiftKey ? extendTo(pictures, picture) : flip(picture));

    function onclick(event) {
      event.preventDefault();
      event.currentTarget.focus({ preventScroll: true });
      const isByKey = event.detail === 0;
      if (event.shiftKey || event.ctrlKey || event.metaKey || (isSelecting && !isByKey)) select(event);
      else openLayer({ open: picture.id });
    }

    const href = link(address.view, { ...address.params, open: picture.id });
    const state = { "aria-pressed": String(isSelected(picture)), tabindex: -1, classes: { pick: true } };
    return h(
      "figure.tile",
      { ...attributes, classes: { selected: isSelected(picture), weak: picture.weak } },
      h("a", { href, title: name, "aria-label": name, "data-stop": true, onclick }, photo(picture)),
      iconButton("check", `Select ${name}`, select, state),
      buttons && h("div.marks", {}, buttons(picture)),
      h(
        "figcaption",
        {},
        leadingName(picture),
        picture.copies > 0 && h("span.label", {}, `+${number(picture.copies)} identical`),
        picture.estimated && h("span.label", {}, "estimate"),
      ),
    );
  }

  return h("div.tiles", { classes: { selecting: isSelecting } }, grid(pictures, tile, options));
}
