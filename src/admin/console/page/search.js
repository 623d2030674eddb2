// Finds all that an id, a name or any other text stands for.

import { link } from "./address.js";
import { get, orNull } from "./api.js";
import { redemptionCard, templateCard } from "./coupon.js";
import { make, plainly, section, text } from "./dom.js";
import { envelopeCard, shareCard } from "./envelope.js";
import { say } from "./language.js";
import { ENVELOPES, REDEMPTIONS, SALES } from "./layouts.js";
import { getPage, isEmpty, showPage } from "./list.js";
import { notKnown } from "./problem.js";
import { orderCard, saleCard } from "./sale.js";
import { canBeUser, userCard } from "./user.js";

/** A number, then the position of a share or an order, then what an entry's id adds, such as `-refund`. */
const ID = /^([1-9]\d{14,18})(?:-([1-9]\d{0,8}))?(?:-[a-z][a-z\d-]*)?$/;
/** What bits 40 and 41 of an id say. A campaign's shares have their part in the low six bits. */
const KINDS = ["envelope", "sale", "campaign", "ledger"];
const TEXT_BYTES_MAX = 255;

/** Each list that takes a text: its name, path, filter and layout, and the card of a lone match. */
const LISTS = [
  ["by_payment", "v1/envelopes", "payment_id", ENVELOPES, envelopeCard],
  ["envelopes_by_reference", "v1/envelopes", "reference", ENVELOPES, envelopeCard],
  ["sales_by_reference", "v1/sales", "reference", SALES, saleCard],
  ["redemptions_by_reference", "v1/redemptions", "reference", REDEMPTIONS, redemptionCard],
];

const ifFound = (path, show) => get(path).catch(orNull).then((found) => found && show(found));

async function byId(id) {
  const [, whole, position] = ID.exec(id) ?? [];
  if (!whole) return null;
  const kind = KINDS[(BigInt(whole) >> 40n) & 3n];
  if (kind === "ledger") return (await ifFound(`v1/redemptions/${whole}`, redemptionCard)) ?? ifFound(`v1/coupon-templates/${whole}`, templateCard);
  if (kind === "sale") return position ? ifFound(`v1/sales/${whole}/orders/${whole}-${position}`, orderCard) : ifFound(`v1/sales/${whole}`, saleCard);
  if (!position) return ifFound(`v1/envelopes/${whole}`, envelopeCard);
  const envelope = kind === "campaign" ? BigInt(whole) & ~63n : whole;
  return ifFound(`v1/envelopes/${envelope}`, (found) => shareCard(found, whole, position));
}

async function byList([name, path, filter, layout, showCard], query) {
  if (new TextEncoder().encode(query).length > TEXT_BYTES_MAX || /\p{Cc}/u.test(query)) return null;
  const page = await getPage(name, path, { [filter]: query });
  if (isEmpty(page)) return null;
  const isLone = page.items.length === 1 && !page.cursor && !page.next;
  return isLone ? showCard(page.items[0]) : make("article", section(name, showPage(page, layout)));
}

const byName = async (name, isWanted) => (canBeUser(name) ? userCard(name, isWanted) : null);

/** "Nothing is known" is said only when every finder has answered. A failure of all of them is the look-up's own. */
async function gather(query, finders) {
  const results = await Promise.allSettled(finders);
  const cards = results.map(({ value }) => value);
  const failure = results.find(({ reason }) => reason)?.reason;
  if (cards.some(Boolean)) return make("div", ...cards, failure && notKnown(failure));
  if (failure) throw failure;
  const asUser = canBeUser(query) && make("p.other", link("user", query, say("as_user")));
  return make("div", make("h2", text(query)), make("p.nothing", say("nothing_known")), asUser);
}

/** Text is looked for as it was typed, and also without the spaces that pasting brings along. */
function byAnything(query) {
  const spellings = [...new Set([plainly(query), query])].filter(Boolean);
  const byText = (spelling) => [byName(spelling), ...LISTS.map((list) => byList(list, spelling))];
  return gather(query, [byId(plainly(query)), ...spellings.flatMap(byText)]);
}

/** What each kind of subject in an address shows. */
export const FINDERS = {
  q: byAnything,
  id: (id) => gather(id, [byId(id)]),
  user: (name) => gather(name, [byName(name, true)]),
};
