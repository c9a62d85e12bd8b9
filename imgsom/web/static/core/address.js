// The address holds each view's whole state, so that back, forward and reload work.

import { adoptToken, query } from "./api.js";
import { measurePlace, returnTo } from "./place.js";

const LISTS = new Set(["at", "seen", "like", "unlike", "outside", "color", "past"]);
const REST_MILLISECONDS = 200; // browsers limit how often the history may change

/** { view, params, memory }. A view's `memory` stays with the step, but out of the address. */
export let address;

let onchange, timer, isNewStep;

export const link = (view, params = {}) => `#/${view}${query(params)}`;

/** `callback(isStep)` is called on every change. */
export function followAddress(callback) {
  onchange = callback;
  history.scrollRestoration = "manual";
  addEventListener("popstate", read);
  addEventListener("pagehide", () => write());
  addEventListener("scroll", keepPlace);
  addEventListener("focusin", keepPlace);
  addEventListener("click", followLink);
  read();
}

/** Add a step to the history. With `memory`, the place on the page stays too. */
export function go(view, params = {}, memory = undefined) {
  const [target, left] = [link(view, params), link(address.view, address.params)];
  write();
  address = { ...parse(target), memory: memory ?? {} };
  if (!memory) returnTo({});
  isNewStep = target !== left;
  keepPlace();
  onchange(true);
}

/** The same view with some parameters changed, from its top. */
export const change = (params) => go(address.view, { ...address.params, ...params });

/** The same, for a change too small to be a step of its own. */
export function amend(params) {
  address = { ...address, ...parse(link(address.view, { ...address.params, ...params })) };
  keepPlace();
  onchange(false);
}

export function remember(memory) {
  address = { ...address, memory: { ...address.memory, ...memory } };
  keepPlace();
  onchange(false);
}

/** Open something over the view, which Back closes again. */
export function openLayer(params) {
  const over = link(address.view, address.params);
  go(address.view, { ...address.params, ...params }, { ...address.memory, over });
}

export function closeLayer(name) {
  if (!address.params[name]?.length) return;
  writeStep();
  amend({ [name]: null }); // at once, so that a second Escape cannot go back twice
  if (!address.memory.over) return;
  clearTimeout(timer);
  history.back();
}

function followLink(event) {
  const target = event.target.closest('a[href^="#/"]');
  if (!target || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const { view, params } = parse(target.hash);
  go(view, params);
}

function read() {
  clearTimeout(timer);
  isNewStep = false;
  adoptToken();
  const { memory = {}, place = {} } = history.state ?? {};
  const next = parse(location.hash);
  // Closing a layer leaves the view under it as it is now, however far it has grown.
  const closes = address?.memory.over === link(next.view, next.params);
  address = { ...next, memory: closes ? { ...address.memory, over: null } : memory };
  if (!closes) returnTo(place);
  onchange(true);
}

function parse(hash) {
  const [, view, search] = hash.match(/^#?\/?([^?]*)(.*)/s);
  const given = new URLSearchParams(search);
  const params = Object.fromEntries([...given].filter(([, value]) => value));
  for (const name of LISTS) params[name] = given.getAll(name);
  return { view: view || "map", params };
}

/** Each change of the history costs the browser milliseconds, so a needless one is left out. */
function write() {
  clearTimeout(timer);
  const step = { memory: address.memory, place: measurePlace() };
  const target = link(address.view, address.params);
  const isWritten =
    target === location.hash && JSON.stringify(step) === JSON.stringify(history.state);
  if (isNewStep) history.pushState(step, "", target);
  else if (!isWritten) history.replaceState(step, "", target);
  isNewStep = false;
}

/** To call once a view is drawn. Any sooner, the browser would take a core from the search. */
export const writeStep = () => isNewStep && write();

/** Put the address and the place into the history, once they have come to rest. */
export function keepPlace() {
  clearTimeout(timer);
  timer = setTimeout(() => write(), REST_MILLISECONDS);
}
