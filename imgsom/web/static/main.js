// The page around the views. core/state.js explains how it is drawn and kept true.

import { address, link } from "./core/address.js";
import { h } from "./core/dom.js";
import { plural, progress } from "./core/format.js";
import { arrows, ignoreSecondClick, moveFocus, onKeys } from "./core/keys.js";
import { act, isBehind, isSlow, redraw, start, state } from "./core/state.js";
import { acceptDrops, dropSign } from "./parts/drops.js";
import { filterRow } from "./parts/filters.js";
import { indexingBanner } from "./parts/indexing.js";
import { namesOnOffer } from "./parts/names.js";
import { searchBox } from "./parts/search-box.js";
import { banner, notice, progressBar, toast, undoLast } from "./parts/widgets.js";
import { copiesView } from "./views/copies.js";
import { libraryView } from "./views/library.js";
import { mapView } from "./views/map.js";
import { nameView } from "./views/name.js";
import { picturesView } from "./views/pictures.js";

const VIEWS = new Map([
  ["map", mapView],
  ["name", nameView],
  ["pictures", picturesView],
  ["copies", copiesView],
  ["library", libraryView],
]);
const TABS = { map: "Map", pictures: "Pictures", copies: "Copies" };
const UNDO = { u: undoLast, "Ctrl+z": undoLast };
const KEYS = { ...arrows(moveFocus), "/": () => document.querySelector(".box input").select() };

function page() {
  const { view, data, params, error } = state.shown ?? {};
  const title = data && view.title(data, params);
  document.title = title ? `${title} · imgsom` : "imgsom";
  const trouble = state.trouble && !error && banner("trouble", state.trouble.message);
  return [
    h("header", { classes: { working: isSlow() } }, top(), filterRow(), trouble),
    offlineBanner(),
    indexingBanner(),
    h(
      "main",
      { tabindex: -1, "aria-busy": String(isBehind()) },
      error ? failed(error) : view?.draw(data, params),
    ),
    toast(),
    dropSign(),
    namesOnOffer(),
  ];
}

function top() {
  const current = (view) => view === (address.view === "name" ? "map" : address.view) && "page";
  const tabs = Object.entries(TABS).map(([view, text]) =>
    h("a", { href: link(view), "aria-current": current(view) }, text),
  );
  const logo = h("img", { src: "/static/icon.svg", alt: "" });
  // A map has its own count, which is of the very moment that its cells are.
  const count = state.shown?.data?.total ?? state.info?.pictures;
  return h(
    "div.top",
    {},
    h("a.brand", { href: link("map"), "aria-label": "imgsom" }, logo, h("span", {}, "imgsom")),
    h("nav", { "aria-label": "Views" }, tabs),
    searchBox(),
    h(
      "a.total",
      {
        href: link("library"),
        title: "Folders, models and keys",
        "aria-current": current("library"),
      },
      count === undefined ? "Library" : plural(count, "picture"),
    ),
  );
}

function offlineBanner() {
  const offline = state.info?.folders.filter(({ online }) => !online).map(({ path }) => path) ?? [];
  const text = `Offline: ${offline.join(", ")}. Searching works; connect it to see the pictures.`;
  return offline.length > 0 && banner("offline", text);
}

function failed(error) {
  const { job } = state.status ?? {};
  if (job?.running && error.isPassing && !state.trouble) {
    const title = "The first pictures are on their way";
    return notice(title, progress(job.stage), progressBar(job.stage));
  }
  const mayHelp = ![400, 404].includes(error.status);
  const retry = mayHelp && h("button", { onclick: () => act() }, "Try again");
  return notice("This cannot be shown", error.message, retry);
}

addEventListener("keydown", (event) => {
  const { view, data, params } = state.shown ?? {};
  const isCovered = document.querySelector("dialog");
  const own = data && !isCovered && !isBehind() && view.keys?.(data, params);
  for (const actions of [own, !isCovered && KEYS, UNDO]) onKeys(actions || {})(event);
  redraw();
});
addEventListener("click", ignoreSecondClick, true);
acceptDrops();
start({ views: VIEWS, page });
