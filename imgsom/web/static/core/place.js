// The person's place: which element marked data-place is at the top, and which has the focus.
// It outlasts new results, a resized window, a reload, and going back.

const DRAWING_STEP = 80; // pixels
const HEIRS = 40; // places that follow the top one, and stand in for it if it goes

let anchor = null; // { keys, offset from the window's top, top in the document }
let wanted = {}; // the place to go to once the view that it belongs to is drawn
let scrolledTo;

const places = () => [...document.querySelectorAll("main [data-place]")];

const elementAt = (key) => document.querySelector(`[data-place="${CSS.escape(key)}"]`);

export const headerBottom = () => document.querySelector("header").getBoundingClientRect().bottom;

export const focusedPlace = () => document.activeElement?.closest("[data-place]")?.dataset.place;

export const measurePlace = () => wanted ?? { anchor, focus: focusedPlace() };

export const returnTo = (place) => (wanted = place);

/** A view that leaves out what is far away must draw these all the same. */
export const placesInUse = () =>
  [anchor?.keys, focusedPlace(), wanted?.anchor?.keys, wanted?.focus].flat();

/** `draw` brings what has scrolled into view. */
export function watchScrolling(draw) {
  let drawnAt = 0;
  addEventListener("scroll", () => {
    if (scrollY === scrolledTo) return;
    anchor = scrolledTo = null;
    if (Math.abs(scrollY - drawnAt) > DRAWING_STEP) {
      drawnAt = scrollY;
      draw();
    }
    anchor = topmost();
  });
}

/** If `draw` takes away what has the focus, its place gets it, or else the one that follows. */
export function keepingFocus(draw) {
  const [focused, key] = [document.activeElement, focusedPlace()];
  const index = key ? places().indexOf(elementAt(key)) : -1;
  draw();
  if (focused.isConnected || document.activeElement !== document.body) return;
  const place = key && (elementAt(key) ?? places()[index] ?? places().at(-1));
  const heir = document.querySelector("dialog") ?? stopOf(place) ?? document.querySelector("main");
  heir.focus({ preventScroll: true });
}

const stopOf = (place) => place?.querySelector("[data-stop]");

/** To call after drawing. It says whether it has scrolled. */
export function holdPlace(hasArrived) {
  const before = scrollY;
  if (wanted && hasArrived) arrive();
  const key = anchor?.keys.find(elementAt);
  if (key) {
    const top = Math.round(elementAt(key).getBoundingClientRect().top + scrollY);
    const offset = key === anchor.keys[0] ? anchor.offset : Math.max(anchor.offset, headerBottom());
    if (top !== anchor.top) scrollTo(0, top - offset);
    anchor.top = top;
  } else {
    anchor = topmost();
  }
  if (scrollY === before) return false;
  scrolledTo = scrollY;
  return true;
}

function arrive() {
  const { focus } = wanted;
  anchor = wanted.anchor && { ...wanted.anchor, top: null };
  wanted = null;
  scrollTo(0, 0);
  const stop = focus && stopOf(elementAt(focus));
  const main = document.querySelector("main");
  const isBusy = document.activeElement.closest(".query, .box, dialog");
  const target = stop || main.querySelector("[autofocus]") || (!isBusy && main);
  if (target) target.focus({ preventScroll: true });
}

function topmost() {
  if (scrollY === 0) return null;
  const [edge, all] = [headerBottom(), places()];
  for (const [index, element] of all.entries()) {
    const { top, bottom } = element.getBoundingClientRect();
    if ((top + bottom) / 2 > edge && top < innerHeight) {
      const keys = all.slice(index, index + HEIRS).map(({ dataset }) => dataset.place);
      return { keys, offset: top, top: Math.round(top + scrollY) };
    }
  }
  return null;
}
