// The cards of an envelope and of one of its shares.

import { link } from "./address.js";
import { amendments, amendForm } from "./amend.js";
import { get, inPath, orNull } from "./api.js";
import { card, freezing, holder, holderForm, part } from "./card.js";
import { couponFacts, templateFacts } from "./coupon.js";
import { facts, ifSet, make, text } from "./dom.js";
import { count, exact, money, time } from "./format.js";
import { say } from "./language.js";
import { ENTRIES, SHARES, amountInCount, whereabouts } from "./layouts.js";
import { list, showPage } from "./list.js";
import { notKnown } from "./problem.js";
import { termTables } from "./terms.js";

/** How many of the sender's newest refunds are looked through for those of one envelope. */
const REFUNDS_READ = 200;

const sharesOf = (envelope, user) => get(`v1/envelopes/${envelope.id}/claims/${inPath(user)}`);

async function shares(envelope) {
  if (!holder()) return list("shares", `v1/envelopes/${envelope.id}/claims`, {}, SHARES);
  const layout = {
    columns: SHARES.columns.toSpliced(3, 0, "whereabouts"),
    row: (share) => SHARES.row(share).toSpliced(3, 0, whereabouts(share, envelope)),
  };
  return showPage(await sharesOf(envelope, holder()), layout);
}

async function refunds({ id, sender, created_at }) {
  const page = await get(`v1/users/${inPath(sender)}/entries`, { kind: "refund", from: created_at, limit: REFUNDS_READ });
  const items = page.items.filter((entry) => entry.envelope === id);
  if (items.length > 0) return showPage({ items }, ENTRIES);
  return make("p.nothing", page.next ? link("user", sender, say("refund_is_older")) : say("payout_pending"));
}

function envelopeFacts(it) {
  const left = it.total - it.claimed_amount - it.refunded;
  return facts({
    greeting: text(it.greeting),
    sender: link("user", it.sender),
    total: amountInCount(it.total, it.count),
    claimed: amountInCount(it.claimed_amount, it.claimed_count),
    unclaimed: left > 0 && money(left),
    refunded: money(it.refunded),
    paid_from: say(it.payment_id ? "outside" : "wallet"),
    payment_id: text(it.payment_id),
    luckiest: it.luckiest && make("span", link("user", it.luckiest.user), ` ${money(it.luckiest.amount)}`),
    split: say(`split_${it.split}`),
    min_share: it.min_share > 1 && money(it.min_share),
    max_share: ifSet(it.max_share, money),
    attempts: it.attempts > 1 && count(it.attempts),
    max_wins: it.attempts > 1 && count(it.max_wins),
    max_wins_per_round: ifSet(it.max_wins_per_round, count),
    win_rate: ifSet(it.win_rate, exact),
    release_per_sec: ifSet(it.release_per_sec, exact),
    parts: it.parts > 1 && count(it.parts),
    locked: it.locked && say("yes"),
    coupon_template: it.coupon_template && link("id", it.coupon_template),
    group: text(it.group),
    reference: text(it.reference),
    created_at: time(it.created_at),
    starts_at: time(it.starts_at),
    expires_at: time(it.expires_at),
  });
}

export async function envelopeCard(it) {
  const sections = await Promise.all([
    part("share_list", shares(it), holderForm("shares")),
    it.refunded > 0 && part("refunds", refunds(it)),
    it.coupon_template && part("coupon_terms", templateFacts(it.coupon_template)),
    ...termTables(it),
    part("amendments", amendments("envelope", it)),
  ]);
  const head = { kind: "envelope", subject: it.id, state: it.state, action: freezing("envelope", it) };
  return card(head, envelopeFacts(it), ...sections, amendForm("envelope", it));
}

/** The card of the share at `position` in `log`, or null. A coupon has its share's id, and its card. */
export async function shareCard(envelope, log, position) {
  const id = `${log}-${position}`;
  // The list's cursor is the id of the share before.
  const page = await get(`v1/envelopes/${envelope.id}/claims`, { limit: 1, cursor: `${log}-${position - 1}` }).catch(orNull);
  const share = page?.items.find((it) => it.id === id);
  if (!share) return null;
  const findPlace = async () => whereabouts((await sharesOf(envelope, share.user)).items.find((it) => it.id === id), envelope);
  const [place, ...sections] = await Promise.all([
    findPlace().catch(notKnown),
    share.coupon && part("coupon", couponFacts(share.coupon)),
    share.coupon && part("coupon_terms", templateFacts(envelope.coupon_template)),
  ]);
  const shown = facts({
    user: link("user", share.user),
    amount: money(share.amount),
    whereabouts: place,
    time: time(share.claimed_at),
    envelope: link("id", envelope.id),
    sender: link("user", envelope.sender),
    payment_id: text(envelope.payment_id),
    reference: text(envelope.reference),
  });
  return card({ kind: share.coupon ? "coupon" : "share", subject: id }, shown, ...sections);
}
