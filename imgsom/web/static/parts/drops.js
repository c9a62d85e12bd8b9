// Pictures that are dropped, pasted or chosen, to find their like.

import { address } from "../core/address.js";
import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, plural } from "../core/format.js";
import { redraw, state } from "../core/state.js";
import { findLike } from "./selection.js";

const MOST_FILES = 10;

let [isOver, reading] = [false, null];

/** A later drop cancels an earlier one, and so does going elsewhere meanwhile. */
export async function lookFor(files) {
  if (!files.length) return;
  if (files.length > MOST_FILES) throw new Error(`Bring at most ${MOST_FILES} pictures at once.`);
  reading?.abort();
  const what = files.length > 1 ? plural(files.length, "picture") : files[0].name;
  const mine = (reading = Object.assign(new AbortController(), { what }));
  const left = address.params;
  redraw();
  try {
    const examples = [];
    const ask = (content, { name }) => send("POST", "outside", content, { name }, mine.signal);
    for (const file of files) examples.push(await ask(await read(file), file));
    if (mine.signal.aborted || address.params !== left) return;
    const all = (key) => examples.flatMap((example) => example[key] ?? []);
    findLike({ like: all("like"), outside: all("outside") });
  } finally {
    if (reading === mine) reading = null;
    redraw();
  }
}

async function read(file) {
  const limit = state.info?.limits.upload ?? Infinity;
  if (file.size > limit) throw new Error(`${file.name} is over ${bytes(limit)}. Shrink it first.`);
  return file.arrayBuffer().catch(() => {
    throw new Error(`Cannot read ${file.name}: it has moved, or it is a folder. Bring a picture.`);
  });
}

/** As a popover, it lies over the viewer too. */
export function dropSign() {
  const onTop = { popover: "manual", role: "status", oncreate: (sign) => sign.showPopover() };
  if (isOver) return h("div.dropping", onTop, "Drop it to find similar pictures");
  return reading && h("div.reading", onTop, h("progress"), `Reading ${reading.what}`);
}

export function acceptDrops() {
  function hover(over) {
    if (over !== isOver) redraw();
    isOver = over;
  }

  async function drop(event) {
    hover(false);
    const { files, items } = event.dataTransfer;
    if (files.length) event.preventDefault();
    const entries = [...items].map((item) => item.webkitGetAsEntry());
    const folder = entries.find((entry) => entry?.isDirectory);
    if (folder) throw new Error(`${folder.name} is a folder. Add it with: imgsom index FOLDER`);
    await lookFor([...files]);
  }

  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    hover(true);
  });
  addEventListener("dragleave", (event) => hover(isOver && Boolean(event.relatedTarget)));
  addEventListener("drop", drop);
  addEventListener("paste", (event) => {
    if (event.target.matches?.("input:not([type])")) return; // copied text may bring its picture
    if (event.clipboardData.files.length) event.preventDefault();
    lookFor([...event.clipboardData.files]);
  });
}
