// The results of a search: by words, by examples, by filters, or by all of them.

import { address, change, openLayer } from "../core/address.js";
import { ids, imageUrl } from "../core/api.js";
import { h } from "../core/dom.js";
import { lastPart, number, plural } from "../core/format.js";
import { grow, growTo, isBehind, state, tell } from "../core/state.js";
import { goOnButton, wordsButton } from "../parts/indexing.js";
import { cellAt, followPictures, neuronBar } from "../parts/neurons.js";
import { photo } from "../parts/photo.js";
import { FIRST_PAGE, results } from "../parts/results.js";
import { moreLike, selectionBar, selectionKeys, selectOnly } from "../parts/selection.js";
import { tiles } from "../parts/tiles.js";
import { viewer } from "../parts/viewer.js";
import { banner, faint, icon, iconButton, notice, spacer } from "../parts/widgets.js";

const GROWTH = 3;
const PLAIN = ["look", "layout", "color"];
const BY_SUBJECT = ["blend", "subject"];
const FILTERS = ["within", "label", "after", "before", "name", "camera", "flaw", "color"];
const WITHOUT_WORDS =
  "This searched only names and file names. Words for what a picture shows need a model.";

const isSet = (params, names) => names.some((name) => params[name]?.length);
const isRanked = (params) =>
  isSet(params, ["like", "outside"]) || (params.text && state.info?.reads_words);
const mostResults = () => state.info?.limits.results ?? FIRST_PAGE;

export const picturesView = {
  passive: ["open"],
  title: ({ examples }, { text, label }) => text ?? label ?? examples[0]?.name ?? "Pictures",

  // A longer list is asked for from its start, so it is always one answer and repeats nothing.
  async load(params, { extent: k = FIRST_PAGE }, signal) {
    if (params.at.length) await followPictures(params, signal);
    const [found, cell] = await Promise.all([
      results(params, k, signal),
      params.at.length ? cellAt(params.at, signal) : null,
    ]);
    return { ...found, cell, k };
  },

  draw(found, params) {
    const { matches, cell, examples } = found;
    const need = (count) => extend(found, count);
    const isWhole = cell && found.more && !isSet(params, [...FILTERS, "text", "like", "outside"]);
    const total = isWhole ? Math.min(cell.count, mostResults()) : undefined;
    const index = matches.findLastIndex((match) => !match.weak) + 1;
    const heading = index && index < matches.length ? { index, text: "Weaker matches" } : undefined;
    const buttons = (picture) =>
      examples.length ? steering([picture], { tabindex: -1 }) : likeButton(picture);
    return h(
      "div.pictures",
      {},
      cell && neuronBar(params, cell, "pictures"),
      examples.length > 0 ? exampleBar(examples, params) : !cell && summary(found, params),
      remarks(found, params),
      selectionBar(matches, () => selectAll(found, params), examples.length ? steering : undefined),
      matches.length ? tiles(matches, { buttons, heading, total, need }) : nothing(found, params),
      found.more &&
        found.k >= mostResults() &&
        h("p.end.faint", {}, `The first ${number(found.k)}. Add a filter to see others.`),
      viewer(matches, { more: found.more, need }),
    );
  },

  keys(found, params) {
    const steers = (some) =>
      found.examples.length > 0 && {
        "+": () => steer("like", some),
        "-": () => steer("unlike", some),
      };
    return selectionKeys(found.matches, () => selectAll(found, params), steers);
  },
};

function extend({ k, more }, count) {
  if (more) grow(k, Math.min(Math.max(count, k * GROWTH), mostResults()));
}

/** Of a ranking, which goes through the whole library, only the good matches that have come up. */
async function selectAll(found, params) {
  if (found.more && !isRanked(params)) {
    await growTo(mostResults());
    if (isBehind() || state.shown.params !== params) return;
  }
  const { matches = [], more } = state.shown.data ?? {};
  const good = matches.filter((match) => !match.weak);
  selectOnly(good.length ? good : matches);
  if (more && good.length === matches.length) tell(`Selected the first ${number(good.length)}.`);
}

function summary({ matches, more }, params) {
  const { text, label, within } = params;
  const title = text ? `“${text}”` : (label ?? (within && lastPart(within))) || "Pictures";
  const count = !more && !isRanked(params) && plural(matches.length, "picture");
  const order =
    isRanked(params) || params.color.length ? "best first" : params.flaw && "worst first";
  const words = matches.length > 0 && [count, order].filter(Boolean).join(", ");
  return h("div.bar", {}, h("h1", { title }, title), faint(words));
}

function remarks({ matches, examples, notes }, { text }) {
  const { reads_words: readsWords, estimated, pictures } = state.info ?? {};
  const remark = (...parts) => banner("remark", ...parts);
  const gone = examples.filter(({ name }) => name === null).length;
  const isAllWeak = matches.length > 0 && matches.every(({ weak }) => weak);
  const isEstimate = readsWords && estimated > 0 && (text || matches.some((one) => one.estimated));
  const unseen = isEstimate && `${number(estimated)} of ${plural(pictures, "picture")}`;
  return [
    text && readsWords === false && remark(WITHOUT_WORDS, wordsButton()),
    isAllWeak && remark(`Nothing fits “${text}” well. These are the nearest.`),
    unseen && remark(`≈ marks an estimate: the model has yet to see ${unseen}.`, goOnButton()),
    gone > 0 &&
      matches.length > 0 &&
      remark(`Left out for being gone: ${plural(gone, "example")}.`),
    notes.map((note) => remark(note)),
  ];
}

function nothing({ examples, cell }, params) {
  const wanted = examples.filter(({ role }) => role !== "unlike");
  if (examples.length && wanted.every(({ name }) => name === null)) {
    const isOutside = wanted.some(({ role }) => role === "outside");
    const why = isOutside
      ? "Pictures from outside are not kept, so bring that one again."
      : "Choose another.";
    return notice("The example is gone", why);
  }
  if (cell?.count === 0) return notice("No pictures", "This neuron is empty.");
  if (isSet(params, FILTERS)) return notice("Nothing fits", "Take a filter off, or widen it.");
  return notice("Nothing fits", params.text ? "Try other words." : "Index more pictures.");
}

function exampleBar(examples, params) {
  // Words steer by what a picture shows, which the plain measures do not know.
  const measures = [...(state.info?.model ? BY_SUBJECT : []), ...(params.text ? [] : PLAIN)];
  const choice = (by) => {
    const checked = by === (params.by ?? measures[0]);
    const radio = { type: "radio", name: "by", checked, onchange: () => change({ by }) };
    return h("label", { key: by }, h("input", radio), by);
  };
  return h(
    "div.bar.examples",
    {},
    examples.map((one) => example(one, params)),
    examples.length === 1 ? caption(examples[0]) : h("h1", {}, plural(examples.length, "example")),
    spacer(),
    h("span.faint.hint", {}, "Similar by"),
    h("div.choices", { role: "radiogroup", "aria-label": "Similar by" }, measures.map(choice)),
  );
}

function caption({ name, role }) {
  const note = role === "outside" && name && faint("not in the library, and not kept");
  return h("div.caption", {}, h("h1", { title: name }, name ?? "Gone"), note);
}

function example({ role, key, name, picture }, params) {
  const rest = { ...params, [role]: params[role].filter((other) => other !== String(key)) };
  const remove = () =>
    change(isSet(rest, ["like", "outside"]) ? rest : { ...rest, unlike: [], by: null });
  const opener = { "aria-label": `Open ${name}`, onclick: () => openLayer({ open: key }) };
  const image = picture
    ? h("button", opener, photo(picture))
    : h("img.photo", { src: imageUrl(`outside/${key}`), alt: name });
  return h(
    "div.example",
    { key: `${role} ${key}`, title: name, classes: { [role]: true } },
    name === null ? h("span.photo.missing", {}, h("span", {}, "gone")) : image,
    role === "unlike" && h("b", { title: "Less like this" }, icon("minus")),
    iconButton("close", `Take back ${name ?? "the example that is gone"}`, remove),
  );
}

function steer(role, pictures) {
  const marked = [...address.params[role], ...ids(pictures)];
  const most = state.info?.limits.examples;
  if (marked.length > most) tell(`Choose at most ${most} pictures as examples.`);
  else if (!isBehind()) change({ [role]: marked });
}

function steering(pictures, attributes = {}) {
  const what = pictures.length > 1 ? "these" : "this";
  return [
    iconButton("plus", `Steer toward ${what}`, () => steer("like", pictures), attributes),
    iconButton("minus", `Steer away from ${what}`, () => steer("unlike", pictures), attributes),
  ];
}

const likeButton = (picture) =>
  iconButton("search", "Find its like", () => moreLike([picture]), { tabindex: -1 });
