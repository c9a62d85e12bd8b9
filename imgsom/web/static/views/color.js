// Search by up to five colors. Each `c` in the address is a color and its share: 2b7a8c-40.

import { amend, record } from "../address.js";
import { get } from "../api.js";
import { fill, h, notice } from "../dom.js";
import { rows, tile } from "../parts/pictures.js";
import { LEAST_SHARE, shareBar, total } from "../parts/share-bar.js";

const MOST_COLORS = 5;
const [FIRST_SHARE, NEXT_SHARE] = [50, 25];
const ADDRESS_REST_MILLISECONDS = 200; // browsers limit how often the address may change
const SWATCHES = {
  red: "#c62f2a", orange: "#e8822e", yellow: "#ecc83a", lime: "#8fae3e", green: "#3f7535",
  teal: "#1f7f86", "sky blue": "#7fb2e0", blue: "#2c5cb0", navy: "#1b2850", purple: "#6f4397",
  pink: "#e283ab", brown: "#6e4a2d", sand: "#d2b88f", white: "#f4f4f2", gray: "#8b8c8e",
  black: "#111112",
};

export async function colorView(params, signal) {
  const wishes = parse(params.getAll("c"));
  const [bar, found] = [h("div"), h("div")];
  const search = follower(wishes, found, signal);
  const address = () => ({ c: wishes.map(({ hex, share }) => `${hex.slice(1)}-${share}`) });
  let addressTimer;

  function onchange() {
    clearTimeout(addressTimer);
    const write = () => signal.aborted || amend("color", address());
    addressTimer = setTimeout(write, ADDRESS_REST_MILLISECONDS);
    search();
  }

  function edit(apply) {
    apply();
    record("color", address());
    draw();
    if (!swatches.contains(document.activeElement) || swatches.disabled) {
      (bar.querySelector(".grip") ?? swatches.elements[0]).focus();
    }
    search();
  }

  function draw() {
    const onremove = (index) => edit(() => wishes.splice(index, 1));
    fill(bar, shareBar(wishes, { onchange, onremove }));
    swatches.disabled = wishes.length >= MOST_COLORS;
  }

  const swatches = swatchRow((hex) => edit(() => add(wishes, hex)));
  draw();
  await search();
  return h("div.color", {}, h("div.bar", {}, h("h1", {}, "Color"), swatches), bar, found);
}

function parse(texts) {
  const wishes = [];
  for (const text of texts.slice(0, MOST_COLORS)) {
    const [, hex, wanted] = text.match(/^([0-9a-f]{6})-(\d+)$/i) ?? [];
    const share = Math.min(wanted, 100 - total(wishes));
    if (share >= LEAST_SHARE) wishes.push({ hex: `#${hex}`, share });
  }
  return wishes;
}

/** Where there is no room for a new color, the largest ones give way. */
function add(wishes, hex) {
  wishes.push({ hex, share: wishes.length ? NEXT_SHARE : FIRST_SHARE });
  while (total(wishes) > 100) wishes.reduce((a, b) => (b.share > a.share ? b : a)).share--;
}

function swatchRow(pick) {
  const buttons = Object.entries(SWATCHES).map(([name, hex]) => {
    const label = { title: name, "aria-label": `Add ${name}` };
    return h("button.swatch", { ...label, style: { background: hex }, onclick: () => pick(hex) });
  });
  const label = { title: "Another color", "aria-label": "Add another color" };
  const picker = h("input", { ...label, type: "color", onchange: () => pick(picker.value) });
  return h("fieldset.swatches", {}, buttons, h("span.swatch.any", {}, picker));
}

/** A search that keeps up with a drag: one request at a time, and the last is never dropped. */
function follower(wishes, found, signal) {
  let [busy, outdated] = [false, false];
  return async () => {
    outdated = true;
    if (busy) return;
    busy = true;
    try {
      while (outdated) {
        outdated = false;
        fill(found, await pictures(wishes, found, signal));
      }
    } finally {
      busy = false;
    }
  };
}

async function pictures(wishes, found, signal) {
  if (!wishes.length) return notice("Pick a color", "Add up to five, then drag their shares.");
  const color = wishes.map(({ hex, share }) => `${hex}:${share}%`);
  const matches = await get("search", { color }, signal);
  if (!matches.length) return notice("No picture has these colors", "Try fewer, or softer ones.");
  // Tiles that stay are moved and not made anew, so that they do not flicker.
  const shown = ({ id }) => found.querySelector(`[data-id="${id}"]`);
  return rows(matches.map((match) => shown(match) ?? tile(match)));
}
