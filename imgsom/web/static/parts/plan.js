// Setting copies aside: first the plan, then the move, and the way back.

import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, folderOf, lastPart, number, plural, progress, separator } from "../core/format.js";
import { act, redraw, state, tell } from "../core/state.js";
import { choices, holdings } from "./decisions.js";
import { faint, layer, pathText, spacer } from "./widgets.js";

const LAPSED = "The copies have changed meanwhile. Show the plan again.";

let dialog = null; // { scope, folder, and plan, error or report; isBusy }

addEventListener("popstate", () => (dialog = null));

export function openPlan(scope) {
  const [{ path }] = state.info.folders;
  const beside = [folderOf(path), `${lastPart(path)} copies`].join(separator(path));
  dialog = { scope, folder: localStorage.getItem("folder") ?? beside.replace("//", "/") };
  state.toast = null; // it would lie over the buttons
  return makePlan();
}

/** Run a step of the dialog, and show its error there. */
async function working(step) {
  const mine = Object.assign(dialog, { isBusy: true, error: null });
  redraw();
  try {
    await step(mine);
  } catch (error) {
    Object.assign(mine, { error, plan: null });
  }
  mine.isBusy = false;
  redraw();
}

function makePlan() {
  return working(async (mine) => {
    const { folder, scope } = Object.assign(mine, { plan: null });
    const plan = await send("POST", "plan", { folder: folder.trim(), choices }, scope);
    if (mine.folder === folder) mine.plan = plan;
  });
}

function move() {
  return working(async (mine) => {
    const report = await act(send("POST", "move", { key: mine.plan.key }));
    localStorage.setItem("folder", mine.folder);
    const undo = report.moved > 0 ? () => putBack(true) : undefined;
    conclude(`Set ${plural(report.moved, "file")} aside.`, report, undo);
  });
}

export async function putBack(onlyLast) {
  const report = await act(send("POST", "move/undo", { only_last: onlyLast }));
  conclude(`Put ${plural(report.moved, "file")} back.`, report);
}

function conclude(text, report, undo) {
  dialog = report.skipped_count ? { report, text } : null;
  if (!dialog || undo) tell(text, undo);
}

export function planDialog({ decisions, set_aside: setAside }) {
  if (!dialog) return null;
  const basis = JSON.stringify([decisions, setAside]);
  if (dialog.plan && !dialog.isBusy && basis !== dialog.basis) {
    Object.assign(dialog, { plan: null, error: new Error(LAPSED) });
  }
  dialog.basis = basis;
  const onclose = () => (dialog = null);
  const body = dialog.report ? reportBody(dialog, onclose) : planBody(dialog, onclose);
  return layer("plan", { label: "Set copies aside", onclose }, body);
}

function planBody(mine, onclose) {
  const { folder, plan, error, isBusy } = mine;
  const oninput = ({ target }) => Object.assign(mine, { folder: target.value, plan: null });
  const onsubmit = (event) => [event.preventDefault(), isBusy || makePlan()];
  const { moving } = state.status;
  const go = plan?.count > 0 && !isBusy;
  return [
    h("h2", {}, "Set copies aside"),
    h(
      "form.bar",
      { onsubmit },
      h("label", {}, faint("Into"), h("input", { value: folder, readonly: isBusy, oninput })),
      h("button", { "aria-disabled": String(isBusy) }, "Show the plan"),
    ),
    error && h("p.warning", { role: "alert" }, error.message),
    plan && planSummary(plan),
    h("ol.lines", { tabindex: 0 }, plan?.moves.map(line), rest(plan?.count, plan?.moves)),
    h(
      "div.bar",
      {},
      isBusy && [h("progress"), moving && faint(progress(moving))],
      spacer(),
      h("button", { onclick: onclose }, isBusy ? "Close" : "Cancel"),
      go && h("button.primary", { onclick: move }, `Move ${plural(plan.count, "picture")}`),
    ),
  ];
}

function planSummary({ count, bytes: size, folder, held, not_spare: notSpare }) {
  if (!count) return h("p", {}, "No file is chosen, so there is nothing to move.");
  const stay = held > 0 && ` ${plural(held, "other copy stays", "other copies stay")}.`;
  const what = `${plural(count, "picture")}, ${bytes(size)}, to ${folder}.`;
  const some = plural(notSpare, "of them holds", "of them hold");
  const warning = notSpare > 0 && h("p.warning", {}, `${some} something that the keeper lacks.`);
  return [h("p", {}, what, stay, " Nothing is deleted."), warning];
}

function line({ copy, target, keeper, companions }) {
  const way = (from, to) => [pathText(from), faint(" → ", pathText(to))];
  return h(
    "li",
    {},
    h("p", {}, way(copy.path, target)),
    companions.map(([from, to]) => h("p", {}, faint("with "), way(from, to))),
    !copy.spare && h("p.warning", {}, holdings(copy)),
    h("p.faint", {}, pathText(keeper.path), " stays"),
  );
}

const rest = (count, listed) =>
  count > listed?.length && h("li.faint", {}, `and ${number(count - listed.length)} more`);

function reportBody({ text, report: { skipped, skipped_count: count } }, onclose) {
  const lines = skipped.map(({ path, reason }) =>
    h("li", {}, pathText(path), h("p.warning", {}, reason)),
  );
  return [
    h("h2", {}, text),
    h("p", {}, `${plural(count, "file was", "files were")} left alone.`),
    h("ol.lines", { tabindex: 0 }, lines, rest(count, skipped)),
    h("div.bar", {}, spacer(), h("button.primary", { onclick: onclose }, "Close")),
  ];
}
