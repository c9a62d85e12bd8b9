// Groups of copies side by side. Nothing here moves or deletes a file.

import { link, redraw } from "../address.js";
import { get, send } from "../api.js";
import { faint, fill, h, notice, spacer } from "../dom.js";
import { bytes, dimensions, fileName, number, plural } from "../format.js";
import { photo } from "../parts/pictures.js";

const AT_ONCE = 30;
const MOVE_COMMAND = "imgsom duplicates --move-to FOLDER";
const KINDS = { identical: "Identical", edited: "Edited", unchecked: "Not checked" };

export async function copiesView(_, signal) {
  const page = h("div.copies");
  let answer = await get("copies", {}, signal);
  async function follow() {
    while (!answer.groups) {
      fill(page, searching(answer));
      answer = await get("copies", {}, signal); // the server waits a moment before it answers
    }
    fill(page, found(answer));
  }
  follow().catch((error) => fill(page, notice("The search failed", error.message, again())));
  return page;
}

function searching({ stage, done, total }) {
  const bar = h("progress", total ? { value: done, max: total } : {});
  const text = total ? `${stage}: ${number(done)} of ${number(total)}` : stage;
  return notice("Looking for copies", text, bar, faint("You can use the other views meanwhile."));
}

function again() {
  const onclick = () => send("POST", "copies/refresh").then(redraw);
  return h("button", { onclick }, "Search again");
}

function found({ groups, spare_bytes: spare }) {
  if (!groups.length) return notice("No copies", "Every picture is one of a kind.", again());
  const bar = h(
    "div.bar",
    {},
    h("h1", {}, "Copies"),
    faint(`${plural(groups.length, "group")} · ${bytes(spare)} to spare`),
    spacer(),
    h("span.faint.hint", {}, "To set them aside: ", h("code", {}, MOVE_COMMAND)),
    again(),
  );
  return [bar, h("div.groups", {}, inPortions(groups, group))];
}

/** The first few items, and a button that brings the next few. */
function inPortions(items, draw) {
  const rest = items.slice(AT_ONCE);
  function onclick() {
    const next = inPortions(rest, draw);
    more.replaceWith(...next);
    next[0].querySelector("a").focus();
  }
  const more = h("button.more", { onclick }, `${number(rest.length)} more`);
  return [...items.slice(0, AT_ONCE).map(draw), ...(rest.length ? [more] : [])];
}

function group({ keep, why, copies, unchecked }) {
  const others = inPortions([...copies, ...unchecked], (copy) => copyCard(copy, keep));
  return h("section.group", {}, card(keep, h("b.badge.keep", {}, "Keep"), why), others);
}

function copyCard(copy, keep) {
  const badge = h("b.badge", {}, KINDS[copy.kind]);
  const button = h("button", { onclick }, "Not copies");
  const verdict = copy.spare ? "spare" : `holds ${copy.holds.join(", ")}`;
  const note = [copy.differences.join(", "), verdict].filter(Boolean).join("; ");
  const element = card(copy, badge, note, button);
  async function onclick() {
    await send("POST", "not-copies", { first: keep.id, second: copy.id });
    element.classList.add("dismissed");
    fill(badge, "Not a copy");
    element.querySelector("a").focus();
    button.replaceWith(faint("Remembered"));
  }
  return element;
}

function card(file, badge, note, action) {
  const href = link("picture", { id: file.id });
  return h(
    "figure.card",
    {},
    h("a", { href, "aria-label": fileName(file), "data-stop": true }, photo(file)),
    h(
      "figcaption",
      {},
      h("p", {}, badge, note),
      h("p", {}, `${dimensions(file)} · ${bytes(file.bytes)}`),
      h("p.path.faint", {}, file.path),
      action,
    ),
  );
}
