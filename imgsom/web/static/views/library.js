// The library's folders and models, what could not be read, and the keys.

import { link } from "../core/address.js";
import { h } from "../core/dom.js";
import { duration, number, plural } from "../core/format.js";
import { state } from "../core/state.js";
import { modelButton, outcome, startIndexing } from "../parts/indexing.js";
import { faint, notice, pathText, spacer } from "../parts/widgets.js";

const KEYS = {
  Anywhere: { "/": "Search", "→ ← ↑ ↓": "Move among pictures", Enter: "Open", U: "Undo" },
  Pictures: {
    Space: "Select; with Shift and an arrow or a click, a range",
    "Ctrl A": "Select all",
    N: "Add a name",
    "Y X": "Confirm the guess, or turn it down",
    M: "More like these",
    "+ −": "Steer toward a match, or away",
    C: "Copy the paths",
    Z: "Full size, in the viewer",
  },
  Copies: {
    Space: "Set aside, or spare",
    "K F": "Keep this one, or its folder's",
    X: "Not copies",
    P: "See the plan",
  },
};

export const libraryView = {
  passive: [],
  title: () => "Library",
  load: async () => ({}),

  draw() {
    const { info, status } = state;
    if (!info) return notice("No index yet", "Make one with: imgsom serve FOLDER");
    const about = h("div", {}, folders(info, status.job), models(info), skipped(info));
    return h("div.library", {}, about, keys());
  },
};

const section = (title, extras, ...rows) =>
  h("section", { key: title }, h("div.bar", {}, h("h2", {}, title), extras), rows);

const row = (...parts) => h("div.row", {}, parts);

function folders({ folders: all, database, estimated }, job) {
  const text = estimated > 0 ? "Go on indexing" : "Look for changes";
  const update = h("button", { disabled: job.running, onclick: () => startIndexing() }, text);
  const rows = all.map(({ path, pictures, online }) =>
    row(
      h("a.path", { href: link("pictures", { within: path }) }, path),
      faint(plural(pictures, "picture"), !online && ", offline"),
    ),
  );
  const command = h("code", {}, "imgsom index FOLDER");
  const more = h("p.faint", {}, "Add one with ", command, `. The index is ${database}.`);
  return section("Folders", [job.counts && faint(outcome(job)), spacer(), update], rows, more);
}

function models({ models: all, model: inUse, estimated }) {
  const hasWords = all.some((model) => model.name === inUse && model.reads_words);
  const rows = all.map((model) => {
    const does = model.reads_words
      ? "Search by words, the best matches, and suggested names."
      : "Matches and names by subject.";
    const cost = `It takes ${duration(model.seconds)} for this library.`;
    const isHeld = model.name === inUse || (hasWords && !model.reads_words);
    const use = model.name === inUse ? "In use" : `Part of ${inUse}`;
    const left = model.name === inUse && estimated > 0 && `, with ${number(estimated)} to go`;
    return row(
      h("p", {}, h("b", {}, model.name), " ", faint(does, !isHeld && ` ${cost}`)),
      isHeld ? h("span.good", {}, use, left) : modelButton(model),
    );
  });
  const own = inUse && !all.some(({ name }) => name === inUse) && row(h("b", {}, inUse), "In use");
  const note = "A model is downloaded from huggingface.co once, and then runs on this machine.";
  return section("Models", null, own, rows, h("p.faint", {}, note));
}

function skipped({ skipped: some, skipped_count: count }) {
  const rows = some.map(({ path, reason }) => row(pathText(path), faint(reason)));
  const rest = count > some.length && h("p.faint", {}, "To list them all: imgsom info");
  return count > 0 && section("Not read", faint(plural(count, "file")), rows, rest);
}

function keys() {
  const cap = (key) => h("kbd", {}, key);
  const groups = Object.entries(KEYS).map(([where, actions]) => [
    h("h3", {}, where),
    Object.entries(actions).map(([key, does]) =>
      h("div.key", {}, h("span", {}, key.split(" ").map(cap)), does),
    ),
  ]);
  return h("div.keys", {}, section("Keys", null, groups));
}
