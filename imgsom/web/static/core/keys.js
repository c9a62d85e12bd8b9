// The keyboard, and the double click.

import { headerBottom } from "./place.js";

const ROW_COST = 10; // so that the next row wins over a better-aligned picture beyond it

/** Keys are named as in "a", "Escape", "Ctrl+a" or "Shift+ArrowUp". Ctrl stands for ⌘ too. */
function keyName({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const isCharacter = key?.length === 1;
  const held = [
    (ctrlKey || metaKey) && "Ctrl",
    altKey && "Alt",
    shiftKey && !isCharacter && "Shift",
  ];
  return [...held.filter(Boolean), isCharacter ? key.toLowerCase() : key].join("+");
}

/** A handler from { key: action }. An action that returns false leaves the key to others. */
export function onKeys(actions) {
  return (event) => {
    const action = actions[keyName(event)];
    const isTyping = event.target.matches("input:not([type=checkbox], [type=radio])");
    const isForField = event.target !== event.currentTarget && isTyping;
    if (!action || event.defaultPrevented || event.isComposing || isForField) return;
    if (event.repeat && event.key.length === 1) return event.preventDefault(); // one act a press
    const result = action(event);
    if (result !== false) event.preventDefault();
    return result;
  };
}

/** The four arrow keys for `onKeys`, with "Shift+" if it is to be `held`. */
export function arrows(action, held = "") {
  const ways = ["Left", "Right", "Up", "Down"];
  return Object.fromEntries(ways.map((way) => [`${held}Arrow${way}`, action]));
}

/**
 * Arrow keys walk among the elements marked data-stop: sideways in order, up and down by eye.
 * From one that was scrolled away, they go on in the window.
 */
export function moveFocus({ key, target }) {
  const stops = [...document.querySelectorAll("main [data-stop]")];
  const at = stops.indexOf(target.closest("[data-stop]") ?? stopBeside(target));
  if (at < 0 && !(target.matches("main, body") && key === "ArrowRight")) return false;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const isAway = at < 0 || !isInView(stops[at]);
  const next = isAway ? stops.find(isInView) : step ? stops[at + step] : nearest(stops, at, key);
  next?.focus({ preventScroll: true });
  next?.closest("[data-place]").scrollIntoView({ block: "nearest", inline: "nearest" });
  return next;
}

const stopBeside = (target) => target.closest("[data-place]")?.querySelector("[data-stop]");

function isInView(stop) {
  const { top, bottom } = stop.getBoundingClientRect();
  return bottom > headerBottom() && top < innerHeight;
}

function nearest(stops, at, key) {
  const from = stops[at].getBoundingClientRect();
  let best = { cost: Infinity };
  for (const stop of stops) {
    const to = stop.getBoundingClientRect();
    const ahead = key === "ArrowDown" ? to.top - from.bottom : from.top - to.bottom;
    const aside = Math.abs(to.x + to.width / 2 - (from.x + from.width / 2));
    const cost = ahead * ROW_COST + aside;
    if (ahead > -1 && cost < best.cost) best = { cost, stop };
  }
  return best.stop;
}

/** The second click of a double click would land on whatever the first has put under it. */
export function ignoreSecondClick(event) {
  if (event.detail === 0 || event.detail % 2 || event.target.closest(".repeats, input")) return;
  event.preventDefault();
  event.stopPropagation();
}
