// A picture as it is on disk now, which may not be as it was indexed.

import { imageUrl } from "../core/api.js";
import { h } from "../core/dom.js";
import { fileName, isInside } from "../core/format.js";
import { redraw, state } from "../core/state.js";

const [TRIES, RETRY_MILLISECONDS] = [3, 1500];
const SAME_SHAPE = 0.03;

/** By stamp, the width over the height of the files whose shape has changed since indexing. */
export const newShapes = new Map();

const failures = new Map();

export const ratioOf = ({ stamp, width, height }) => newShapes.get(stamp) ?? width / height;

export function absence({ path }) {
  const folders = state.info?.folders ?? [];
  return folders.some((one) => !one.online && isInside(path, one.path))
    ? "offline"
    : "deleted or moved";
}

export const photoUrl = ({ id, stamp }, size) => imageUrl(`pictures/${id}/jpeg/${size}`, { stamp });

export function photo(picture, size = "medium", attributes = {}) {
  const missing = (why) =>
    h("span.photo.missing", { key: size }, h("b.label", {}, fileName(picture)), h("span", {}, why));
  if (!picture.stamp) return missing(absence(picture));
  const src = photoUrl(picture, size);
  const key = `${state.era} ${src}`;
  const failure = failures.get(key) ?? { count: 0 };
  if (failure.isWaiting) return missing(failure.count < TRIES ? "" : "cannot be read");

  function onerror() {
    failures.set(key, Object.assign(failure, { count: failure.count + 1, isWaiting: true }));
    if (failure.count === TRIES) return;
    setTimeout(() => {
      failure.isWaiting = false;
      redraw();
    }, RETRY_MILLISECONDS);
  }

  function onload({ target: { naturalWidth: width, naturalHeight: height } }) {
    const rounding = 1 / Math.min(width, height);
    const isSame = Math.abs(width / height / ratioOf(picture) - 1) < SAME_SHAPE + rounding;
    return !isSame && newShapes.set(picture.stamp, width / height);
  }

  return h("img.photo", { key, alt: "", draggable: "false", src, ...attributes, onload, onerror });
}

export function colorStrip(colors) {
  return h(
    "span.strip",
    {},
    colors.map((background) => h("i", { style: { background } })),
  );
}
