// The copy that `compare` names beside its keeper, both at one size.

import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { copyControls, copyKeys, fileFacts } from "./decisions.js";
import { lensKeys, newLens, pane } from "./pane.js";
import { keyButton, steppingLayer } from "./widgets.js";

let [lens, lastIndex] = [newLens(), 0];

export const othersOf = ({ copies, unchecked }) => [...copies, ...unchecked];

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
