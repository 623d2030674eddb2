// Shows the envelope, sale, order or user that the address names: `#id=…` or `#user=…`.

import { amendForm } from "./amend.js";
import { get, getPage, post } from "./api.js";
import { $, attempt, badge, confirmed, link, make, pagedTable } from "./dom.js";
import { count, duration, exact, money, time } from "./format.js";
import { say } from "./language.js";
import { changeList, seconds, section, termTables } from "./terms.js";

const ID = /^(\d{15,20})(-\d+)?$/;
const card = $("#found");
/** Counts look-ups, so that a slow one does not replace a later one. */
let latest = 0;

/** Fetches a list's first page, and gives its table. */
async function list(path, columns, row) {
  return pagedTable(columns, row, await getPage(path), (cursor) => getPage(path, cursor));
}

/** What an operator can do to an envelope or sale in this state. */
function freezing(path, state) {
  const verb = { frozen: "thaw", open: "freeze", scheduled: "freeze" }[state];
  return verb && { verb, path: `v1/admin/${path}/${verb}`, question: verb === "freeze" && "freeze_question" };
}

function amendments(path) {
  const row = (made) => [count(made.number), time(made.at), text(made.key_name), changeList(made)];
  return list(`v1/${path}/amendments`, ["position", "time", "key_name", "changes"], row);
}

/** What an envelope and a sale both show below their facts. */
const steering = (kind, found, history) => [...termTables(found), section("amendments", history), amendForm(kind, found, lookUp)];

const ifSet = (value, show) => value != null && show(value);
const text = (value) => value && make("bdi", value);
const amountInCount = ({ amount, count: number }) => say("amount_in_count", { amount: money(amount), count: count(number) });

async function envelope(id) {
  const row = (share) => [count(share.position), link("user", share.user), money(share.amount), time(share.claimed_at)];
  const [found, items, history] = await Promise.all([
    get(`v1/envelopes/${id}`),
    list(`v1/envelopes/${id}/claims`, [">position", "user", ">amount", "time"], row),
    amendments(`envelopes/${id}`),
  ]);
  const facts = {
    greeting: text(found.greeting),
    sender: link("user", found.sender),
    total: amountInCount({ amount: found.total, count: found.count }),
    claimed: amountInCount({ amount: found.claimed_amount, count: found.claimed_count }),
    refunded: money(found.refunded),
    luckiest: found.luckiest && make("span", link("user", found.luckiest.user), ` ${money(found.luckiest.amount)}`),
    split: say(`split_${found.split}`),
    min_share: found.min_share > 1 && money(found.min_share),
    max_share: ifSet(found.max_share, money),
    attempts: found.attempts > 1 && count(found.attempts),
    max_wins: found.attempts > 1 && count(found.max_wins),
    max_wins_per_round: ifSet(found.max_wins_per_round, count),
    win_rate: ifSet(found.win_rate, exact),
    release_per_sec: ifSet(found.release_per_sec, exact),
    parts: found.parts > 1 && count(found.parts),
    coupon_template: text(found.coupon_template),
    group: text(found.group),
    payment_id: text(found.payment_id),
    reference: text(found.reference),
    starts_at: time(found.starts_at),
    expires_at: time(found.expires_at),
  };
  const sections = steering("envelope", found, history);
  return { kind: "envelope", state: found.state, facts, items, sections, action: freezing(`envelopes/${id}`, found.state) };
}

async function sale(id) {
  const row = (order) => [link("id", order.id), link("user", order.user), count(order.quantity), count(order.returned), badge(`state_${order.state}`)];
  const [found, items, history] = await Promise.all([
    get(`v1/sales/${id}`),
    list(`v1/sales/${id}/orders`, ["order", "user", ">quantity", ">returned", "state"], row),
    amendments(`sales/${id}`),
  ]);
  const facts = {
    stock: count(found.stock),
    available: count(found.available),
    state_held: count(found.held),
    sold: count(found.sold),
    per_user_limit: count(found.per_user_limit),
    hold_secs: seconds(found.hold_secs),
    hold_secs_max: ifSet(found.hold_secs_max, seconds),
    release_per_sec: ifSet(found.release_per_sec, exact),
    reference: text(found.reference),
    starts_at: time(found.starts_at),
    expires_at: time(found.expires_at),
  };
  const sections = steering("sale", found, history);
  return { kind: "sale", state: found.state, facts, items, sections, action: freezing(`sales/${id}`, found.state) };
}

async function order(id, saleId) {
  const found = await get(`v1/sales/${saleId}/orders/${id}`);
  const facts = {
    sale: link("id", found.sale),
    user: link("user", found.user),
    quantity: count(found.quantity),
    returned: count(found.returned),
    reference: text(found.reference),
    created_at: time(found.created_at),
    expires_at: found.state === "held" && time(found.expires_at),
  };
  return { kind: "order", state: found.state, facts };
}

async function user(name) {
  // A browser reads these as steps in a path however they are escaped, and would ask about someone else.
  if (name === "." || name === "..") throw new Error(say("dots_user"));
  const path = `users/${encodeURIComponent(name)}`;
  const row = (entry) => {
    const kind = say(`kind_${entry.kind}`);
    const isOutside = entry.external || (entry.kind === "claim" && entry.coupon);
    return [isOutside ? say("outside_wallet", { kind }) : kind, money(entry.amount), entry.envelope && link("id", entry.envelope), time(entry.at)];
  };
  const [wallet, { blocked_at }, items] = await Promise.all([
    get(`v1/${path}`),
    get(`v1/admin/${path}`),
    list(`v1/${path}/entries`, ["entry", ">amount", "envelope", "time"], row),
  ]);
  const facts = {
    balance: money(wallet.balance),
    sent: amountInCount(wallet.sent),
    received: amountInCount(wallet.received),
    blocked_at: blocked_at && time(blocked_at),
  };
  const verb = blocked_at ? "unblock" : "block";
  const action = { verb, path: `v1/admin/${path}/${verb}`, question: !blocked_at && "block_question" };
  return { kind: "user", state: blocked_at && "blocked", facts, items, action };
}

async function byId(id) {
  const [, whole, part] = ID.exec(id) ?? [];
  // The daemon refuses an id of the wrong kind without reading anything, so asking for both is cheap.
  const guesses = !whole ? [] : part ? [order(id, whole)] : [envelope(id), sale(id)];
  return Promise.any(guesses).catch(({ errors }) => {
    throw errors.find((error) => error.code !== "not_found") ?? new Error(say("no_such_id"));
  });
}

function actionButton({ verb, path, question }, subject) {
  const button = make(`button.action.${verb}`, say(verb));
  button.onclick = async () => {
    if (question && !(await confirmed(say(question, { subject }), verb))) return;
    attempt(card, button, () => post(path).then(lookUp));
  };
  return button;
}

function paint(subject, { kind, state, facts, items, sections = [], action, note, problem, otherUser }) {
  const close = Object.assign(make("a.close", "×"), { href: "#", ariaLabel: say("close") });
  const title = make("h2", kind && `${say(kind)} `, make("bdi", subject));
  const rows = Object.entries(facts ?? {}).filter(([, value]) => value);
  const fact = ([name, value]) => [make("dt", say(name)), make(`dd.${name}`, value)];
  card.replaceChildren(
    make("div.heading", title, state && badge(`state_${state}`), make("span.quiet", note), action && actionButton(action, subject), close),
    Object.assign(make("p.problem", problem), { role: "alert" }),
    make("p.other", otherUser && link("user", otherUser, say("as_user", { user: otherUser }))),
    make("div.details", facts && make("dl", ...rows.flatMap(fact)), items && make("div.scrolls", items), ...sections),
  );
}

export async function lookUp() {
  const turn = ++latest;
  const address = new URLSearchParams(location.hash.slice(1));
  const [id, name] = [address.get("id"), address.get("user")];
  const subject = id || name;
  card.hidden = !subject;
  if (!subject) return;
  paint(subject, { note: say("looking") });
  card.focus();
  const start = performance.now();
  const result = await (id ? byId(id) : user(name)).then(
    (found) => ({ ...found, note: say("took", { time: duration((performance.now() - start) / 1000) }) }),
    (error) => ({ problem: error.message, otherUser: id }),
  );
  // Names are compared byte for byte, and a pasted one often brings a space along.
  if (name && name !== name.trim()) result.otherUser = name.trim();
  if (turn === latest) paint(subject, result);
}

$("#search").onsubmit = (event) => {
  event.preventDefault();
  const query = $("#query").value;
  const { hash } = ID.test(query.trim()) ? link("id", query.trim()) : link("user", query);
  if (hash === location.hash) lookUp();
  else location.hash = hash;
};
