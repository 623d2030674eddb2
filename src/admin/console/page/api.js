// Calls to the admin port. The key travels in a header, and is kept for this tab only.

const ATTEMPT_MS = 10_000;
/** How long a change is tried again after `busy`, `unknown` or silence. Each is safe to repeat. */
const PATIENCE_MS = 10_000;
/** A browser opens six connections to a host. Reads that hang must leave some for the status and for actions. */
const READS_MAX = 3;

export const key = {
  get: () => sessionStorage.getItem("key"),
  set: (value) => sessionStorage.setItem("key", value),
  /** Also forgets what was asked with the key. */
  forget: () => sessionStorage.clear(),
};

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const refusal = (code, detail) => Object.assign(new Error(detail), { code });

export const isTransient = (code) => ["busy", "unknown", "unreachable", "slow"].includes(code);

/** A lifetime's total can be more than a double holds exactly. */
const exactly = (_, value, { source } = {}) => (Number.isInteger(value) && !Number.isSafeInteger(value) && source ? BigInt(source) : value);

/** One attempt. It gives JSON as a value, and anything else as text. */
export async function request(path, { timeoutMs = ATTEMPT_MS, headers, ...options } = {}) {
  // No header can carry other characters.
  if (!/^[ -~]+$/.test(key.get())) throw refusal("unauthorized");
  headers = { ...headers, Authorization: `Bearer ${key.get()}` };
  let response, text;
  try {
    // Without `no-store`, a request waits in the browser's cache behind an earlier one that hangs.
    response = await fetch(path, { ...options, headers, cache: "no-store", signal: AbortSignal.timeout(timeoutMs) });
    text = await response.text();
  } catch {
    throw refusal("unreachable");
  }
  const type = response.headers.get("Content-Type") ?? "";
  if (response.ok) return type.startsWith("application/json") ? JSON.parse(text, exactly) : text;
  // Anything but a problem comes from a proxy in between.
  if (type !== "application/problem+json") throw refusal("unreachable");
  const { code, detail } = JSON.parse(text);
  throw refusal(code, detail);
}

let reads = 0;
const waitingReads = [];

/** A panel's read, which waits its turn. It tries once, because the panel asks again soon. Empty values of `query` are left out. */
export async function get(path, query = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  if (++reads > READS_MAX) await new Promise((resolve) => waitingReads.push(resolve));
  try {
    return await request(search ? `${path}?${search}` : path);
  } finally {
    reads -= 1;
    waitingReads.shift()?.();
  }
}

/** For `catch`: null in place of something that does not exist. */
export function orNull(error) {
  if (error.code !== "not_found") throw error;
  return null;
}

export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export async function post(path, body = {}, idempotencyKey = newIdempotencyKey()) {
  const options = { method: "POST", headers: { "Idempotency-Key": idempotencyKey }, body: JSON.stringify(body) };
  const deadline = Date.now() + PATIENCE_MS;
  let isInDoubt = false;
  for (;;) {
    try {
      return await request(path, options);
    } catch (error) {
      if (!isTransient(error.code)) throw error;
      isInDoubt ||= error.code !== "busy";
      if (Date.now() >= deadline) throw isInDoubt ? refusal("unknown") : error;
    }
    await sleep(250 + Math.random() * 500);
  }
}

/** A user's name as a step in a path. */
export function inPath(name) {
  // A browser reads these as steps however they are escaped, and would ask about someone else.
  if (name === "." || name === "..") throw refusal("dots_user");
  return encodeURIComponent(name);
}
