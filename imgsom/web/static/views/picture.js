// One picture, as large as the window allows.

import { link } from "../address.js";
import { h } from "../dom.js";
import { details } from "../parts/details.js";

export async function pictureView(params, signal) {
  const id = params.get("id");
  const similar = h("a.button", { href: link("similar", { id }) }, "Similar pictures");
  return h("div.enlarged", {}, await details(id, similar, signal));
}
