// The one box, for words, names and pictures.

import { address, go } from "../core/address.js";
import { h } from "../core/dom.js";
import { onKeys } from "../core/keys.js";
import { state } from "../core/state.js";
import { lookFor } from "./drops.js";
import { searchAhead } from "./results.js";
import { icon, iconButton } from "./widgets.js";

let draft = {}; // what was typed at one address, and not searched for yet

export function searchBox() {
  const params = address.view === "pictures" ? address.params : {};
  const readsWords = state.info?.reads_words;
  const steers = readsWords && Boolean(params.like?.length || params.outside?.length);
  const value = draft.params === address.params ? draft.text : params.text;

  function paramsFor(text) {
    const examples = steers || !text ? {} : { like: [], unlike: [], outside: [] };
    const dropped = text && { at: [], seen: [], by: params.by === "subject" ? "subject" : null };
    return { ...params, ...examples, ...dropped, open: null, text: text || null };
  }

  function onsubmit(event) {
    event.preventDefault();
    go("pictures", paramsFor(value?.trim()));
  }

  function oninput({ target: { value: text } }) {
    draft = { params: address.params, text };
    searchAhead(readsWords && text.trim() && paramsFor(text.trim()));
    if (!text && params.text) go("pictures", paramsFor(""));
  }

  const what = readsWords ? "words, names" : "names, file names";
  const placeholder = steers
    ? "Steer with words, such as “at night”"
    : `Search ${what} or a pasted picture`;
  const onkeydown = onKeys({ ArrowDown: enterResults, Escape: enterResults });
  const field = {
    type: "search",
    "aria-label": "Search",
    autocomplete: "off",
    enterkeyhint: "search",
  };
  return h(
    "form.box",
    { role: "search", onsubmit },
    icon("search"),
    h("input", { ...field, value, placeholder, oninput, onkeydown }),
    iconButton("picture", "Search by a picture", () => document.getElementById("file").click()),
    address.view !== "pictures" && iconButton("filter", "Filters", () => go("pictures")),
    h("input", { id: "file", type: "file", multiple: true, hidden: true, onchange: choose }),
  );
}

function enterResults() {
  (document.querySelector("main [data-stop]") ?? document.querySelector("main")).focus();
}

function choose({ target }) {
  const files = [...target.files];
  target.value = ""; // so that the same file can be chosen again
  return lookFor(files);
}
