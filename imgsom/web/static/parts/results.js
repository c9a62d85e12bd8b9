// Asking for results, if possible before they are wanted.

import { get, query } from "../core/api.js";
import { version } from "../core/state.js";
import { thumbnailSize } from "./grid.js";
import { photoUrl } from "./photo.js";

export const FIRST_PAGE = 60;

const PAUSE_MILLISECONDS = 100; // until then, the words are too likely to go on
const [AT_ONCE, AFTER_A_PAUSE] = [2, 12]; // thumbnails. More would only hold each other up

let typed = null; // the search that Enter would ask for
let early = null; // the last one that was asked ahead: { key, answer, isPending }, and its abort

const requestFor = (params, k) => ({ ...params, open: null, seen: null, k });
const keyOf = (request) => `${version()} ${query(request).slice(1).split("&").toSorted()}`;

/** Those that came with the results are put in, and the first `count` of the others asked for. */
function preload({ matches, thumbnails }, count = thumbnails.length ? 0 : AT_ONCE) {
  for (const { place, ...urls } of thumbnails) Object.assign(matches[place], urls);
  for (const picture of matches.slice(0, count)) {
    if (!picture.stamp || picture.inline) continue;
    new Image().src = photoUrl(picture, thumbnailSize(picture));
  }
}

export async function results(params, k, signal) {
  const [request, ready] = [requestFor(params, k), early];
  [typed, early] = [null, null];
  signal.addEventListener("abort", () => ready?.abort());
  const known = ready?.key === keyOf(request) && (await ready.answer);
  const found = known || (await get("search", request, signal));
  preload(found);
  return found;
}

/** Search unseen, one search at a time, so that Enter has only to draw. Null calls that off. */
export async function searchAhead(params) {
  typed = params;
  if (!params || early?.isPending) return;
  const [request, mine] = [requestFor(params, FIRST_PAGE), new AbortController()];
  const answer = get("search", request, mine.signal).catch(() => null);
  early = Object.assign(mine, { key: keyOf(request), answer, isPending: true });
  const found = await answer;
  mine.isPending = false;
  if (typed !== params) return searchAhead(typed);
  setTimeout(() => found && typed === params && preload(found, AFTER_A_PAUSE), PAUSE_MILLISECONDS);
}
