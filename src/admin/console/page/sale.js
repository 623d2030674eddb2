// The cards of a sale and of one of its orders.

import { link } from "./address.js";
import { amendments, amendForm } from "./amend.js";
import { card, freezing, holder, holderForm, part } from "./card.js";
import { facts, ifSet, text } from "./dom.js";
import { count, exact, time } from "./format.js";
import { ORDERS } from "./layouts.js";
import { list } from "./list.js";
import { seconds, termTables } from "./terms.js";

export async function saleCard(it) {
  const sections = await Promise.all([
    part("orders", list("orders", `v1/sales/${it.id}/orders`, { user: holder() }, ORDERS), holderForm("orders")),
    ...termTables(it),
    part("amendments", amendments("sale", it)),
  ]);
  const shown = facts({
    stock: count(it.stock),
    available: count(it.available),
    state_held: count(it.held),
    sold: count(it.sold),
    per_user_limit: count(it.per_user_limit),
    hold_secs: seconds(it.hold_secs),
    hold_secs_max: ifSet(it.hold_secs_max, seconds),
    release_per_sec: ifSet(it.release_per_sec, exact),
    reference: text(it.reference),
    starts_at: time(it.starts_at),
    expires_at: time(it.expires_at),
  });
  const head = { kind: "sale", subject: it.id, state: it.state, action: freezing("sale", it) };
  return card(head, shown, ...sections, amendForm("sale", it));
}

export function orderCard(it) {
  const shown = facts({
    sale: link("id", it.sale),
    user: link("user", it.user),
    quantity: count(it.quantity),
    returned: count(it.returned),
    reference: text(it.reference),
    created_at: time(it.created_at),
    expires_at: ["held", "expired"].includes(it.state) && time(it.expires_at),
  });
  return card({ kind: "order", subject: it.id, state: it.state }, shown);
}
