// Asking for results, if possible before they are wanted.

import { get, query } from "../core/api.js";
import { version } from "../core/state.js";
import { thumbnailSize } from "./grid.js";
import { photoUrl } from "./photo.js";

export const FIRST_PAGE = 60;

const PAUSE_MILLISECONDS = 120;
// Thumbnails that are asked for before any is drawn. More would only hold each other up.
const [HEAD_START, WHILE_TYPING] = [2, 12];

let [expected, timer] = [null, null];

const requestFor = (params, k) => ({ ...params, open: null, seen: null, k });
const keyOf = (request) => `${version()} ${query(request).slice(1).split("&").toSorted()}`;

function preload({ matches }, count) {
  for (const picture of matches.slice(0, count).filter(({ stamp }) => stamp)) {
    new Image().src = photoUrl(picture, thumbnailSize(picture));
  }
}

export async function results(params, k, signal) {
  const [request, ready] = [requestFor(params, k), expected];
  expect(null);
  expected = null;
  const early = ready?.key === keyOf(request) && (await ready.answer);
  const found = early || (await get("search", request, signal));
  if (k === FIRST_PAGE) preload(found, HEAD_START);
  return found;
}

/** Search unseen when the typing pauses, so that Enter has only to draw. Null calls that off. */
export function expect(params) {
  clearTimeout(timer);
  if (!params) return;
  timer = setTimeout(async () => {
    const request = requestFor(params, FIRST_PAGE);
    if (expected?.isPending) return expect(params); // one at a time, however slow they are
    const answer = get("search", request).catch(() => null);
    const mine = (expected = { key: keyOf(request), answer, isPending: true });
    const found = await answer;
    mine.isPending = false;
    if (found && expected === mine) preload(found, WHILE_TYPING);
  }, PAUSE_MILLISECONDS);
}
