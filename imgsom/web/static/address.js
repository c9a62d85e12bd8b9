// The address holds each view's whole state, so that back, forward and reload work.

import { query } from "./api.js";

export const link = (view, params = {}) => `#/${view}${query(params)}`;

export function current() {
  const [, view, search] = location.hash.match(/^#?\/?([^?]*)(.*)/);
  return { view: view || "map", params: new URLSearchParams(search) };
}

/** Add a step to the history, for a change that the view has drawn itself. */
export const record = (view, params) => history.pushState(null, "", link(view, params));

/** The same, for a change too small to be a step of its own. */
export const amend = (view, params) => history.replaceState(history.state, "", link(view, params));

export const redraw = () => dispatchEvent(new HashChangeEvent("hashchange"));
