// Names on pictures: showing facts apart from guesses, typing one, and changing them.

import { link } from "../core/address.js";
import { ids, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, plural } from "../core/format.js";
import { onKeys } from "../core/keys.js";
import { act, redraw, state, tell } from "../core/state.js";
import { faint, iconButton } from "./widgets.js";

const MOST_LISTED = 8;
const SOURCES = { given: "given", keyword: "keyword", folder: "from its folder", guess: "a guess" };

let editing = null; // { key, text, save }
let offer = null;

// Going back takes a field away with no word to it, so it is left first, which saves its name.
addEventListener("popstate", () => document.querySelector("main [list=names]:focus")?.blur());

const isGuess = ({ source }) => source === "guess";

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

/** Each change is [pictures, { add, remove }]. One Undo takes back all. */
async function changeNames(said, ...changes) {
  const request = ([some, change]) => send("PATCH", "names", { ids: ids(some), ...change });
  const apply = (all) => act(Promise.all(all.map(request)));
  await apply(changes);
  const undoing = changes.flatMap(opposite).filter(([some]) => some.length);
  tell(said, undoing.length > 0 && (() => apply(undoing)));
}

function opposite([pictures, { add, remove }]) {
  const isGiven = (one) => one.source === "given" && one.name.toLowerCase() === add.toLowerCase();
  const hadFact = ({ labels }) => labels.some((one) => one.name === remove && !isGuess(one));
  return [
    [pictures.filter(({ labels }) => add && !labels.some(isGiven)), { withdraw: add }],
    [pictures.filter((picture) => remove && hadFact(picture)), { add: remove }],
    [pictures.filter((picture) => remove && !hadFact(picture)), { withdraw: remove }],
  ];
}

/** Give a name, take one off, or put one in the other's place. An empty one is none. */
export function rename(pictures, { add, remove }) {
  if (!add && !remove) return;
  const some = plural(pictures.length, "picture");
  const said = add ? `Named ${some} “${add}”.` : `Took “${remove}” off ${some}.`;
  return changeNames(said, [pictures, { add: add || undefined, remove }]);
}

/** Confirm the guess of each picture, or turn it down. */
export function judgeGuesses(pictures, isRight) {
  const guessed = pictures.filter(({ labels }) => labels.some(isGuess));
  if (!guessed.length) return tell("There is no guess here.");
  const byName = [...Map.groupBy(guessed, ({ labels }) => labels.find(isGuess).name)];
  const changes = byName.map(([name, some]) => [some, isRight ? { add: name } : { remove: name }]);
  const what =
    guessed.length > 1 ? plural(guessed.length, "guess", "guesses") : `“${byName[0][0]}”`;
  return changeNames(`${isRight ? "Confirmed" : "Turned down"} ${what}.`, ...changes);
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
    const correct = (typed) => rename(some, { add: typed, remove: name });
    const field = editor(`${key} ${which}`, "The right name");
    const parts = [
      h("a", { href: link("pictures", { label: name }) }, nameText(name, isGuess(label))),
      faint(pictures.length > 1 ? number(some.length) : SOURCES[label.source]),
      isGuess(label) && iconButton("check", `Confirm “${name}”`, () => rename(some, { add: name })),
      iconButton("edit", `Correct “${name}”`, () => edit(`${key} ${which}`, name, correct)),
      iconButton("close", `Take “${name}” off`, () => rename(some, { remove: name })),
    ];
    return h("li", { key: which }, field ?? parts);
  });
  const rest = sorted.length - listed.length;
  return h("ul.names", {}, items, rest > 0 && h("li.faint", {}, `and ${number(rest)} more`));
}
