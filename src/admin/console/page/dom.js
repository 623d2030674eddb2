// The pieces that the panels are made of. A string only ever becomes a text node.

import { say } from "./language.js";

export const $ = (selector, within = document) => within.querySelector(selector);

/** `make("span.quiet", "text", node)`. Children that are null, undefined or false are left out. */
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

/** Leaves `parent` alone if it would look the same, which keeps the focus, a selection or a click. */
export function fill(parent, ...children) {
  const isSame = (child, index) => child.isEqualNode(parent.childNodes[index]);
  if (children.length !== parent.childNodes.length || !children.every(isSame)) parent.replaceChildren(...children);
}

/** A link to a look-up. `bdi` keeps a name's direction from reordering its neighbours. */
export function link(kind, subject, label = subject) {
  const href = `#${new URLSearchParams({ [kind]: subject })}`;
  return Object.assign(make(`a.${kind}`, make("bdi", label)), { href });
}

export const badge = (name) => make(`span.badge.${name}`, say(name));

export const nothing = (name) => make("p.nothing", say(name));

/** `columns` are the names of words; one that starts with `>` holds numbers. */
export function table(columns) {
  const cell = (tag) => (content, index) => make(columns[index].startsWith(">") ? `${tag}.number` : tag, content);
  const head = make("tr", ...columns.map((name) => say(name.replace(">", ""))).map(cell("th")));
  const node = make("table", make("thead", head), make("tbody"));
  const add = (rows) => {
    node.tBodies[0].append(...rows.map((row) => make("tr", ...row.map(cell("td")))));
    return node;
  };
  return { node, add };
}

/** A table of one of the API's lists. `more(cursor)` fetches the page after `first`. */
export function pagedTable(columns, row, first, more) {
  if (first.items.length === 0) return nothing("none");
  const { node, add } = table(columns);
  const next = make("button.more", say("more"));
  const whole = make("div.paged", node, next, make("p.problem"));
  const show = (page) => {
    add(page.items.map(row));
    next.hidden = page.next === null;
    next.onclick = () => attempt(whole, next, async () => show(await more(page.next)));
  };
  show(first);
  return whole;
}

/** Runs `work` with `control` disabled, and shows any failure in `place`. */
export async function attempt(place, control, work) {
  const problem = $(".problem", place);
  problem.textContent = "";
  control.disabled = true;
  try {
    await work();
  } catch (error) {
    problem.textContent = error.message;
  }
  control.disabled = false;
}

export function onSubmit(form, work) {
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(form, $("button", form), work);
  };
}

/** Asks before a step that stops real users. */
export function confirmed(question, verb, ...details) {
  const dialog = $("#confirm");
  $("p", dialog).textContent = question;
  $("div", dialog).replaceChildren(...details);
  $(".action", dialog).textContent = say(verb);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.oncancel = () => resolve(false);
    dialog.onclick = ({ target }) => {
      if (!target.matches("button")) return;
      dialog.close();
      resolve(target.matches(".action"));
    };
  });
}
