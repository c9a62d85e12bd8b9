// What the user says about copies. A decision is stored at once; a choice waits for the next move.

import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { fileName, folderOf, plural } from "../core/format.js";
import { act, tell } from "../core/state.js";
import { keyButton, pathText } from "./widgets.js";

const DECIDED = { keep: "Keep", prefer: "Prefer", "not copies": "Not copies" };

/** Whether a copy is to go, where the user has changed that. They last as long as this tab. */
export const choices = JSON.parse(sessionStorage.getItem("choices")) ?? {};

/** By file, the decisions that the groups do not show yet. */
export const pending = new Map();

const keyOf = (copy, { keep }) => `${copy.id} ${copy.hash} ${keep.hash}`;
const canGo = (copy) => copy.spare || copy.movable;

export const goes = (copy, group) => canGo(copy) && (choices[keyOf(copy, group)] ?? copy.spare);

function choose(copy, group, wanted) {
  if (!canGo(copy)) return tell(`${fileName(copy)} cannot be moved. ${holdings(copy)}.`);
  if (wanted === copy.spare) delete choices[keyOf(copy, group)];
  else choices[keyOf(copy, group)] = wanted;
  sessionStorage.setItem("choices", JSON.stringify(choices));
}

async function takeBack(...keys) {
  for (const key of keys) await send("DELETE", `decisions/${key}`);
}

async function decide(kind, copy, { keep }, said) {
  if (pending.has(copy.id)) return; // a quick second key was meant for the next file
  pending.set(copy.id, kind);
  const request = send("POST", "decisions", { kind, id: copy.id, keeper: keep.id });
  const { made, has_replaced: hasReplaced } = await request.catch((error) => {
    pending.delete(copy.id);
    throw error;
  });

  async function undo() {
    pending.delete(copy.id);
    await takeBack(...made);
    if (hasReplaced) await send("POST", "decisions", { kind, id: keep.id, keeper: copy.id });
  }

  tell(said, () => act(undo()));
  await act();
}

export function copyKeys(copy, group) {
  const [name, keeper] = [fileName(copy), fileName(group.keep)];
  return {
    " ": ({ target }) =>
      !target.matches("button, input") && choose(copy, group, !goes(copy, group)),
    k: () => decide("keep", copy, group, `${name} is the keeper from now on.`),
    f: () =>
      decide("prefer", copy, group, `Keepers are chosen in ${folderOf(copy.path)} from now on.`),
    // Files with the same bytes are copies whatever anyone says. One of them can be spared.
    x: () =>
      copy.hash === group.keep.hash
        ? tell(`${name} has the very bytes of ${keeper}. To leave it where it is, press Space.`)
        : decide("not copies", copy, group, notCopies(copy, group)),
  };
}

function notCopies(copy, { keep, copies }) {
  const twins = copies.filter((other) => other !== copy && other.hash === copy.hash).length;
  const also = twins ? `, nor are the ${twins} identical to it` : "";
  return `${fileName(copy)} is not a copy of ${fileName(keep)}${also}.`;
}

export function copyControls(copy, group, hasRoom = false) {
  if (pending.has(copy.id)) return h("p.faint", {}, `Decided: ${pending.get(copy.id)}`);
  const keys = copyKeys(copy, group);
  const onchange = ({ target }) => choose(copy, group, target.checked);
  const box = { type: "checkbox", checked: goes(copy, group), disabled: !canGo(copy), onchange };
  const isElsewhere = hasRoom && folderOf(copy.path) !== folderOf(group.keep.path);
  return h(
    "div.controls",
    {},
    h("label.check", {}, h("input", box), "Set aside"),
    keyButton("Keep this", "K", keys.k),
    isElsewhere && keyButton("Prefer its folder", "F", keys.f),
    copy.hash !== group.keep.hash && keyButton("Not copies", "X", keys.x),
  );
}

export const holdings = ({ kind, holds }) =>
  kind === "unchecked" ? "Stays until it can be checked" : `Holds ${holds.join(", ")}`;

export function decisionList(decisions) {
  const row = ({ key, kind, paths: [first, other] }) => {
    const files = [pathText(first), other && [" and ", pathText(other)]];
    const undo = h("button", { onclick: () => act(takeBack(key)) }, "Take back");
    return h("div.row", { key }, h("p", {}, h("b.badge", {}, DECIDED[kind]), files), undo);
  };
  const summary = h("summary", {}, plural(decisions.length, "decision"));
  return decisions.length > 0 && h("details.decisions", {}, summary, decisions.map(row));
}
