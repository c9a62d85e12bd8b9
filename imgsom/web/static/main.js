// Shows the view that the address names. A view is async (params, signal) => element.

import { current, redraw } from "./address.js";
import { adoptToken, libraryInfo } from "./api.js";
import { complain, fill, h, notice } from "./dom.js";
import { plural } from "./format.js";
import { moveFocusByArrows } from "./parts/arrows.js";
import { acceptOutsidePictures } from "./parts/outside.js";
import { colorView } from "./views/color.js";
import { copiesView } from "./views/copies.js";
import { mapView } from "./views/map.js";
import { nameView } from "./views/name.js";
import { neuronView } from "./views/neuron.js";
import { pictureView } from "./views/picture.js";
import { similarView } from "./views/similar.js";

const VIEWS = new Map([
  ["map", mapView],
  ["neuron", neuronView],
  ["name", nameView],
  ["similar", similarView],
  ["picture", pictureView],
  ["color", colorView],
  ["copies", copiesView],
]);
const SCROLL_REST_MILLISECONDS = 150;

const main = document.querySelector("main");
let visit = new AbortController();
let scrollTimer;

async function show() {
  adoptToken();
  clearTimeout(scrollTimer);
  visit.abort();
  const { signal } = (visit = new AbortController());
  const { view, params } = current();
  const { scroll = 0, focus } = history.state ?? {};
  markTab(view);
  main.ariaBusy = "true";
  const content = await (VIEWS.get(view) ?? mapView)(params, signal).catch(failed);
  if (signal.aborted) return;
  fill(main, content).ariaBusy = "false";
  content.dispatchEvent(new Event("shown"));
  scrollTo(0, scroll);
  const left = focus && main.querySelector(`[href="${CSS.escape(focus)}"]`);
  (left || main.querySelector("[autofocus]") || main).focus({ preventScroll: true });
  const heading = main.querySelector("h1")?.textContent;
  document.title = heading ? `${heading} · imgsom` : "imgsom";
  libraryInfo().then(showInfo, () => {}); // the view has shown any error already
}

function failed(error) {
  const retry = h("button", { onclick: redraw }, "Try again");
  return notice("This cannot be shown", error.message, retry);
}

function markTab(view) {
  for (const tab of document.querySelectorAll("[data-views]")) {
    tab.ariaCurrent = tab.dataset.views.split(" ").includes(view) ? "page" : null;
  }
}

function showInfo({ pictures, folders }) {
  fill(document.getElementById("total"), plural(pictures, "picture"));
  const offline = folders.filter((folder) => !folder.online).map((folder) => folder.path);
  const text = `Offline: ${offline.join(", ")}. Searching works; connect it to see the pictures.`;
  fill(document.getElementById("offline"), text).hidden = !offline.length;
}

function keepPlace() {
  if (main.ariaBusy === "true") return;
  const focus = document.activeElement.getAttribute("href");
  history.replaceState({ scroll: scrollY, focus }, "");
}

history.scrollRestoration = "manual";
addEventListener("hashchange", show);
addEventListener("click", (event) => event.target.closest("a") && keepPlace());
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(keepPlace, SCROLL_REST_MILLISECONDS);
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  complain(event.reason);
});
main.addEventListener("keydown", moveFocusByArrows);
acceptOutsidePictures();
show();
