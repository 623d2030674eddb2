/** Prints claims a second on one envelope, for callers that each wait for their answer. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";

import { Client } from "../src/index.js";

const SHARES = 5_000_000;

const { HONGBAO_HTTP = "", HONGBAO_API_KEY = "" } = process.env;
const client = new Client({ addresses: [HONGBAO_HTTP], apiKey: HONGBAO_API_KEY });

async function measure(callers: number, secs: number): Promise<number> {
  const terms = { sender: "bench", total: 100 * SHARES, count: SHARES, payment_id: randomUUID() };
  const { id, token } = await client.send(terms);
  let [claims, amount] = [0, 0];
  const start = performance.now();
  const elapsedSecs = () => (performance.now() - start) / 1000;
  const caller = async () => {
    while (elapsedSecs() < secs) {
      const share = await client.claim(id, { user: String(++claims), token });
      amount += share.amount;
    }
  };
  await Promise.all(Array.from({ length: callers }, caller));
  const rate = claims / elapsedSecs();

  const stored = await client.envelope(id);
  assert.deepEqual([stored.claimed_count, stored.claimed_amount], [claims, amount]);
  return rate;
}

const secs = Number(process.argv[2]);
await measure(16, secs / 2); // Warms the compiler, the daemon and the database.
for (const callers of [1, 256]) {
  const rate = (await measure(callers, secs)).toFixed().padStart(6);
  console.log(`TypeScript, ${String(callers).padStart(3)} at once: ${rate} claims a second`);
}
