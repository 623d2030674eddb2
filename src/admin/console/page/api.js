// Calls to the admin port. The key travels in a header, and is kept for this tab only.

import { say } from "./language.js";

const ATTEMPT_MS = 20_000;
/** How long `busy`, `unknown` and silence are tried again. Every call here is safe to repeat. */
const PATIENCE_MS = 10_000;
const PAGE_ITEMS = 20;

export const key = {
  get: () => sessionStorage.getItem("key"),
  set: (value) => sessionStorage.setItem("key", value),
  /** Also forgets what was asked with the key. */
  forget: () => sessionStorage.clear(),
};

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const refusal = (code, message) => Object.assign(new Error(message), { code });

export const isTransient = (code) => ["busy", "unknown", "unreachable"].includes(code);

/** A lifetime's total can be more than a double holds exactly. */
const exactly = (_, value, { source } = {}) => (Number.isInteger(value) && !Number.isSafeInteger(value) && source ? BigInt(source) : value);

/** One attempt, which answers with text. */
export async function request(path, options = {}) {
  let response, text;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.timeout(ATTEMPT_MS) });
    text = await response.text();
  } catch {
    throw refusal("unreachable", say("unreachable"));
  }
  if (response.ok) return text;
  // Anything but a problem comes from a proxy in between.
  if (response.headers.get("Content-Type") !== "application/problem+json") throw refusal("unreachable", say("unreachable"));
  const { code, detail } = JSON.parse(text);
  throw refusal(code, detail);
}

async function call(path, { headers, ...options }, patience) {
  headers = { ...headers, Authorization: `Bearer ${key.get()}` };
  const deadline = Date.now() + patience;
  for (;;) {
    try {
      return JSON.parse(await request(path, { ...options, headers }), exactly);
    } catch (error) {
      if (!isTransient(error.code) || Date.now() >= deadline) throw error;
    }
    await sleep(250 + Math.random() * 500);
  }
}

export const get = (path) => call(path, {}, PATIENCE_MS);

/** For what is asked again in a second anyway. */
export const getOnce = (path) => call(path, {}, 0);

export const getPage = (path, cursor) => get(`${path}?${new URLSearchParams({ limit: PAGE_ITEMS, ...(cursor && { cursor }) })}`);

export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function post(path, body = {}, idempotencyKey = newIdempotencyKey()) {
  const headers = { "Idempotency-Key": idempotencyKey };
  return call(path, { method: "POST", headers, body: JSON.stringify(body) }, PATIENCE_MS);
}
