// How every panel is kept current, and how every action runs.

import { isTransient, refusal } from "./api.js";
import { $, make } from "./dom.js";
import { say } from "./language.js";
import { fill } from "./patch.js";
import { explain, notKnown } from "./problem.js";

/** A panel that has waited this long for its answer says that it is not current. */
const SLOW_MS = 3000;
const panels = [];

/** Nobody would see the answers in a hidden tab, or behind the sign-in form. */
const isWatched = () => !document.hidden && document.body.classList.contains("signed-in");

/**
 * Shows in `place` the node that `draw` gives, again and again. When `draw` fails, what it last
 * gave stays, dimmed and under the cause, until it works again.
 */
export function watch(place, draw, everyMs = 2000) {
  const [notice, content] = [make("div.notice"), make("div.content")];
  place.append(notice, content);
  /** The drawing that is under way. There is one at most, so a slow daemon is not asked ever more. */
  let drawing = null;
  let timer;

  function fail(error) {
    const isEmpty = !content.hasChildNodes();
    content.classList.toggle("stale", !isEmpty);
    fill(notice, isEmpty ? notKnown(error) : make("p.problem", say("not_current", { cause: explain(error) })));
  }
  function show(node) {
    content.classList.remove("stale");
    fill(notice);
    fill(content, node);
    panel.onShown?.();
  }
  async function refresh() {
    if (drawing) return void (drawing.isOutdated = true);
    clearTimeout(timer);
    if (!isWatched()) return content.classList.add("stale");
    const mine = (drawing = { isOutdated: false });
    timer = setTimeout(() => fail(refusal("slow")), SLOW_MS);
    const finish = await draw().then((node) => () => show(node), (error) => () => fail(error));
    if (drawing !== mine) return;
    drawing = null;
    clearTimeout(timer);
    timer = setTimeout(refresh, mine.isOutdated ? 0 : everyMs);
    finish();
  }
  /** Drops what is shown and what is under way, which belong to another subject. */
  function restart() {
    drawing = null;
    content.replaceChildren();
    fill(notice, make("p.nothing", say("looking")));
    refresh();
  }
  const panel = { refresh, restart, onShown: null };
  panels.push(panel);
  return panel;
}

export const refreshAll = () => panels.forEach((panel) => panel.refresh());

/** Runs what `control` does, shows a failure in the nearest line for one, and refreshes the panels. */
export async function act(control, work) {
  // Unlike `disabled`, this keeps the focus on the control.
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  const problem = $(":scope > .problem", control.closest(":has(> .problem[role=alert])"));
  problem.textContent = "";
  try {
    await work();
  } catch (error) {
    problem.textContent = explain(error);
    problem.classList.toggle("passing", isTransient(error.code));
  }
  control.ariaDisabled = null;
  refreshAll();
}

/** Once an outage is over, the panels show what became of the actions that failed during it. */
export function clearPassingProblems() {
  for (const problem of document.querySelectorAll(".problem.passing")) problem.textContent = "";
}

export function onClick(button, work) {
  button.onclick = ({ currentTarget }) => act(currentTarget, work);
  return button;
}

/** `work` is given the form. */
export function onSubmit(form, work) {
  form.onsubmit = (event) => {
    event.preventDefault();
    act($("button", event.target), () => work(event.target));
  };
  return form;
}
