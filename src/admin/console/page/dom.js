// The pieces that the panels are made of. A string only ever becomes a text node.

import { say } from "./language.js";

/** Characters that make two names look the same: spaces at an end or in a row, and invisible ones. */
const UNSEEN = /(^ +| +$| {2,}|(?:[^\S ]|\p{Default_Ignorable_Code_Point})+)/u;

export const $ = (selector, within = document) => within.querySelector(selector);

/**
 * `make("span.quiet", "text", node)`. A child that is null, undefined or false shows nothing, and
 * keeps its place, so that a refresh matches the children after it with their old selves.
 */
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.map((child) => (child == null || child === false ? new Comment() : child)));
  return node;
}

export const withProperties = (properties, node) => Object.assign(node, properties);

/** Text from a user, with what cannot be seen marked. `bdi` keeps its direction from reordering its neighbours. */
export const text = (value) => value && make("bdi", ...value.split(UNSEEN).map((piece, index) => (index % 2 ? make("mark", piece) : piece)));

/** The name without such characters. */
export const plainly = (name) => name.replace(/\p{Default_Ignorable_Code_Point}/gu, "").replace(/\s+/g, " ").trim();

export const badge = (name) => make(`span.badge.${name}`, say(name));

export const nothing = (name) => make("p.nothing", say(name));

export const section = (name, ...content) => make(`section.${name}`, make("h3", say(name)), ...content);

/** Each fact that has a value, under the word of its name. */
export function facts(values) {
  const fact = ([name, value]) => (value ? [make("dt", say(name)), make(`dd.${name}`, value)] : [null, null]);
  return make("dl", ...Object.entries(values).flatMap(fact));
}

export const ifSet = (value, show) => value != null && show(value);

/** `columns` are the names of words; one that starts with `>` holds numbers. */
export function table(columns, rows) {
  const cell = (tag) => (content, index) => make(columns[index].startsWith(">") ? `${tag}.number` : tag, content);
  const head = make("tr", ...columns.map((name) => say(name.replace(">", ""))).map(cell("th")));
  const body = make("tbody", ...rows.map((row) => make("tr", ...row.map(cell("td")))));
  return make("div.scrolls", make("table", make("thead", head), body));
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
