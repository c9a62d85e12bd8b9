// Building elements. Strings only ever become text nodes, so no name can turn into markup.

const SVG_TAGS = new Set(["svg", "path"]);
const TOAST_MILLISECONDS = 8000;

/** h("a.big", { href, onclick, style: { "--x": 1 } }, ...children). False and null are left out. */
export function h(selector, { style = {}, ...attributes } = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(isGiven));
  return element;
}

const isGiven = (value) => value !== false && value != null;

export const faint = (...children) => h("span.faint", {}, ...children);

export const spacer = () => h("span.spacer");

export function toggle(label, checked, onchange) {
  const input = h("input", { type: "checkbox", role: "switch", checked });
  input.addEventListener("change", () => onchange(input.checked));
  return h("label.toggle", {}, input, label);
}

/** What stands in for pictures that are absent, on their way, or out of reach. */
export function notice(title, text, ...extras) {
  return h("div.notice", { role: "status" }, h("h2", {}, title), h("p", {}, text), ...extras);
}

let toastTimer;

export function complain(error) {
  if (error.name === "AbortError") return;
  const toast = fill(document.getElementById("toast"), error.message);
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MILLISECONDS);
}
