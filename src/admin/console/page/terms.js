// An envelope's or a sale's prizes, rounds and metadata, and the changes in an amendment.

import { link } from "./address.js";
import { badge, make, section, table, text } from "./dom.js";
import { count, exact, money, signed, time } from "./format.js";
import { say } from "./language.js";

export const seconds = (number) => say("seconds", { count: count(number) });

/** How each field of an amendment reads. */
const CHANGES = {
  add_total: money,
  add_count: count,
  add_prizes: (prizes) => prizes.map((prize) => `${money(prize.amount)} × ${count(prize.count)}`).join(", "),
  add_stock: signed,
  per_user_limit: count,
  hold_secs: seconds,
  win_rate: exact,
  release_per_sec: exact,
  expires_at: time,
  payment_id: String,
  reference: String,
};
/** These describe the amendment itself, and replace nothing in the terms. */
const NOTES = ["payment_id", "reference"];

/** A line for each change, with the value that it replaces if `terms` has one. */
export function changeList(changes, terms = {}) {
  const line = ([name, show]) => {
    const before = terms[name] != null && !NOTES.includes(name) && `${show(terms[name])} → `;
    return make("li", say("labelled", { label: say(name) }), before, make("bdi", show(changes[name])));
  };
  return make("ul.changes", ...Object.entries(CHANGES).filter(([name]) => changes[name] != null).map(line));
}

export const users = (names) => make("div.users", ...names.map((name) => link("user", name)));

/** A section for each of these that the terms have. */
export function termTables({ prizes, rounds, round, metadata, recipients }) {
  const prizeRow = (prize) => [money(prize.amount), count(prize.count), count(prize.remaining)];
  const roundRow = (each, index) => [
    make("span", `${index + 1} `, index + 1 === round && badge("round_running")),
    time(each.starts_at),
    time(each.ends_at),
    count(each.count),
  ];
  const tables = [
    ["rounds", ["position", "starts_at", "ends_at", ">shares"], rounds?.map(roundRow)],
    ["prizes", [">amount", ">shares", ">remaining"], prizes?.map(prizeRow)],
    ["metadata", ["name", "value"], Object.entries(metadata ?? {}).map((pair) => pair.map(text))],
  ];
  const sections = tables.map(([name, columns, rows]) => rows?.length > 0 && section(name, table(columns, rows)));
  return [...sections, recipients && section("recipients", users(recipients))];
}
