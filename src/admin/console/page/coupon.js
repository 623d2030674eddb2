// What is shown of a coupon, its template and a redemption.

import { link } from "./address.js";
import { get } from "./api.js";
import { card } from "./card.js";
import { facts, ifSet, section, table, text } from "./dom.js";
import { count, money, time } from "./format.js";
import { say } from "./language.js";
import { state } from "./layouts.js";
import { seconds, users } from "./terms.js";

export async function couponFacts(id) {
  const it = await get(`v1/coupons/${id}`);
  return facts({
    state: state(it),
    remaining: money(it.remaining),
    held_by: it.held_by && link("id", it.held_by),
    expires_at: time(it.expires_at),
    coupon_template: link("id", it.template),
  });
}

function terms(it) {
  return facts({
    valid_secs: ifSet(it.valid_secs, seconds),
    valid_until: ifSet(it.valid_until, time),
    min_spend: ifSet(it.min_spend, money),
    merchants: it.merchants ? users(it.merchants) : say("every_merchant"),
    single_use: say(it.single_use ? "yes" : "no"),
    max_per_checkout: ifSet(it.max_per_checkout, count),
    reference: text(it.reference),
  });
}

export const templateFacts = (id) => get(`v1/coupon-templates/${id}`).then(terms);

export const templateCard = (it) => card({ kind: "coupon_template", subject: it.id }, terms(it));

export function redemptionCard(it) {
  const shown = facts({
    user: link("user", it.user),
    merchant: link("user", it.merchant),
    bill: money(it.amount),
    covered: money(it.covered),
    due: money(it.due),
    refunded: money(it.refunded),
    reference: text(it.reference),
    time: time(it.at),
    expires_at: ["held", "expired"].includes(it.state) && time(it.expires_at),
  });
  const row = (used) => [link("id", used.id), money(used.amount), ifSet(used.unused, money)];
  const coupons = section("coupons", table(["coupon", ">amount", ">unused"], it.coupons.map(row)));
  return card({ kind: "redemption", subject: it.id, state: it.state }, shown, coupons);
}
