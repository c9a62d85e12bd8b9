// The unnamed neurons one after another, the most useful first. `past` are those asked already.

import { address, go, link } from "../core/address.js";
import { get, ids } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, plural } from "../core/format.js";
import { onKeys } from "../core/keys.js";
import { act, isBehind } from "../core/state.js";
import { nameNeuron } from "../parts/neurons.js";
import { selectionBar, selectionKeys, selectOnly } from "../parts/selection.js";
import { tiles } from "../parts/tiles.js";
import { viewer } from "../parts/viewer.js";
import { faint, notice, spacer } from "../parts/widgets.js";

const QUESTION = "What are these?";

let isSaving = false;
let asked = {}; // a question stays with its pictures while a name is typed

export const nameView = {
  passive: ["open"],
  title: () => "Name neurons",

  async load({ past, at: [given] }, _, signal) {
    const [order, cells] = await Promise.all([
      get("questions", {}, signal),
      get("map", {}, signal),
    ]);
    const named = new Set(cells.filter((cell) => cell.named).map((cell) => String(cell.neuron)));
    const left = order.filter((neuron) => !named.has(neuron) && !past.includes(neuron));
    const key = String([past, "/", given]);
    const [neuron] =
      asked.key === key ? await get("locate", asked.where, signal) : [given ?? left[0]];
    const question = neuron && (await get(`questions/${neuron}`, {}, signal));
    if (question?.count) asked = { key, where: { at: neuron, seen: ids(question.pictures) } };
    const toGo = new Set([...left, neuron]).size;
    return { question, left: toGo, named: named.size, all: order.length };
  },

  draw({ question, left, named, all }, { past }) {
    const before = { past: past.slice(0, -1), at: past.at(-1) };
    const goBack = past.length > 0 && (() => go("name", before));
    if (!question) {
      const map = h("a.button", { href: link("map"), autofocus: true }, "To the map");
      const ways = h("div.bar", {}, backButton(goBack), map);
      return notice("That was the last one", `Named: ${named} of ${all}.`, ways);
    }
    const { neuron, count, pictures } = question;
    const bar = h(
      "div.bar",
      {},
      h("a.step", { href: link("map") }, "Map"),
      h("h1", {}, `Neuron ${neuron}`),
      faint(plural(count, "picture")),
      spacer(),
      faint(`${number(left)} to go`),
    );
    return h(
      "div.question",
      {},
      bar,
      answerForm(question, past, goBack),
      selectionBar(pictures, () => selectOnly(pictures)),
      count > 0 ? tiles(pictures) : notice("No pictures", "This neuron is empty now."),
      viewer(pictures),
    );
  },

  keys: ({ question }) =>
    question && selectionKeys(question.pictures, () => selectOnly(question.pictures)),
};

const backButton = (onclick) =>
  h("button", { type: "button", disabled: !onclick, onclick }, "Back");

function answerForm({ neuron, pictures, label, suggestion }, past, goBack) {
  /** Until the next neuron shows, a further Enter or click is not meant for it. */
  async function answer(name) {
    if (isSaving || isBehind()) return;
    isSaving = true;
    const here = address.params;
    try {
      if (name !== (label ?? "")) await nameNeuron(neuron, name, pictures);
    } finally {
      isSaving = false;
    }
    if (address.params === here) go("name", { past: [...past, String(neuron)] });
    await act();
  }

  function onsubmit(event) {
    event.preventDefault();
    return answer(event.target.elements[0].value.trim());
  }

  function onblur({ target }) {
    const name = target.value.trim();
    const isLeft = document.hasFocus() && !isSaving && !isBehind();
    return isLeft && name !== (label ?? "") && act(nameNeuron(neuron, name, pictures));
  }

  // An answer by click leaves the focus in the field, so that what was typed is not saved first.
  const onmousedown = (event) => event.preventDefault();
  const choice = (text, name) =>
    h("button", { type: "button", key: text, onmousedown, onclick: () => answer(name) }, text);
  const onkeydown = onKeys({
    Escape: () => go("map"),
    ArrowRight: ({ target }) => !target.value && Boolean(suggestion) && (target.value = suggestion),
    ArrowLeft: ({ target }) => !target.value && goBack && goBack(),
  });
  const field = { list: "names", autocomplete: "off", autofocus: true, "aria-label": QUESTION };
  const placeholder = suggestion ? `${suggestion}?` : QUESTION;
  const key = (name, does) => h("span.faint.hint", {}, h("kbd", {}, name), does);
  return h(
    "form.answer",
    { onsubmit },
    h("input", { ...field, key: String(past), value: label, placeholder, onkeydown, onblur }),
    h("button.primary", { onmousedown }, "Save"),
    suggestion && !label && choice(`Yes, ${suggestion}`, suggestion),
    choice("Skip", label ?? ""),
    backButton(goBack),
    key("Enter", "saves, or skips if empty"),
    suggestion && key("→", `takes “${suggestion}”`),
    goBack && key("←", "goes back"),
    key("Esc", "ends"),
  );
}
