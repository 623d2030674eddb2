// How each kind of thing reads as a row of a table.

import { link } from "./address.js";
import { badge, ifSet, make, text } from "./dom.js";
import { count, money, time } from "./format.js";
import { say } from "./language.js";

export const state = (thing) => badge(`state_${thing.state}`);
export const payout = (name) => badge(`payout_${name}`);
export const amountInCount = (amount, number) => say("amount_in_count", { amount: money(amount), count: count(number) });
const id = (thing) => link("id", thing.id);
const user = (thing) => link("user", thing.user);

/** Where a share's money is. Once it is posted to a wallet or is a coupon, the webhook no longer matters to it. */
export function whereabouts(share, envelope) {
  if (share.payout === "pending") return payout("pending");
  if (share.coupon) return badge("in_coupon");
  if (!envelope.payment_id) return badge("in_wallet");
  return make("span", payout(share.payout), " ", text(share.last_error));
}

function entryPlace(entry) {
  if (entry.payout) return payout(entry.payout);
  if (entry.kind === "claim" && entry.coupon) return link("id", entry.coupon, say("in_coupon"));
  return say(entry.external ? "outside" : "wallet");
}

/** The envelope, coupon or redemption that an entry belongs to. */
function entrySource(entry) {
  if (entry.kind === "claim" || entry.kind === "redemption") return id(entry);
  return ifSet(entry.coupon ?? entry.envelope, (source) => link("id", source));
}

export const ENVELOPES = {
  columns: ["envelope", "state", ">claimed", ">total", "sender", "reference"],
  row: (it) => [id(it), state(it), money(it.claimed_amount), money(it.total), link("user", it.sender), text(it.reference)],
};
export const SALES = {
  columns: ["sale", "state", ">sold", ">stock", "reference"],
  row: (it) => [id(it), state(it), count(it.sold), count(it.stock), text(it.reference)],
};
export const SHARES = {
  columns: ["share", "user", ">amount", "time"],
  row: (it) => [id(it), user(it), money(it.amount), time(it.claimed_at)],
};
export const ORDERS = {
  columns: ["order", "user", ">quantity", ">returned", "state", "time"],
  row: (it) => [id(it), user(it), count(it.quantity), count(it.returned), state(it), time(it.created_at)],
};
export const COUPONS = {
  columns: ["coupon", ">amount", ">remaining", "state", "expires_at"],
  row: (it) => [id(it), money(it.amount), money(it.remaining), state(it), time(it.expires_at)],
};
export const REDEMPTIONS = {
  columns: ["redemption", "state", "user", ">bill", ">covered", "time"],
  row: (it) => [id(it), state(it), user(it), money(it.amount), money(it.covered), time(it.at)],
};
export const ENTRIES = {
  columns: ["entry", ">amount", "whereabouts", "id", "reference", "time"],
  row: (it) => [say(`kind_${it.kind}`), money(it.amount), entryPlace(it), entrySource(it), text(it.payment_id ?? it.reference), time(it.at)],
};
export const FAILED_PAYOUTS = {
  columns: ["id", "user", ">amount", "reason", "time"],
  row: (it) => [id(it), user(it), money(it.amount), text(it.reason), time(it.failed_at)],
};
export const BLOCKS = {
  columns: ["user", "blocked_at"],
  row: (it) => [user(it), time(it.blocked_at)],
};
