// Groups of copies and series, to review and then to set aside.

import { address, change, link, openLayer } from "../core/address.js";
import { get, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, fileName, lastPart, number, plural, progress } from "../core/format.js";
import { focusedPlace } from "../core/place.js";
import { act, grow, state } from "../core/state.js";
import { comparison, fileFacts, othersOf } from "../parts/compare.js";
import { copyControls, copyKeys, decisionList, goes, pending } from "../parts/decisions.js";
import { photo } from "../parts/photo.js";
import { openPlan, planDialog, putBack } from "../parts/plan.js";
import { banner, faint, keyButton, notice, progressBar, spacer, toggle } from "../parts/widgets.js";

const [FIRST_GROUPS, CARDS_AT_ONCE] = [30, 6];

const shownCards = new Map(); // by keeper, for the groups that were unfolded

// A file can be the keeper of its copies, and also a shot in a series.
const placeOf = ({ id }, { copies }) => `${copies[0]?.kind === "series" ? "shot" : "copy"} ${id}`;
const scopeOf = ({ series, within }) => ({ series, within });

export const copiesView = {
  passive: ["compare"],
  title: () => "Copies",

  async load(params, { extent: k = FIRST_GROUPS }, signal) {
    const found = await get("copies", { ...scopeOf(params), k }, signal);
    if (found.holds) pending.clear();
    return { ...found, k, isPartial: Boolean(found.stage) };
  },

  draw(found, params) {
    const { groups, stage } = found;
    const need = () => found.count > found.k && grow(found.k, found.k + FIRST_GROUPS);
    const last = document.querySelector(".group:last-child");
    if (last?.getBoundingClientRect().top < 2 * innerHeight) need();
    return h(
      "div.copies",
      {},
      bar(found, params),
      decisionList(found.decisions),
      groups &&
        stage &&
        banner("checking", `Checking again. ${progress(stage)}`, progressBar(stage)),
      groups?.length > 0 ? h("div.groups", {}, groups.map(group)) : noGroups(found, params),
      comparison(groups ?? [], need),
      planDialog(found),
    );
  },

  keys({ groups, holds }, params) {
    const plan = () => groups?.length > 0 && holds && openPlan(scopeOf(params));
    for (const one of groups ?? []) {
      const copy = othersOf(one).find((file) => placeOf(file, one) === focusedPlace());
      if (copy) return { p: plan, ...copyKeys(copy, one) };
    }
    return { p: plan };
  },
};

function bar({ count, spare, spare_bytes: size, stage, holds, set_aside: setAside }, params) {
  const summary = `${plural(count, "group")} · ${plural(spare, "spare file")}, ${bytes(size)}`;
  const again = () => act(send("POST", "copies/refresh"));
  const plan = () => openPlan(scopeOf(params));
  const back = { key: "back", onclick: () => putBack(false) };
  const folders = state.info?.folders ?? [];
  const option = (value, text) =>
    h("option", { value, selected: value === (params.within ?? "") }, text);
  const onchange = ({ target }) => change({ within: target.value || null });
  const options = [option("", "All folders"), folders.map((f) => option(f.path, lastPart(f.path)))];
  return h(
    "div.bar",
    {},
    h("h1", {}, "Copies"),
    count > 0 && faint(summary),
    spacer(),
    folders.length > 1 && h("select", { "aria-label": "Folder", onchange }, options),
    toggle("Series too", Boolean(params.series), (wanted) => change({ series: wanted ? 1 : null })),
    h("button", { disabled: Boolean(stage), onclick: again }, "Search again"),
    setAside > 0 && h("button", back, `Put back ${plural(setAside, "file")}`),
    count > 0 &&
      keyButton("Set aside…", "P", plan, { disabled: !holds, classes: { primary: true } }),
  );
}

function noGroups({ groups, stage }, { series }) {
  if (groups)
    return notice(series ? "No copies or series" : "No copies", "There is nothing to review.");
  const note = faint("You can use the other views meanwhile.");
  return notice("Looking for copies", progress(stage), progressBar(stage), note);
}

function group(one) {
  const [others, count] = [othersOf(one), shownCards.get(one.keep.hash) ?? CARDS_AT_ONCE];
  const unfold = () => shownCards.set(one.keep.hash, count + 8 * CARDS_AT_ONCE);
  const rest = others.slice(count);
  const going = rest.filter((copy) => goes(copy, one)).length;
  const more = h(
    "button.more",
    { onclick: unfold },
    `${number(rest.length)} more`,
    faint(`${number(going)} to set aside`),
  );
  const cards = [one.keep, ...others.slice(0, count)].map((file) => card(file, one));
  return h("section.group", { key: one.keep.id }, cards, rest.length > 0 && more);
}

function card(file, one) {
  const isKeeper = file === one.keep;
  const compare = isKeeper ? othersOf(one)[0].id : file.id;

  function onclick(event) {
    event.preventDefault();
    event.currentTarget.focus({ preventScroll: true });
    openLayer({ compare });
  }

  const href = link("copies", { ...address.params, compare });
  const opener = { href, "aria-label": `Compare ${fileName(file)}`, "data-stop": true, onclick };
  const classes = { going: !isKeeper && goes(file, one) };
  return h(
    "figure.card",
    { key: file.id, "data-place": placeOf(file, one), classes },
    h("a", opener, photo(file, "medium", { loading: "lazy" })),
    h("figcaption.facts", {}, fileFacts(file, one), !isKeeper && copyControls(file, one)),
  );
}
