// The copy that `compare` names beside its keeper, both at one size.

import { address, amend, closeLayer } from "../core/address.js";
import { h } from "../core/dom.js";
import { bytes, dimensions, number } from "../core/format.js";
import { onKeys } from "../core/keys.js";
import { copyControls, copyKeys, verdict } from "./decisions.js";
import { lensKeys, newLens, pane } from "./pane.js";
import { keyButton, layer, stepBar } from "./widgets.js";

let [lens, lastIndex] = [newLens(), 0];

export const othersOf = ({ copies, unchecked }) => [...copies, ...unchecked];

export function fileFacts(file) {
  const size = `${dimensions(file)} · ${bytes(file.bytes)}`;
  return [h("p", {}, size), h("p.path.faint", {}, file.path)];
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

  const stepTo = (at) => pairs[at] && (() => amend({ compare: pairs[at].copy.id }));
  const onclose = () => closeLayer("compare");
  const ways = { onclose, previous: stepTo(index - 1), next: stepTo(index + 1) };
  const keys = {
    ArrowLeft: ways.previous,
    ArrowRight: ways.next,
    ...lensKeys(lens),
    ...copyKeys(copy, group),
  };
  const others = othersOf(group);
  const bar = stepBar(
    ways,
    `Group ${number(groups.indexOf(group) + 1)}, ${others.indexOf(copy) + 1} of ${others.length}`,
    keyButton("Full size", "Z", keys.z, { "aria-pressed": String(lens.isOn) }),
  );
  const side = Math.max(...[copy, group.keep].flatMap(({ width, height }) => [width, height]));
  const next = pairs[index + 1];
  const half = (file, coming, controls) => [
    pane(file, lens, { side, neighbors: coming && coming.id !== file.id ? [coming] : [] }),
    h("div.facts", {}, verdict(file, group), fileFacts(file), controls),
  ];
  return layer(
    "compare",
    { label: "Two files side by side", onclose, onkeydown: onKeys(keys) },
    bar,
    half(group.keep, next?.group.keep),
    half(copy, next?.copy, copyControls(copy, group, true)),
  );
}
