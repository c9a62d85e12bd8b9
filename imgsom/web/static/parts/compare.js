// The copy that `compare` names beside its keeper, both at one size.

import { address, amend, closeLayer } from "../core/address.js";
import { h } from "../core/dom.js";
import { bytes, dimensions, number } from "../core/format.js";
import { onKeys } from "../core/keys.js";
import { copyControls, copyKeys, verdict } from "./decisions.js";
import { lensKeys, newLens, pane } from "./pane.js";
import { faint, iconButton, keyButton, layer, spacer } from "./widgets.js";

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

  const step = (by) => () => pairs[index + by] && amend({ compare: pairs[index + by].copy.id });
  const stepper = (name, label, by) =>
    iconButton(name, label, step(by), { "aria-disabled": String(!pairs[index + by]), classes: { repeats: true } });
  const keys = { ArrowLeft: step(-1), ArrowRight: step(1), ...lensKeys(lens), ...copyKeys(copy, group) };
  const onclose = () => closeLayer("compare");
  const bar = h(
    "div.bar",
    {},
    iconButton("close", "Close", onclose),
    spacer(),
    stepper("back", "Previous", -1),
    faint(`Group ${number(groups.indexOf(group) + 1)}`),
    stepper("next", "Next", 1),
    spacer(),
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
