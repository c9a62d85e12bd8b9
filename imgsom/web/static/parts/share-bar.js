// A bar of colors whose borders can be dragged. What they leave over may be any color.

import { fill, h } from "../dom.js";

export const LEAST_SHARE = 1;
const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };
const KEY_STEP = 5;

export const total = (wishes) => wishes.reduce((sum, { share }) => sum + share, 0);

/** `wishes` are { hex, share } with whole percentages. They are changed in place. */
export function shareBar(wishes, { onchange, onremove }) {
  const rest = h("div.share.rest", {}, h("span", {}, "any color"));
  const parts = wishes.map(part);
  const bar = h("div.shares", {}, parts.map(({ element }) => element), rest);

  function part(wish, index) {
    const amount = h("span.amount");
    const picker = h("input", { type: "color", value: wish.hex, "aria-label": "Change color" });
    picker.addEventListener("input", () => change(() => (wish.hex = picker.value)));
    const remove = { "aria-label": `Remove color ${index + 1}`, onclick: () => onremove(index) };
    const grip = handle(index);
    const caption = h("div.caption", {}, amount, h("button.quiet", remove, "×"));
    return { element: h("div.share", {}, picker, caption, grip), amount, grip };
  }

  function handle(index) {
    const grip = h("div.grip", {
      role: "slider",
      tabindex: 0,
      "aria-label": `Share of color ${index + 1}`,
      onpointerdown: (event) => grip.setPointerCapture(event.pointerId),
      onpointermove(event) {
        if (!grip.hasPointerCapture(event.pointerId)) return;
        const { left, width } = bar.getBoundingClientRect();
        const border = Math.round((100 * (event.clientX - left)) / width);
        moveBorder(index, border - total(wishes.slice(0, index + 1)));
      },
      onkeydown(event) {
        if (!KEY_STEPS[event.key]) return;
        event.preventDefault();
        moveBorder(index, KEY_STEP * KEY_STEPS[event.key]);
      },
    });
    return grip;
  }

  function moveBorder(index, wanted) {
    const [before, after] = wishes.slice(index);
    const room = after ? after.share - LEAST_SHARE : 100 - total(wishes);
    const step = Math.min(Math.max(wanted, LEAST_SHARE - before.share), room);
    if (!step) return;
    change(() => {
      before.share += step;
      if (after) after.share -= step;
    });
  }

  function change(apply) {
    apply();
    draw();
    onchange();
  }

  function draw() {
    wishes.forEach(({ hex, share }, index) => {
      const { element, amount, grip } = parts[index];
      Object.assign(element.style, { width: `${share}%`, background: hex });
      fill(amount, `${share}%`);
      grip.ariaValueNow = share;
    });
  }

  draw();
  return bar;
}
