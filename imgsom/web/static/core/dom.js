// Describing elements, and bringing the document in line with a description.
// Strings only ever become text nodes, so no name can turn into markup.

const SVG_TAGS = new Set(["svg", "path"]);
const NOTHING = { attributes: {}, style: {}, children: [] };

const drawn = new WeakMap();
let afterEvent = () => {};

/**
 * h("a.big", { href, onclick, style: { "--x": 1 } }, ...children). False and null are left out.
 * An element lives on for as long as its tag and `key` stay, and with it focus and typed text.
 * `classes` switches further classes, and `oncreate` is called once the element is on the page.
 */
export function h(selector, { key, style = {}, classes = {}, ...attributes } = {}, ...children) {
  const [tag, ...names] = selector.split(".");
  names.push(...Object.keys(classes).filter((name) => classes[name]));
  attributes.class = names.join(" ") || null;
  return { tag, key: `${selector} ${key}`, style, attributes, children };
}

/** Have `callback` called with whatever an element's handler returns. */
export const afterEachEvent = (callback) => (afterEvent = callback);

export function patch(parent, children) {
  const created = [];
  patchChildren(parent, children, created);
  for (const element of created) drawn.get(element).attributes.oncreate?.(element);
}

function patchChildren(parent, children, created) {
  const unused = Map.groupBy(parent.childNodes, (node) => drawn.get(node)?.key ?? node.nodeName);
  const nodes = children
    .flat(Infinity)
    .filter(isGiven)
    .map((wanted) => {
      if (!wanted.tag) return patchText(unused.get("#text")?.shift(), String(wanted));
      const element = unused.get(wanted.key)?.shift();
      return patchElement(element ?? create(wanted, created), wanted, created);
    });
  [...unused.values()].flat().forEach(remove);
  // Moving an element takes its focus and closes a dialog, so others move around that one.
  const fixed = nodes.find((node) => node.contains(document.activeElement));
  nodes.reduceRight((next, node) => {
    const isPlaced = node === fixed || (node.parentNode && node.nextSibling === next);
    return isPlaced ? node : parent.insertBefore(node, next);
  }, null);
}

function create({ tag }, created) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  created.push(element);
  return element;
}

function remove(node) {
  drawn.delete(node);
  for (const inner of node.querySelectorAll?.("*") ?? []) {
    drawn.delete(inner);
    if (inner.localName === "img") inner.removeAttribute("src"); // cancels its download
  }
  node.close?.(); // a dialog then hands the focus back
  node.remove();
}

function patchText(node, text) {
  if (node && node.data !== text) node.data = text;
  return node ?? new Text(text);
}

function patchElement(element, wanted, created) {
  const before = drawn.get(element) ?? NOTHING;
  if (before === wanted) return element;
  drawn.set(element, wanted);
  patchChildren(element, wanted.children, created);
  for (const [name, value] of changes(before.style, wanted.style)) {
    element.style.setProperty(name, value ?? "");
  }
  for (const [name, value] of changes(before.attributes, wanted.attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), handle);
    else if (name === "value" && element.localName === "input") setText(element, value ?? "");
    else if (isGiven(value) || value === "")
      element.setAttribute(name, value === true ? "" : value);
    else element.removeAttribute(name);
  }
  if ("checked" in wanted.attributes) element.checked = wanted.attributes.checked;
  return element;
}

function setText(input, text) {
  if (input.value !== text) input.value = text; // which would interrupt an input method
}

function handle(event) {
  const handler = drawn.get(event.currentTarget)?.attributes[`on${event.type}`];
  if (handler) afterEvent(handler(event));
}

function changes(before, after) {
  const names = Object.keys({ ...before, ...after });
  return names.filter((name) => before[name] !== after[name]).map((name) => [name, after[name]]);
}

const isGiven = (value) => value !== false && value != null && value !== "";
