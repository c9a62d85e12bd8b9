// A picture as large as its pane allows, or at full size. Panes that share a `lens` move as one.

import { h } from "../core/dom.js";
import { thumbnailSize } from "./grid.js";
import { photo, ratioOf } from "./photo.js";

const PAN_STEP = 0.1;
const SWIPE = 50; // pixels
const WAYS = { Left: [-1, 0], Right: [1, 0], Up: [0, -1], Down: [0, 1] };

const clamped = (share) => Math.min(Math.max(share, 0), 1);

export const newLens = () => ({ isOn: false, x: 0.5, y: 0.5 });

export function lensKeys(lens) {
  const pan =
    ([right, down]) =>
    () => {
      Object.assign(lens, {
        x: clamped(lens.x + right * PAN_STEP),
        y: clamped(lens.y + down * PAN_STEP),
      });
    };
  const pans = Object.entries(WAYS).map(([way, step]) => [`Shift+Arrow${way}`, pan(step)]);
  return { z: () => void (lens.isOn = !lens.isOn), ...Object.fromEntries(pans) };
}

/** `neighbors` are loaded unseen, so that they are there in time. `onswipe` gets 1 or -1. */
export function pane(picture, lens, { neighbors = [], side, overlay, onswipe } = {}) {
  function aim({ currentTarget, clientX, clientY }) {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    Object.assign(lens, {
      x: clamped((clientX - left) / width),
      y: clamped((clientY - top) / height),
    });
  }

  function frame(one) {
    const isShown = one === picture;
    const longest = side ?? Math.max(one.width, one.height);
    const style = { "--ratio": ratioOf(one), "--full": `${longest * Math.min(1, ratioOf(one))}px` };
    const sizes = isShown
      ? [thumbnailSize(one), "large", ...(lens.isOn ? ["full"] : [])]
      : ["large"];
    const images = (one.stamp ? sizes : ["large"]).map((size) => photo(one, size));
    return h("div.frame", { key: one.id, style, hidden: !isShown }, images, isShown && overlay);
  }

  const attributes = {
    classes: { zoomed: lens.isOn },
    style: { "--x": lens.x, "--y": lens.y },
    onpointermove: (event) => lens.isOn && aim(event),
    onpointerdown: ({ clientX }) => (lens.touchedAt = clientX),
    onpointerup({ pointerType, clientX }) {
      const way = lens.touchedAt - clientX;
      if (pointerType === "touch" && !lens.isOn && Math.abs(way) > SWIPE) onswipe?.(Math.sign(way));
    },
    onclick(event) {
      aim(event);
      lens.isOn = !lens.isOn;
    },
  };
  return h("div.pane", attributes, [picture, ...neighbors].map(frame));
}
