// The amendments of an envelope or a sale, and the form that makes one.

import { isTransient, newIdempotencyKey, post, request } from "./api.js";
import { confirmed, make, text } from "./dom.js";
import { count, decimal, parseMoney, time } from "./format.js";
import { locale, say } from "./language.js";
import { list } from "./list.js";
import { onSubmit } from "./live.js";
import { kept } from "./patch.js";
import { explain, problemLine } from "./problem.js";
import { changeList } from "./terms.js";

const ENDED = ["finished", "expired", "cancelled"];
/** The refusals that come with a refund of the top-up's payment. */
const REFUNDED = ["sold_out", "expired", "cancelled"];

/** `8.88x10 0.50x100`, as the command line spells them. */
function parsePrizes(text) {
  return text.normalize("NFKC").split(/\s+/).map((tier) => {
    const [, amount, count] = /^(.+)[x×](\d+)$/i.exec(tier) ?? [];
    if (!amount) throw new Error(say("bad_prizes", { example: `${decimal(888)}x10 ${decimal(50)}x100` }));
    return { amount: parseMoney(amount), count: Number(count) };
  });
}

const number = (attributes) => ({ read: Number, type: "number", ...attributes });

/** Each field's reader, the word for its label if that is not its name, and its input's attributes. */
const FIELDS = {
  add_total: { read: parseMoney, label: "add_total_in", inputMode: "decimal" },
  add_count: number({ min: 1 }),
  add_prizes: { read: parsePrizes, label: "add_prizes_in" },
  payment_id: { read: String, label: "new_payment_id" },
  add_stock: number({ label: "add_stock_in" }),
  per_user_limit: number({ min: 1 }),
  hold_secs: number({ label: "hold_secs_in", min: 1 }),
  win_rate: number({ label: "win_rate_in", min: 0, max: 1, step: "any" }),
  release_per_sec: number({ min: 0, step: "any" }),
  expires_at: { read: (text) => new Date(text).toISOString(), label: "expires_at_in", type: "datetime-local", max: "9999-01-01T00:00" },
  reference: { read: String },
};

function fieldNames(kind, { split, payment_id }) {
  const topUp = [...(split === "prizes" ? ["add_prizes"] : ["add_total", "add_count"]), ...(payment_id ? ["payment_id"] : [])];
  const own = kind === "sale" ? ["add_stock", "per_user_limit", "hold_secs"] : [...topUp, "win_rate"];
  return [...own, "release_per_sec", "expires_at", "reference"];
}

function field(name) {
  const { read: _, label = name, ...attributes } = FIELDS[name];
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return make(`label.${name}`, make("span", say(label, { zone })), Object.assign(make("input"), attributes, { name, autocomplete: "off" }));
}

function readChanges(form) {
  const typed = [...new FormData(form)].map(([name, text]) => [name, text.trim()]).filter(([, text]) => text !== "");
  if (typed.every(([name]) => name === "reference")) throw new Error(say("no_changes"));
  const changes = Object.fromEntries(typed.map(([name, text]) => [name, FIELDS[name].read(text)]));
  if (changes.add_prizes) changes.add_total = changes.add_prizes.reduce((sum, { amount, count }) => sum + amount * count, 0);
  return changes;
}

/** A confirmed amendment and its idempotency key outlive a reload, until the daemon gives a final answer. */
const unanswered = {
  get: (path) => JSON.parse(sessionStorage.getItem(path)),
  set: (path, changes) => sessionStorage.setItem(path, JSON.stringify({ changes, key: newIdempotencyKey() })),
  forget: (path) => sessionStorage.removeItem(path),
};

async function send(path) {
  const { changes, key } = unanswered.get(path);
  try {
    await post(path, changes, key);
  } catch (error) {
    const { code } = error;
    if (!code || isTransient(code)) throw error;
    unanswered.forget(path);
    if (code === "forbidden") throw new Error(say("no_send_scope"), { cause: error });
    const refund = changes.payment_id && REFUNDED.includes(code) ? say("payment_refunded") : "";
    throw new Error(refund + say("amend_refused", { cause: explain(error) }), { cause: error });
  }
  unanswered.forget(path);
}

export function amendments(kind, { id }) {
  const row = (made) => [count(made.number), time(made.at), text(made.key_name), changeList(made)];
  return list(`${kind}_amendments`, `v1/${kind}s/${id}/amendments`, {}, { columns: ["position", "time", "key_name", "changes"], row });
}

/** Null if there is nothing left to amend. */
export function amendForm(kind, terms) {
  const path = `v1/${kind}s/${terms.id}/amendments`;
  if (ENDED.includes(terms.state) && !unanswered.get(path)) return null;
  const fields = make("div.fields", ...fieldNames(kind, terms).map(field));
  const [doubt, button] = [Object.assign(make("div.doubt"), { role: "status" }), make("button.action")];
  const form = make("form.amend", make("h3", say("amend"), " ", make("span.quiet", say("amend_help"))), fields, doubt, button, problemLine());

  // While one amendment is in doubt, the form offers only its retry: typing it again could top up twice.
  const paint = () => {
    const waiting = unanswered.get(path);
    fields.hidden = waiting !== null;
    doubt.replaceChildren(...(waiting ? [make("p", say("amend_unknown")), changeList(waiting.changes)] : []));
    button.textContent = say(waiting ? "retry" : "review");
  };
  const submit = async () => {
    if (!unanswered.get(path)) {
      const changes = readChanges(form);
      const question = say(changes.add_total && !terms.payment_id ? "top_up_question" : "amend_question", { subject: terms.id });
      // The form outlives the terms that it was drawn from.
      const present = await request(`v1/${kind}s/${terms.id}`);
      if (!(await confirmed(question, "amend", changeList(changes, present)))) return;
      unanswered.set(path, changes);
    }
    await send(path);
    form.reset();
  };
  onSubmit(form, () => submit().finally(paint));
  paint();
  return kept(`${path} ${locale()}`, form);
}
