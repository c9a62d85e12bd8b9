// Pictures from outside the library. They stay in this tab's memory and nowhere else.

import { link } from "../address.js";
import { libraryInfo, upload } from "../api.js";
import { bytes } from "../format.js";

const pictures = new Map();

export const outsidePicture = (key) => pictures.get(key);

export async function lookFor(file) {
  if (!file) return;
  const { largest_upload: limit } = await libraryInfo();
  if (file.size > limit) throw new Error(`${file.name} is over ${bytes(limit)}. Shrink it first.`);
  const preview = await (await upload("preview", file)).blob();
  const key = crypto.randomUUID();
  pictures.set(key, { file, url: URL.createObjectURL(preview) });
  location.hash = link("similar", { outside: key });
}

export function acceptOutsidePictures() {
  const hover = (over) => document.body.classList.toggle("dropping", over);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    hover(true);
  });
  addEventListener("dragleave", (event) => hover(Boolean(event.relatedTarget)));
  addEventListener("drop", (event) => {
    hover(false);
    if (event.dataTransfer.files.length) event.preventDefault();
    lookFor(event.dataTransfer.files[0]);
  });
  addEventListener("paste", (event) => lookFor(event.clipboardData.files[0]));
}
