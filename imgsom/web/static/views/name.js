// The unnamed neurons one after another, the most useful first. `skip` of them are passed over.

import { link, redraw } from "../address.js";
import { get } from "../api.js";
import { faint, h, notice, spacer } from "../dom.js";
import { number, plural } from "../format.js";
import { nameForm, nameNeuron } from "../parts/naming.js";
import { rows, tile } from "../parts/pictures.js";

export async function nameView(params, signal) {
  const skip = Number(params.get("skip")) || 0;
  const [order, cells] = await Promise.all([get("questions", {}, signal), get("map", {}, signal)]);
  const named = new Set(cells.filter((cell) => cell.label).map((cell) => String(cell.neuron)));
  const left = order.filter((neuron) => !named.has(String(neuron))).slice(skip);
  if (!left.length) {
    const back = h("a.button", { href: link("map"), autofocus: true }, "Back to the map");
    return notice("That was the last one", `Named: ${named.size} of ${order.length}.`, back);
  }
  const question = await get(`questions/${left[0]}`, {}, signal);
  const bar = h(
    "div.bar",
    {},
    h("a.step", { href: link("map") }, "Map"),
    h("h1", {}, `Neuron ${question.neuron}`),
    faint(plural(question.count, "picture")),
    spacer(),
    faint(`${number(left.length)} to go`),
  );
  const pictures = rows(question.pictures.map((picture) => tile(picture)));
  return h("div.question", {}, bar, answerForm(question, skip), pictures);
}

function answerForm({ neuron, pictures, suggestion }, skip) {
  const pass = () => (location.hash = link("name", { skip: skip + 1 }));
  async function answer(name) {
    if (!name) return pass();
    await nameNeuron(neuron, name, pictures);
    redraw();
  }
  const key = (name, does) => h("span.faint.hint", {}, h("kbd", {}, name), does);
  const form = nameForm(
    { label: "What are these?" },
    answer,
    h("button.primary", {}, "Save"),
    h("button", { type: "button", onclick: pass }, "Skip"),
    key("Enter", "saves, or skips if empty"),
    suggestion !== null && key("→", `takes “${suggestion}” from next door`),
    key("Esc", "ends"),
  );
  const [input] = form.elements;
  input.autofocus = true;
  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape") location.hash = link("map");
    if (event.key === "ArrowRight" && !input.value) input.value = suggestion ?? "";
  });
  return form;
}
