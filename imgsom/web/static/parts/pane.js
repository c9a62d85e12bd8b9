// A picture as large as its pane allows, or at full size. Panes that share a `lens` move as one.

import { h } from "../core/dom.js";
import { arrows } from "../core/keys.js";
import { thumbnailSize } from "./grid.js";
import { photo, ratioOf } from "./photo.js";

const PAN_STEP = 0.1;
const SWIPE = 50; // pixels

function aimAt(lens, ...shares) {
  [lens.x, lens.y] = shares.map((share) => Math.min(Math.max(share, 0), 1));
}

export const newLens = () => ({ isOn: false, x: 0.5, y: 0.5 });

export function lensKeys(lens) {
  function pan({ key }) {
    const step = (more, less) => PAN_STEP * (key.endsWith(more) - key.endsWith(less));
    aimAt(lens, lens.x + step("Right", "Left"), lens.y + step("Down", "Up"));
  }

  return { z: () => void (lens.isOn = !lens.isOn), ...arrows(pan, "Shift+") };
}

/** `neighbors` are loaded unseen, so that they are there in time. `onswipe` gets 1 or -1. */
export function pane(picture, lens, { neighbors = [], side, overlay, onswipe } = {}) {
  function aim({ currentTarget, clientX, clientY }) {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    aimAt(lens, (clientX - left) / width, (clientY - top) / height);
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
