// Up to five colors, on a bar whose borders can be dragged. What they leave may be any color.
// The address has each as the command line does: teal:40% or #2b7a8c:40%.

import { address, amend, change } from "../core/address.js";
import { h } from "../core/dom.js";
import { onKeys } from "../core/keys.js";
import { state } from "../core/state.js";
import { iconButton } from "./widgets.js";

const MOST_COLORS = 5;
const [LEAST_SHARE, FIRST_SHARE, NEXT_SHARE, KEY_STEP] = [1, 50, 25, 5];

const total = (wishes) => wishes.reduce((sum, { share }) => sum + share, 0);
const hexOf = (color) =>
  state.info?.colors[color] ?? (/^#[0-9a-f]{6}$/i.test(color) ? color : null);
const written = (wishes) => ({ color: wishes.map(({ color, share }) => `${color}:${share}%`) });
const dot = ({ color }) => h("i.dot", { style: { background: hexOf(color) } });

function current() {
  const wishes = address.params.color.map((text) => {
    const [color, share] = text.split(":");
    return { color, share: parseInt(share) || 0 };
  });
  // As on the command line, those with no share divide what the others leave.
  const each = Math.floor((100 - total(wishes)) / wishes.filter(({ share }) => !share).length);
  return wishes.map(({ color, share }) => ({ color, share: share || Math.max(each, LEAST_SHARE) }));
}

export const colorChip = () => current().map(dot);

export function colorPanel() {
  const wishes = current();
  const parts = wishes.map((wish, index) => {
    const style = { width: `${wish.share}%`, background: hexOf(wish.color) };
    return h("div.share", { style }, grip(wish, index));
  });
  const bar = h("div.shares", {}, parts, h("div.share.rest", {}, h("span", {}, "any color")));
  // The captions lie in a row of their own, since a small share has no room for one.
  const captions = h("div.captions", {}, wishes.map(caption));
  return h("div.colors", {}, swatches(wishes), wishes.length > 0 && [bar, captions]);
}

function swatches(wishes) {
  /** Where there is no room for a new color, the largest ones give way. */
  function add(color) {
    wishes.push({ color, share: wishes.length ? NEXT_SHARE : FIRST_SHARE });
    while (total(wishes) > 100) wishes.reduce((a, b) => (b.share > a.share ? b : a)).share--;
    change(written(wishes));
  }

  const buttons = Object.entries(state.info?.colors ?? {}).map(([name, background]) => {
    const label = { title: name, "aria-label": `Add ${name}` };
    return h("button.swatch", { ...label, style: { background }, onclick: () => add(name) });
  });
  const label = { title: "Another color", "aria-label": "Add another color" };
  const onchange = ({ target }) => add(target.value);
  const picker = h("input", { ...label, type: "color", onchange });
  const attributes = { disabled: wishes.length >= MOST_COLORS };
  return h("fieldset.swatches", attributes, buttons, h("span.swatch.any", {}, picker));
}

function caption(wish, index) {
  const oninput = ({ target }) =>
    amend(written(current().with(index, { ...wish, color: target.value })));
  const picker = {
    type: "color",
    value: hexOf(wish.color),
    "aria-label": `Change color ${index + 1}`,
  };
  const remove = () => change(written(current().toSpliced(index, 1)));
  return h(
    "span.caption",
    {},
    h("label", {}, dot(wish), h("input", { ...picker, oninput }), `${wish.color} ${wish.share}%`),
    iconButton("close", `Remove color ${index + 1}`, remove),
  );
}

function grip({ share }, index) {
  const [less, more] = [-KEY_STEP, KEY_STEP].map((step) => () => moveBorder(index, step));
  return h("div.grip", {
    role: "slider",
    tabindex: 0,
    "aria-label": `Share of color ${index + 1}`,
    "aria-valuenow": share,
    onkeydown: onKeys({ ArrowLeft: less, ArrowDown: less, ArrowRight: more, ArrowUp: more }),
    onpointerdown: ({ target, pointerId }) => target.setPointerCapture(pointerId),
    onpointermove({ target, pointerId, clientX }) {
      if (!target.hasPointerCapture(pointerId)) return false;
      const { left, width } = target.closest(".shares").getBoundingClientRect();
      const border = Math.round((100 * (clientX - left)) / width);
      return moveBorder(index, border - total(current().slice(0, index + 1)));
    },
  });
}

function moveBorder(index, wanted) {
  const wishes = current();
  const [before, after] = wishes.slice(index);
  const room = after ? after.share - LEAST_SHARE : 100 - total(wishes);
  const step = Math.min(Math.max(wanted, LEAST_SHARE - before.share), room);
  before.share += step;
  if (after) after.share -= step;
  if (step) amend(written(wishes));
}
