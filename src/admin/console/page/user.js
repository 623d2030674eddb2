// The card of a user.

import { address, link } from "./address.js";
import { get, inPath } from "./api.js";
import { actionButton, card, part } from "./card.js";
import { facts, make, plainly, text } from "./dom.js";
import { count, money, time } from "./format.js";
import { say } from "./language.js";
import { COUPONS, ENTRIES, ORDERS, SHARES, amountInCount } from "./layouts.js";
import { getPage, isEmpty, list, showPage, tabs } from "./list.js";
import { notKnown } from "./problem.js";

const COUPON_STATES = { "": "state_available", held: "state_held", spent: "state_spent", expired: "state_expired" };
const ENTRY_KINDS = { "": "all", claim: "kind_claim", send: "kind_send", refund: "kind_refund" };

export const canBeUser = (name) => new TextEncoder().encode(name).length <= 64 && !/\p{Cc}/u.test(name);

/** Names are compared byte for byte, and a pasted one often brings a space along. */
function lookalike(name) {
  const plain = plainly(name);
  return plain !== name && make("p.doubt", text(name), say("lookalike"), plain && link("user", plain));
}

function blocking(name, isBlocked) {
  const path = `users/${inPath(name)}`;
  if (isBlocked) return actionButton("unblock", path);
  return actionButton("block", path, say("block_question", { subject: name }), lookalike(name) || "");
}

async function totals(path, block) {
  const [wallet, summary, { blocked_at }] = await Promise.all([get(path), get(`${path}/summary`), block]);
  const total = ({ amount, count: number }) => amountInCount(amount, number);
  return facts({
    balance: money(wallet.balance),
    sent: total(summary.sent),
    received: total(summary.received),
    coupons_won: total(summary.coupons),
    luckiest_count: count(summary.luckiest_count),
    blocked_at: blocked_at && time(blocked_at),
  });
}

/** Every name is a user to the API, so one counts as known if anything has happened to it. Otherwise this gives null, unless `isWanted`. */
export async function userCard(name, isWanted) {
  const path = `v1/users/${inPath(name)}`;
  const block = get(`v1/admin/users/${inPath(name)}`);
  const kind = address().get("entry_kind");
  // Pending shares are read first: one that is posted meanwhile then shows twice, and is never missing.
  const pending = get(`${path}/pending-shares`);
  const entries = pending.catch(() => {}).then(() => getPage("entries", `${path}/entries`, { kind }));
  const orders = getPage("user_orders", `${path}/orders`);
  const [blocked, ...pages] = await Promise.allSettled([block, pending, entries, orders]);

  const isBlocked = Boolean(blocked.value?.blocked_at);
  const head = { kind: "user", subject: name, state: isBlocked && "blocked", action: blocked.value && blocking(name, isBlocked) };
  if (!isBlocked && !kind && !pages.some(({ value }) => value && !isEmpty(value))) {
    const failure = [blocked, ...pages].find(({ reason }) => reason)?.reason;
    if (failure) throw failure;
    return isWanted ? card(head, lookalike(name), make("p.nothing", say("unknown_user"))) : null;
  }
  const shown = (page, layout) => page.then((it) => showPage(it, layout));
  const coupons = list("coupons", `${path}/coupons`, { state: address().get("coupon_state") }, COUPONS);
  const details = await Promise.all([
    totals(path, block).catch(notKnown),
    part("pending_shares", shown(pending, SHARES)),
    part("entries", shown(entries, ENTRIES), tabs("entry_kind", "entries", ENTRY_KINDS)),
    part("orders", shown(orders, ORDERS)),
    part("coupons", coupons, tabs("coupon_state", "coupons", COUPON_STATES)),
  ]);
  return card(head, lookalike(name), ...details);
}
