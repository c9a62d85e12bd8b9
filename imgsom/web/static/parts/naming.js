// Typing a name, with the names in use on offer.

import { get, send } from "../api.js";
import { fill, h } from "../dom.js";

async function offerNames() {
  const options = (await get("names")).map((value) => h("option", { value }));
  fill(document.getElementById("names"), options);
}

export function nameForm({ label, value, placeholder = label }, onsubmit, ...extras) {
  const input = h("input", {
    value,
    placeholder,
    list: "names",
    autocomplete: "off",
    "aria-label": label,
    onfocus: offerNames,
  });
  const form = h("form.name-form", {}, input, ...extras);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    onsubmit(input.value.trim());
  });
  return form;
}

/** Put a field in `anchor`'s place. Enter saves; Escape or leaving it brings `anchor` back. */
export function editInPlace(anchor, field, save) {
  const form = nameForm(field, async (name) => {
    await save(name);
    close();
  });
  const [input] = form.elements;
  let open = true;
  function close(refocus = true) {
    if (!open) return;
    open = false;
    form.replaceWith(anchor);
    if (refocus) (anchor.parentElement.querySelector("[data-stop]") ?? anchor).focus();
  }
  input.addEventListener("keydown", (event) => event.key === "Escape" && close());
  input.addEventListener("blur", () => document.hasFocus() && close(false));
  anchor.replaceWith(form);
  input.focus();
  input.select();
}

/** The server refuses if training has since moved the pictures that the user saw there. */
export async function nameNeuron(neuron, name, seen) {
  const data = { name, seen: seen.map((picture) => picture.id) };
  return (await send("PUT", `neurons/${neuron}/name`, data)).label;
}

/** A button that shows a cell's name and, when pressed, lets the user change it. */
export function neuronName(cell, unnamed) {
  const button = h("button.name", { title: "Name this neuron", onclick: edit });
  const draw = () => fill(button, cell.label ?? unnamed).classList.toggle("unnamed", !cell.label);
  function edit() {
    editInPlace(button, { label: "Name", value: cell.label }, async (name) => {
      cell.label = await nameNeuron(cell.neuron, name, cell.typical);
      draw();
    });
  }
  draw();
  return button;
}
