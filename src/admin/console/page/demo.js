// Under `hongbao dev`: sends a real envelope, and sets a crowd on it.

import { link } from "./address.js";
import { get, isTransient, newIdempotencyKey, post, sleep } from "./api.js";
import { $, make, nothing } from "./dom.js";
import { count, decimal, money, parseMoney } from "./format.js";
import { onLanguage, say } from "./language.js";
import { onSubmit } from "./live.js";
import { fill } from "./patch.js";

const SENDER = "alice";
const NAMES = "Mei Jun Lan Bob Wei Ana Hao Yuki Ravi Ling Omar Chen Zoe Tao Nia Fang Leo Xin Ivy Ming".split(" ");
/** The crowd starts as a trickle, slowly enough to watch, and swells by this much with each wave. */
const WAVE_GROWTH = 1.17;
const WAVE_MS = 110;
const ROUND_MS_MAX = 60_000;

/** The last envelope: its `shares`, and a count of each `outcome`. */
let round = null;

const nameOf = (index) => NAMES[index % NAMES.length] + (index < NAMES.length ? "" : ` ${Math.floor(index / NAMES.length) + 1}`);

/** Draws a dot for each person, and returns the people in the order in which they will come. */
function gather(size) {
  const people = Array.from({ length: size }, (_, index) => ({ user: nameOf(index), seat: make("i"), turn: Math.random() }));
  $("#seats").style.setProperty("--columns", Math.max(30, Math.ceil(Math.sqrt(size * 3))));
  $("#seats").replaceChildren(...people.map(({ user, seat }) => Object.assign(seat, { title: user })));
  return people.sort((a, b) => a.turn - b.turn);
}

function story({ envelope, shares, isOver }) {
  if (!isOver) return say("story_during");
  const total = shares.reduce((sum, share) => sum + share.amount, 0);
  const left = envelope.total - envelope.claimed_amount;
  return left === 0 ? say("story_finished", { total: money(total) }) : say("story_left", { left: money(left) });
}

function paint() {
  const { envelope, shares = [], outcomes = {} } = round ?? {};
  const largest = Math.max(...shares.map((share) => share.amount));
  const item = ({ id, user, amount }) => {
    const isLuckiest = id === envelope.luckiest?.id;
    const bar = make("span.bar");
    bar.style.width = `${(100 * amount) / largest}%`;
    const crown = isLuckiest && make("span.crown", say("luckiest"));
    return make(isLuckiest ? "li.luckiest" : "li", link("user", user), make("span.track", bar, crown), make("b", money(amount)));
  };
  fill($("#shares"), ...(shares.length > 0 ? shares.map(item) : [make("li.empty", nothing("nobody_yet"))]));
  fill($("#tally"), ...Object.entries(outcomes).map(([name, number]) => make(`span.key.${name}`, say(name, { count: count(number) }))));
  fill($("#sent"), ...(envelope ? [link("id", envelope.id)] : []));
  $("#story").textContent = round ? story(round) : say("story_before");
}

/** Claims for everyone in `wave`, and returns those who must try again. */
async function grab(wave) {
  const { id, token } = round.envelope;
  const { results } = await post("demo/claims", { claims: wave.map(({ user }) => ({ envelope: id, token, user })) });
  for (const [index, result] of results.entries()) {
    if (isTransient(result.code)) continue;
    const outcome = !result.code ? "won" : result.code === "sold_out" ? "late" : "refused_people";
    round.outcomes[outcome] = (round.outcomes[outcome] ?? 0) + 1;
    wave[index].seat.className = outcome;
    if (outcome === "won") round.shares.push({ ...result, seat: wave[index].seat });
  }
  return wave.filter((_, index) => isTransient(results[index].code));
}

/** Gives the sender the total, and sends it. */
async function send(terms) {
  // A dry run with a payment needs no balance, so a refusal comes before any money has moved.
  await post("demo/envelopes?dry_run=true", { ...terms, payment_id: newIdempotencyKey() });
  await post(`demo/users/${SENDER}/deposits`, { amount: terms.total });
  return post("demo/envelopes", terms).catch(async (error) => {
    if (error.code !== "unknown") await post(`demo/users/${SENDER}/withdrawals`, { amount: terms.total });
    throw error;
  });
}

async function play() {
  const [total, shares] = [parseMoney($("#total").value), $("#count").valueAsNumber];
  if (total < shares) throw new Error(say("small_total", { count: shares, least: money(shares) }));
  const terms = { sender: SENDER, total, count: shares, greeting: $("#greeting").value };
  round = { envelope: await send(terms), shares: [], outcomes: { won: 0 } };
  const waiting = gather($("#people").valueAsNumber);
  const deadline = Date.now() + ROUND_MS_MAX;
  for (let size = 1; waiting.length > 0; size *= WAVE_GROWTH) {
    if (Date.now() > deadline) throw new Error(say("stalled"));
    paint();
    await sleep(WAVE_MS);
    waiting.unshift(...(await grab(waiting.splice(0, size))));
  }
  Object.assign(round, { envelope: await get(`v1/envelopes/${round.envelope.id}`), isOver: true });
  round.shares.find((share) => share.id === round.envelope.luckiest?.id)?.seat.classList.add("luckiest");
  paint();
  const luckiest = $("#shares .luckiest");
  if (luckiest) $("#shares").scrollTop = luckiest.offsetTop - $("#shares").clientHeight / 2;
}

export function startDemo() {
  $("#demo").hidden = false;
  $("#total").value = decimal(8888);
  gather($("#people").valueAsNumber);
  onSubmit($("#send"), play);
  onLanguage(paint);
  paint();
}
