// All that the page knows, and the one loop that keeps it true.
//
// The page is drawn anew from `state` after every event. What it shows of the library was loaded
// for one address and one version of the index, and is loaded again when either is another.
//
// A view has `load(params, memory, signal)`, which gives its data; `draw(data, params)`; and
// `passive`, the parameters that need no loading. While its data `isPartial`, it is loaded again.

import { address, followAddress, keepPlace, link, remember, writeStep } from "./address.js";
import { get } from "./api.js";
import { afterEachEvent, patch } from "./dom.js";
import { holdPlace, keepingFocus, watchScrolling } from "./place.js";

const POLL_MILLISECONDS = 1000;
const SLOW_MILLISECONDS = 200;
const TOAST_MILLISECONDS = 10_000;

export const state = {
  status: null, // the version of the index, and the work that the server is doing
  info: null, // its folders, names and models
  trouble: null, // why the server cannot be asked
  shown: null, // { view, params, data or error, and the question, extent and version answered }
  toast: null,
  acts: 0, // how many changes are under way
  era: 0, // rises when the server is back, so that all that failed is tried again
};

let views, page, loading, frame, timer, infoFor, wait;

const viewAt = ({ view }) => views.get(view) ?? views.get("map");

export const version = () => `${state.era} ${state.status?.version}`;

function question() {
  const passive = Object.fromEntries(viewAt(address).passive.map((name) => [name, null]));
  return link(address.view, { ...address.params, ...passive });
}

/** Whether what is shown answers an earlier address. */
export const isBehind = () => state.shown?.question !== question();

/** Whether a wait has lasted long enough to show. Painting that would only slow a quick one. */
export function isSlow() {
  if (!isBehind() && !state.acts) wait = null;
  else if (!wait) {
    const mine = (wait = { isLong: false });
    setTimeout(() => {
      mine.isLong = true;
      if (wait === mine) redraw();
    }, SLOW_MILLISECONDS);
  }
  return wait?.isLong;
}

/** `given.page()` describes the whole document. */
export function start(given) {
  ({ views, page } = given);
  afterEachEvent((result) => {
    if (result instanceof Promise) result.finally(redraw);
    if (result !== false) redraw();
  });
  followAddress((isStep) => {
    if (isStep && loading?.question !== question()) loading?.abort();
    sync();
  });
  watchScrolling(draw);
  addEventListener("resize", draw);
  addEventListener("visibilitychange", poll);
  addEventListener("unhandledrejection", (event) => {
    event.preventDefault();
    if (event.reason.name !== "AbortError") tell(event.reason.message);
  });
  poll();
}

export function redraw() {
  frame ??= Promise.resolve().then(draw);
}

export function draw() {
  frame = null;
  if (!isBehind()) state.shown.params = address.params;
  keepingFocus(() => patch(document.body, page()));
  if (holdPlace(!isBehind())) patch(document.body, page());
  if (!isBehind()) writeStep();
}

/** Say something for a while. `undo` takes back what was done. */
export function tell(text, undo = undefined) {
  const toast = (state.toast = { text, undo });
  setTimeout(() => {
    if (state.toast === toast) state.toast = null;
    redraw();
  }, TOAST_MILLISECONDS);
  redraw();
}

/** Have more of the view loaded than the `shown` extent, unless that is under way. */
export function grow(shown, extent) {
  const isAsked = (address.memory.extent ?? shown) !== shown;
  if (extent > shown && !isAsked && !isBehind()) remember({ extent });
}

/** The page shows that it is at work until this is done. */
async function working(work) {
  state.acts++;
  redraw();
  try {
    return await work;
  } finally {
    state.acts--;
    redraw();
  }
}

/** Wait for a request that changes something, and then until the page shows the change. */
export function act(request) {
  function renew() {
    if (state.shown) state.shown.version = null;
    loading?.abort();
    return poll();
  }

  return working(Promise.resolve(request).finally(renew));
}

/** Wait until that much of the view is loaded. */
export function growTo(extent) {
  remember({ extent });
  return working(sync());
}

async function poll() {
  clearTimeout(timer);
  try {
    state.status = await get("status");
    if (state.trouble) state.era++;
    state.trouble = null;
    if (state.shown?.error?.isPassing) state.shown.version = null;
  } catch (error) {
    state.trouble = error;
  }
  const began = performance.now();
  await sync();
  // A list that takes long to renew must not keep the server busy all the time.
  const pause = Math.max(POLL_MILLISECONDS, performance.now() - began);
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(poll, pause);
}

/** One load at a time: a drag or a busy index never piles them up, and the last is never lost. */
async function sync() {
  redraw();
  while (loading) await loading.done;
  const wanted = { question: question(), extent: address.memory.extent, version: version() };
  const isCurrent = Object.keys(wanted).every((key) => state.shown?.[key] === wanted[key]);
  if (isCurrent || !(state.status || state.trouble)) return;
  loading = Object.assign(new AbortController(), wanted);
  loading.done = load(wanted, loading.signal).finally(() => (loading = null));
  await loading.done;
  redraw();
  keepPlace();
  if (state.shown?.data?.isPartial && !state.trouble) {
    state.shown.version = null;
    sync();
  }
}

async function load(wanted, signal) {
  const [view, { params, memory }] = [viewAt(address), address];
  const isRenewal = !isBehind();
  try {
    const data = await view.load(params, memory, signal).finally(() => {
      // Renewed counts come together with their pictures, but a new view waits for none.
      const info = loadInfo(wanted.version);
      return isRenewal && info;
    });
    if (!signal.aborted) state.shown = { ...wanted, view, params, data };
  } catch (error) {
    if (error.name === "AbortError") return;
    // What was true a moment ago is better than nothing, while the page says that it is cut off.
    if (isRenewal && error.isPassing && state.shown.data && (await isCutOff())) return;
    state.shown = { ...wanted, view, params, error };
  }
}

async function isCutOff() {
  await get("status").catch((error) => (state.trouble = error));
  return Boolean(state.trouble);
}

async function loadInfo(wanted) {
  if (infoFor === wanted) return;
  infoFor = wanted;
  state.info = await get("info").catch(() => {
    infoFor = null;
    return state.trouble ? state.info : null;
  });
  redraw();
}
