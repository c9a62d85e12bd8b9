// Indexing while the page is open, and the models that it can add.

import { address, link } from "../core/address.js";
import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, number, progress } from "../core/format.js";
import { act, state } from "../core/state.js";
import { banner, faint, iconButton, progressBar } from "./widgets.js";

let dismissed = sessionStorage.getItem("dismissed");

export const startIndexing = (model) => act(send("POST", "index", { model }));

export function outcome({ counts }) {
  const parts = Object.entries(counts).filter(([, count]) => count);
  return parts.map(([what, count]) => `${number(count)} ${what}`).join(", ") || "Nothing changed";
}

/** Its words say what a click costs. */
export function modelButton(model, text = `Add ${model.name}`) {
  const onclick = () => startIndexing(model.name);
  const disabled = state.status.job.running && state.status.job.model === model.name;
  return h("button", { onclick, disabled }, `${text} (${bytes(model.bytes)} download)`);
}

export function goOnButton() {
  const onclick = () => startIndexing();
  return !state.status.job.running && h("button", { onclick }, "Go on indexing");
}

export function wordsButton() {
  const [{ job }, model] = [state.status, state.info.models.find((one) => one.reads_words)];
  const isChosen = model.name === state.info.model || (job.running && model.name === job.model);
  return isChosen
    ? goOnButton() || faint("It is on its way.")
    : modelButton(model, "Add search by words");
}

/** The work in hand; after it, for a library that began here, what a model would add. */
export function indexingBanner() {
  const { job } = state.status ?? {};
  if (!job || state.trouble) return null;
  const offers = job.folders.length > 0 && state.info?.model === null && !job.model;
  const offer = offers && [wordsButton(), h("a", { href: link("library") }, "All models")];
  if (job.running) {
    const stop = h("button", { onclick: () => act(send("DELETE", "index")) }, "Stop");
    const parts = [progress(job.stage), progressBar(job.stage), offer, stop];
    return !state.shown?.error && banner("job", ...parts);
  }
  const key = JSON.stringify(job);
  if (key === dismissed) return null;
  const dismiss = () => sessionStorage.setItem("dismissed", (dismissed = key));
  const close = iconButton("close", "Dismiss", dismiss);
  if (job.error) {
    const retry = h("button", { onclick: () => startIndexing(job.model) }, "Try again");
    return banner("trouble", job.error, retry, close);
  }
  if (!job.counts || !offers || address.view !== "map") return null;
  const text = `${outcome(job)}. So far, pictures are compared by color and shape alone.`;
  return banner("job", text, offer, close);
}
