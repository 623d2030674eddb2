// One page of one of the API's lists. Its cursor is in the address, under the list's name.

import { address, linkHere } from "./address.js";
import { get } from "./api.js";
import { make, nothing, table } from "./dom.js";
import { say } from "./language.js";

const PAGE_ITEMS = 20;

export async function getPage(name, path, query = {}) {
  const cursor = address().get(name);
  return { name, cursor, ...(await get(path, { limit: PAGE_ITEMS, ...query, cursor })) };
}

/** A search can give an empty page that is not its last. */
export const isEmpty = ({ items, cursor, next }) => items.length === 0 && !cursor && !next;

/** `layout` has the table's `columns`, and gives each item's `row`. */
export function showPage(page, layout) {
  const { name, items, cursor, next } = page;
  const rows = items.length > 0 ? table(layout.columns, items.map(layout.row)) : nothing(isEmpty(page) ? "none" : "none_here");
  const first = cursor && linkHere("a.first", say("first_page"), { [name]: null });
  return make("div.list", rows, make("nav", first, next && linkHere("a.next", say("next_page"), { [name]: next })));
}

export const list = async (name, path, query, layout) => showPage(await getPage(name, path, query), layout);

/** Links that set the filter `name` of a list, and go back to its first page. `choices` maps values to words. */
export function tabs(name, listName, choices) {
  const tab = ([value, word]) => {
    const node = linkHere("a", say(word), { [name]: value, [listName]: null });
    node.ariaCurrent = String(value === (address().get(name) ?? ""));
    return node;
  };
  return make("nav.tabs", ...Object.entries(choices).map(tab));
}
