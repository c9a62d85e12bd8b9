// Names on pictures: showing facts apart from guesses, typing one, and changing them.

import { link } from "../core/address.js";
import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, plural } from "../core/format.js";
import { onKeys } from "../core/keys.js";
import { act, redraw, state, tell } from "../core/state.js";
import { faint, iconButton } from "./widgets.js";

const MOST_LISTED = 8;
const SOURCES = { given: "given", keyword: "keyword", folder: "from its folder", guess: "a guess" };

let editing = null; // { key, text, save }
let offer = null;

const isGuess = ({ source }) => source === "guess";
const hasFact = (picture, name) => picture.labels.some((one) => one.name === name && !isGuess(one));

/** A guess is set apart by more than its color. */
export function nameText(name, guessed) {
  const title = guessed ? `A guess: ${name}` : name;
  return h(guessed ? "span.label.guess" : "span.label.fact", { title }, name, guessed && "?");
}

export function leadingName({ labels: [first] }) {
  return first && nameText(first.name, isGuess(first));
}

/** There may be thousands, so they are described once for each list. */
export function namesOnOffer() {
  const names = state.info?.names;
  if (offer?.names !== names) {
    const options = names?.map((value) => h("option", { value }));
    offer = { names, list: h("datalist", { id: "names" }, options) };
  }
  return offer?.list;
}

/** `save(name)` is of the moment that the editing starts. `onend` follows, saved or not. */
export function edit(key, text, save, onend = undefined) {
  editing = { key, text: text ?? "", before: text ?? "", save, onend };
}

/** The field if `key` is being edited. Enter or leaving it saves, and only Escape discards. */
export function editor(key, label) {
  const mine = editing;
  if (mine?.key !== key) return null;

  async function finish(isWanted) {
    if (editing !== mine) return;
    editing = null;
    try {
      if (isWanted) await mine.save(mine.text.trim());
      mine.onend?.();
    } catch (error) {
      editing ??= mine; // what was typed is still there
      redraw();
      throw error;
    }
  }

  return h("input.editor", {
    value: mine.text,
    placeholder: label,
    list: "names",
    autocomplete: "off",
    enterkeyhint: "done",
    "aria-label": label,
    oninput: ({ target }) => (mine.text = target.value),
    onkeydown: onKeys({ Enter: () => finish(true), Escape: () => finish(false) }),
    onblur() {
      if (!document.hasFocus()) return false;
      const [isChanged, hasFailed] = [mine.text !== mine.before, mine.text === mine.tried];
      mine.tried = mine.text;
      return finish(isChanged && !hasFailed);
    },
    oncreate(input) {
      input.focus({ preventScroll: true });
      if (mine.text === mine.before) input.select();
    },
  });
}

function patchNames(pictures, change) {
  return send("PATCH", "names", { ids: pictures.map(({ id }) => id), ...change });
}

export async function addName(pictures, name) {
  if (!name) return;
  const isGiven = (one) => one.source === "given" && one.name.toLowerCase() === name.toLowerCase();
  const fresh = pictures.filter(({ labels }) => !labels.some(isGiven));
  const { count } = await act(patchNames(pictures, { add: name }));
  const undo = () => act(patchNames(fresh, { withdraw: name }));
  tell(`Named ${plural(count, "picture")} “${name}”.`, fresh.length > 0 && undo);
}

async function takeOff(pictures, name) {
  const { count } = await act(patchNames(pictures, { remove: name }));
  const back = Map.groupBy(pictures, (picture) => (hasFact(picture, name) ? "add" : "withdraw"));
  const undo = () =>
    act(Promise.all([...back].map(([way, some]) => patchNames(some, { [way]: name }))));
  tell(`Took “${name}” off ${plural(count, "picture")}.`, undo);
}

/** Confirm the guess of each picture, or turn it down. */
export async function judgeGuesses(pictures, isRight) {
  const guessed = pictures.filter(({ labels }) => labels.some(isGuess));
  if (!guessed.length) return tell("There is no guess here.");
  const byName = [...Map.groupBy(guessed, ({ labels }) => labels.find(isGuess).name)];
  const change = (way) =>
    act(Promise.all(byName.map(([name, some]) => patchNames(some, { [way]: name }))));
  await change(isRight ? "add" : "remove");
  const what =
    guessed.length > 1 ? plural(guessed.length, "guess", "guesses") : `“${byName[0][0]}”`;
  tell(`${isRight ? "Confirmed" : "Turned down"} ${what}.`, () => change("withdraw"));
}

/** The names that some pictures have, the most common first, each with what can be done to it. */
export function nameList(pictures, key) {
  const uses = pictures.flatMap((picture) => picture.labels.map((label) => ({ label, picture })));
  const groups = Map.groupBy(uses, ({ label }) => `${isGuess(label)} ${label.name}`);
  const sorted = [...groups].toSorted(([, a], [, b]) => b.length - a.length);
  const listed = pictures.length > 1 ? sorted.slice(0, MOST_LISTED) : sorted;
  const items = listed.map(([which, group]) => {
    const [{ label }] = group;
    const [{ name }, some] = [label, [...new Set(group.map(({ picture }) => picture))]];
    const correct = (typed) =>
      typed ? act(patchNames(some, { add: typed, remove: name })) : takeOff(some, name);
    const field = editor(`${key} ${which}`, "The right name");
    const parts = [
      h("a", { href: link("pictures", { label: name }) }, nameText(name, isGuess(label))),
      faint(pictures.length > 1 ? number(some.length) : SOURCES[label.source]),
      isGuess(label) && iconButton("check", `Confirm “${name}”`, () => addName(some, name)),
      iconButton("edit", `Correct “${name}”`, () => edit(`${key} ${which}`, name, correct)),
      iconButton("close", `Take “${name}” off`, () => takeOff(some, name)),
    ];
    return h("li", { key: which }, field ?? parts);
  });
  const rest = sorted.length - listed.length;
  return h("ul.names", {}, items, rest > 0 && h("li.faint", {}, `and ${number(rest)} more`));
}
