// One indexed picture, large, with what imgsom knows about it.

import { link } from "../address.js";
import { get, send } from "../api.js";
import { faint, fill, h, toggle } from "../dom.js";
import { bytes, dimensions, fileName } from "../format.js";
import { editInPlace } from "./naming.js";
import { photo } from "./pictures.js";

const GRID = 6;
const SEARCHED_COLORS = 5;

/** `action` is the link to the other view of the same picture. */
export async function details(id, action, signal) {
  const { picture, bytes: size, answer } = await get(`pictures/${Number(id)}`, {}, signal);
  const online = size !== null;
  const style = { "--ratio": picture.width / picture.height };
  const stage = h("a.stage", { style, href: action.href, tabindex: -1, "aria-hidden": "true" });
  stage.append(photo(picture, "large", "eager"));
  const neuron = h("a", { href: link("neuron", { at: String(picture.neuron) }) });
  const facts = h(
    "dl",
    {},
    fact("What", whatis(picture, answer)),
    fact("Size", dimensions(picture), faint(` · ${online ? bytes(size) : "offline"}`)),
    fact("Neuron", fill(neuron, String(picture.neuron))),
    fact("Path", h("span.path", {}, picture.path)),
    online && fact("Palette", palette(picture, signal)),
  );
  const title = h("h1", {}, fileName(picture));
  const controls = h("div.bar", {}, online && linesToggle(picture, stage, signal), action);
  return h("section.details", {}, stage, h("div.facts", {}, title, facts, controls));
}

const fact = (term, ...values) => h("div", {}, h("dt", {}, term), h("dd", {}, ...values));

function whatis(picture, first) {
  const [words, button] = [h("span.answer"), h("button.quiet", { onclick: edit })];
  function draw({ name, certainty }) {
    const known = name !== null && certainty !== "unknown";
    fill(words, certainty === "maybe" && faint("maybe "), known ? name : faint("Not known yet"));
    fill(button, known ? "Correct it" : "Name it");
  }
  function edit() {
    editInPlace(button, { label: "What is it?" }, async (name) => {
      if (name) draw(await send("PUT", `pictures/${picture.id}/name`, { name }));
    });
  }
  draw(first);
  return h("span.whatis", {}, words, button);
}

function palette(picture, signal) {
  const strip = h("a.strip.palette", { "aria-label": "Find pictures with these colors" });
  const swatch = ({ hex, name, share }) =>
    h("i", { title: `${name} ${hex}`, style: { background: hex, "flex-grow": share * 100 } });
  const wish = ({ hex, share }) => `${hex.slice(1)}-${Math.floor(share * 100)}`;
  get(`pictures/${picture.id}/palette`, {}, signal).then((colors) => {
    const main = colors.toSorted((a, b) => b.share - a.share).slice(0, SEARCHED_COLORS);
    fill(strip, colors.map(swatch)).href = link("color", { c: main.map(wish) });
  });
  return strip;
}

function linesToggle(picture, stage, signal) {
  let overlay;
  return toggle("Grid and lines", false, async (wanted) => {
    stage.classList.toggle("lined", wanted);
    if (overlay) return;
    overlay = stage.appendChild(h("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }));
    const cuts = Array.from({ length: GRID - 1 }, (_, index) => (index + 1) / GRID);
    overlay.append(h("path.grid", { d: cuts.map((at) => `M${at} 0V1M0 ${at}H1`).join("") }));
    const lines = await get(`pictures/${picture.id}/lines`, {}, signal);
    const d = lines.map(([x1, y1, x2, y2]) => `M${x1} ${y1}L${x2} ${y2}`).join("");
    overlay.append(h("path.hough", { d }));
  });
}
