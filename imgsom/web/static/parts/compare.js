// The copy that `compare` names beside its keeper, both at one size.

import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import { bytes, dimensions, lastPart, number } from "../core/format.js";
import { copyControls, copyKeys, holdings } from "./decisions.js";
import { lensKeys, newLens, pane } from "./pane.js";
import { faint, keyButton, pathText, steppingLayer } from "./widgets.js";

const KINDS = {
  identical: "Identical",
  edited: "Edited",
  series: "In a series",
  unchecked: "Not checked",
};

let [lens, lastIndex] = [newLens(), 0];

export const othersOf = ({ copies, unchecked }) => [...copies, ...unchecked];

/** What a file is, and how it stands to its group: why it is the keeper, or what it holds. */
export function fileFacts(file, { keep, why }) {
  const kind = file === keep ? h("b.badge.keep", {}, "Keep") : h("b.badge", {}, KINDS[file.kind]);
  const cover = file.covered_by && file.covered_by !== keep.path && lastPart(file.covered_by);
  const holds = file.spare
    ? h("p.good", {}, "Spare", cover && `, as a copy of ${cover}`)
    : file !== keep && h("p.warning", {}, holdings(file));
  return [
    h("p", {}, kind, faint(file === keep ? why : file.differences.join(", "))),
    h("p", {}, `${dimensions(file)} · ${bytes(file.bytes)}`),
    pathText(file.path),
    holds,
  ];
}

/** `need()` asks for more groups. */
export function comparison(groups, need) {
  const id = Number(address.params.compare);
  const pairs = groups.flatMap((group) => othersOf(group).map((copy) => ({ copy, group })));
  if (!id || !pairs.length) {
    lens = newLens();
    return null;
  }
  // After a decision the file may be the keeper, or gone from the groups. Then the next one shows.
  const found = [({ copy }) => copy.id === id, ({ group }) => group.keep.id === id]
    .map((test) => pairs.findIndex(test))
    .find((index) => index >= 0);
  const index = (lastIndex = found ?? Math.min(lastIndex, pairs.length - 1));
  const { copy, group } = pairs[index];
  if (group === groups.at(-1)) need();

  const [previous, next, others] = [pairs[index - 1], pairs[index + 1], othersOf(group)];
  const keys = { ...lensKeys(lens), ...copyKeys(copy, group) };
  const inGroup = `${others.indexOf(copy) + 1} of ${others.length}`;
  const options = {
    label: "Two files side by side",
    param: "compare",
    previous: previous?.copy,
    next: next?.copy,
    keys,
    position: `Group ${number(groups.indexOf(group) + 1)}, ${inGroup}`,
    extra: keyButton("Full size", "Z", keys.z, { "aria-pressed": String(lens.isOn) }),
  };
  const side = Math.max(...[copy, group.keep].flatMap(({ width, height }) => [width, height]));
  const half = (file, coming, controls) => [
    pane(file, lens, { side, neighbors: coming && coming.id !== file.id ? [coming] : [] }),
    h("div.facts", {}, fileFacts(file, group), controls),
  ];
  return steppingLayer("compare", options, [
    half(group.keep, next?.group.keep),
    half(copy, next?.copy, copyControls(copy, group, true)),
  ]);
}
