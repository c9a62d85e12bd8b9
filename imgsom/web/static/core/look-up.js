// Small answers beside a view's own, such as the palette of the open picture.

import { get } from "./api.js";
import { redraw, state, version } from "./state.js";

const DWELL_MILLISECONDS = 150; // someone who flips through pictures needs none of them

const latest = new Map();

/**
 * { value, error }, both undefined at first. It is asked again when `stamp` is another.
 * There is one at a time of each `kind`, so that none holds up the pictures that come next.
 */
export function lookUp(kind, path, stamp = version()) {
  const [last, asked] = [latest.get(kind), `${path} ${state.era} ${stamp}`];
  if (last?.asked === asked) return last;
  last?.request.abort();
  const isRenewal = last?.path === path;
  const entry = { ...(isRenewal && last), path, asked, request: new AbortController() };
  const keep = (value, error) => Object.assign(entry, { value, error });
  const ask = () =>
    get(path, {}, entry.request.signal).then(keep, (error) => keep(undefined, error));
  setTimeout(() => ask().then(redraw), isRenewal ? 0 : DWELL_MILLISECONDS);
  latest.set(kind, entry);
  return entry;
}
