// The filters, as chips that combine. A click on one opens its panel under the row.

import { address, change } from "../core/address.js";
import { h } from "../core/dom.js";
import { folderOf, isInside, lastPart } from "../core/format.js";
import { state } from "../core/state.js";
import { colorChip, colorPanel } from "./colors.js";
import { faint, icon, iconButton } from "./widgets.js";

const FLAWS = ["blurred", "dark", "bright", "blank"];
const DATE = "2021, 2021-06 or 2021-06-05";

/** `fields` are typed, by parameter. A filter with `panel` draws its own. */
const FILTERS = {
  Date: {
    fields: { after: ["From", DATE], before: ["Before", DATE] },
    text: ({ after, before }) =>
      [after && `from ${after}`, before && `before ${before}`].filter(Boolean).join(", "),
  },
  Folder: {
    fields: { within: ["In the folder", "Its whole path"] },
    text: ({ within }) => lastPart(within),
    offers: folders,
  },
  Name: { fields: { label: ["Named", "A name"] }, offers: () => state.info?.names },
  "File name": { fields: { name: ["File name", "A part of it, or IMG_*.jpg"] } },
  Camera: { fields: { camera: ["Camera", "Make or model"] }, offers: () => state.info?.cameras },
  Color: { fields: { color: [] }, text: colorChip, panel: colorPanel },
  Flaw: { fields: { flaw: [] }, panel: flawPanel },
};

let opened = null; // the name of the filter whose panel shows

export function filterRow() {
  if (address.view !== "pictures") {
    opened = null;
    return null;
  }
  const { params } = address;
  const chips = Object.entries(FILTERS).map(([name, filter]) => chip(name, filter, params));
  const neuron = params.at.length > 0 && neuronChip(params);
  const filter = FILTERS[opened];
  const onkeydown = (event) => event.key === "Escape" && filter && close(event);
  const panel = filter && (filter.panel ?? typedPanel)(params, filter);
  return h(
    "div.query",
    { role: "group", "aria-label": "Filters", onkeydown },
    h("div.chips", {}, neuron, chips),
    filter && h("div.panel", { key: opened }, panel, iconButton("close", "Close", close)),
  );
}

function close(event) {
  event?.preventDefault();
  document.querySelector(".chip [aria-expanded=true]")?.focus();
  opened = null;
}

function chip(name, { fields, text }, params) {
  const keys = Object.keys(fields);
  const isSet = keys.some((key) => params[key]?.length);
  const isOpen = opened === name;
  const onclick = () => (opened = isOpen ? null : name);
  const clear = () => change(Object.fromEntries(keys.map((key) => [key, null])));
  const title = isSet && keys.flatMap((key) => params[key] ?? []).join(" ");
  const words = isSet
    ? [faint(name), h("span", {}, text?.(params) ?? params[keys[0]])]
    : [icon("plus"), name];
  return h(
    "span.chip",
    { key: name, classes: { set: isSet } },
    h("button", { title, "aria-expanded": String(isOpen), onclick }, words),
    isSet && iconButton("close", `Remove the filter ${name}`, clear),
  );
}

function neuronChip({ at }) {
  const clear = () => change({ at: null, seen: null });
  const words = h("span.still", {}, faint("Neuron"), at.join(" / "));
  return h("span.chip.set", {}, words, iconButton("close", "Remove the filter Neuron", clear));
}

function typedPanel(params, { fields, offers }) {
  function onsubmit(event) {
    event.preventDefault();
    const typed = [...new FormData(event.target)].map(([key, text]) => [key, text.trim() || null]);
    close();
    change(Object.fromEntries(typed));
  }

  const inputs = Object.entries(fields).map(([name, [label, placeholder]], index) => {
    const oncreate = (input) => index === 0 && input.select();
    const attributes = { name, placeholder, value: params[name], autocomplete: "off", oncreate };
    return h("label", {}, faint(label), h("input", { ...attributes, list: offers && "offers" }));
  });
  const options = (offers?.() ?? []).map((value) => h("option", { value }));
  const apply = h("button.primary", {}, "Apply");
  return h("form", { onsubmit }, inputs, apply, h("datalist", { id: "offers" }, options));
}

function flawPanel({ flaw: chosen }) {
  const button = (flaw) => {
    const onclick = () => [close(), change({ flaw })];
    return h("button", { "aria-pressed": String(flaw === chosen), onclick }, flaw);
  };
  return h("div.options", { oncreate: (row) => row.firstChild.focus() }, FLAWS.map(button));
}

/** The indexed folders, and those of the results. */
function folders() {
  const roots = state.info?.folders.map(({ path }) => path) ?? [];
  const found = new Set(roots);
  for (let { path } of state.shown?.data?.matches ?? []) {
    while (roots.some((root) => isInside(path, root)) && !found.has(folderOf(path))) {
      found.add((path = folderOf(path)));
    }
  }
  return [...found].toSorted();
}
