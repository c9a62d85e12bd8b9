// A picture beside those most like it. It is indexed (`id`) or was dropped here (`outside`).

import { link, record } from "../address.js";
import { get, libraryInfo, upload } from "../api.js";
import { faint, fill, h, notice, spacer } from "../dom.js";
import { bytes } from "../format.js";
import { details } from "../parts/details.js";
import { lookFor, outsidePicture } from "../parts/outside.js";
import { photo, rows, tile } from "../parts/pictures.js";

const PLAIN = ["look", "layout", "color"];
const WITH_MODEL = ["blend", ...PLAIN, "subject"];
const MARKS = {
  like: { sign: "+", words: "More like this" },
  unlike: { sign: "−", words: "Less like this" },
};

export async function similarView(params, signal) {
  const state = {
    id: params.get("id"),
    outside: params.get("outside"),
    by: params.get("by"),
    like: params.getAll("like"),
    unlike: params.getAll("unlike"),
  };
  const outside = outsidePicture(state.outside);
  if (!state.id && !outside) return invitation(state.outside);
  const enlarge = h("a.button", { href: link("picture", { id: state.id }) }, "Enlarge");
  const [subject, matches, { model }] = await Promise.all([
    outside ? outsideDetails(outside) : details(state.id, enlarge, signal),
    findMatches(state, signal),
    libraryInfo(),
  ]);
  return h("div.similar", {}, subject, results(state, matches, model ? WITH_MODEL : PLAIN, signal));
}

async function findMatches({ id, outside, by, like, unlike }, signal) {
  if (id) return (await get("similar", { by, like: [id, ...like], unlike }, signal)).matches;
  const { file } = outsidePicture(outside);
  const response = await upload("similar", file, { by, like, unlike }, signal);
  return (await response.json()).matches;
}

function results(state, firstMatches, descriptors, signal) {
  const [marked, found] = [h("div.marked"), h("div", { tabindex: -1 })];
  let latest;

  async function change(changes) {
    record("similar", Object.assign(state, changes));
    const asked = (latest = findMatches(state, signal));
    const matches = await asked;
    if (asked !== latest) return;
    draw(matches);
    if (document.activeElement === document.body) found.focus({ preventScroll: true });
  }

  function draw(matches) {
    const chips = Object.keys(MARKS).flatMap((mark) => state[mark].map((id) => chip(mark, id)));
    fill(marked, chips);
    const tiles = matches.map((match) => tile(match, markButtons(match.id)));
    fill(found, tiles.length ? rows(tiles) : notice("Nothing else", "Index more pictures."));
  }

  function markButtons(id) {
    const buttons = Object.entries(MARKS).map(([mark, { sign, words }]) => {
      const onclick = () => change({ [mark]: [...state[mark], String(id)] });
      return h("button", { title: words, "aria-label": words, onclick }, sign);
    });
    return h("div.marks", {}, buttons);
  }

  function chip(mark, id) {
    const label = `Take back “${MARKS[mark].words}”`;
    const onclick = () => change({ [mark]: state[mark].filter((other) => other !== id) });
    const contents = [photo({ id: Number(id) }, "small"), h("b", {}, MARKS[mark].sign)];
    return h(`button.chip.${mark}`, { title: label, "aria-label": label, onclick }, contents);
  }

  function choice(by) {
    const checked = by === (state.by ?? descriptors[0]);
    const onchange = () => change({ by });
    return h("label", {}, h("input", { type: "radio", name: "by", checked, onchange }), by);
  }

  draw(firstMatches);
  const group = { role: "radiogroup", "aria-label": "Similar by" };
  const choices = h("div.choices", group, descriptors.map(choice));
  return h("section", {}, h("div.bar", {}, faint("Similar by"), choices, spacer(), marked), found);
}

function outsideDetails({ file, url }) {
  const note = h("p.faint", {}, `${bytes(file.size)} · not in the library, and not kept`);
  const facts = h("div.facts", {}, h("h1", {}, file.name), note);
  return h("section.details", {}, h("img.outside", { src: url, alt: "" }), facts);
}

function invitation(forgotten) {
  const input = h("input", { type: "file", hidden: true, onchange: () => lookFor(input.files[0]) });
  const choose = h("button.primary", { onclick: () => input.click() }, "Choose a file");
  const text = forgotten
    ? "Pictures from outside are not kept, so bring that one again."
    : "Or click any picture on the map, to see those most like it.";
  return h("div.dropzone", {}, notice("Drop or paste a picture", text, choose, input));
}
