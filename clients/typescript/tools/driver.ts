/** Takes the client through the shared cases. tests/clients/README.md has the protocol. */

import { createInterface } from "node:readline";

import { BadSignature, Client, HongbaoError, WebhookVerifier } from "../src/index.js";
import type { NewEnvelope } from "../src/index.js";

type Texts = "op" | "user" | "envelope" | "token" | "sale" | "order" | "key" | "api_key";
type WebhookTexts = "secret" | "id" | "timestamp" | "signature" | "body";
type Numbers = "amount" | "quantity" | "limit" | "timeout_ms" | "attempt_timeout_ms";
/** The fields of every op. */
type Step = NewEnvelope &
  Record<Texts | WebhookTexts, string> &
  Record<Numbers, number> &
  Record<"http" | "users", string[]> & { retries: boolean };

let client: Client;

async function take(step: Step): Promise<object> {
  const { op, key, ...terms } = step;
  const { user, envelope, sale, token, amount, reference, passphrase, quantity, limit } = step;
  switch (op) {
    case "open":
      client = new Client({
        addresses: step.http,
        apiKey: step.api_key,
        timeoutMs: step.timeout_ms,
        attemptTimeoutMs: step.attempt_timeout_ms,
        retries: step.retries,
      });
      return {};
    case "deposit":
    case "withdraw":
      return client[op](user, { amount, reference }, { key });
    case "wallet":
      return client.wallet(user);
    case "send":
      return client.send(terms, { key });
    case "check_send":
      return client.checkSend(terms);
    case "claim":
      return client.claim(envelope, { user, token, passphrase });
    case "crowd": {
      const claims = step.users.map((user) => report({ ...step, op: "claim", user }));
      return { results: await Promise.all(claims) };
    }
    case "place_order":
      return client.placeOrder(sale, { user, token, quantity }, { key });
    case "confirm_order":
      return client.confirmOrder(step.order);
    case "all_shares":
      return { users: await drain(client.iterShares(envelope, { limit }), "user") };
    case "all_entries_of":
      return { amounts: await drain(client.iterEntries(user, { limit }), "amount") };
    case "all_orders":
      return { ids: await drain(client.iterOrders(sale, { user, limit }), "id") };
    case "verify_webhook":
      return verifyWebhook(step);
  }
  throw new Error(`no such op: ${op}`);
}

function verifyWebhook({ secret, id, timestamp, signature, body }: Step): object {
  const headers = {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": signature,
  };
  const events = new WebhookVerifier(secret).verify(headers, Buffer.from(body));
  return { valid: true, ids: events.map((event) => event.id) };
}

async function drain<T>(items: AsyncIterable<T>, field: keyof T): Promise<unknown[]> {
  const values = [];
  for await (const item of items) values.push(item[field]);
  return values;
}

async function report(step: Step): Promise<object> {
  try {
    return { ok: await take(step) };
  } catch (error) {
    if (error instanceof BadSignature) return { ok: { valid: false } };
    if (!(error instanceof HongbaoError)) throw error;
    const { code, idempotencyKey = null, envelope = null } = error;
    return { error: { code, idempotency_key: idempotencyKey, envelope } };
  }
}

const withDigits = (_: string, value: unknown) =>
  typeof value === "bigint" ? String(value) : value;
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await report(JSON.parse(line) as Step), withDigits));
}
