import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { getEventListeners, once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";

import { BadSignature, Client, HongbaoError, WebhookVerifier, type Options } from "../src/index.js";

/** Long enough for a slow, loaded machine. */
const PATIENCE_MS = 90_000;
const { HONGBAO_HTTP = "", HONGBAO_API_KEY = "" } = process.env;

function connect(address: string, options: Partial<Options> = {}): Client {
  const timeouts = { timeoutMs: PATIENCE_MS, attemptTimeoutMs: PATIENCE_MS };
  return new Client({ addresses: [address], apiKey: HONGBAO_API_KEY, ...timeouts, ...options });
}

/** Starts a server that is not a daemon, and gives its address. */
async function impostor(t: TestContext, handle: http.RequestListener): Promise<string> {
  const server = http.createServer(handle).listen(0, "127.0.0.1");
  t.after(() => {
    server.close().closeAllConnections();
  });
  await once(server, "listening");
  return `http://127.0.0.1:${String((server.address() as AddressInfo).port)}`;
}

const daemon = connect(HONGBAO_HTTP);
const paid = () => ({ sender: randomUUID(), total: 100, count: 1, payment_id: randomUUID() });

await test("what would be changed on the way is not sent", async (t) => {
  const sent: unknown[] = [];
  const client = connect(
    await impostor(t, ({ url }, response) =>
      response.end(JSON.stringify({ count: sent.push(url) })),
    ),
  );
  for (const call of [
    () => client.wallet("a\ud800"),
    () => client.wallet(undefined as never),
    () => client.sharesOf("1", ""),
    () => client.confirmOrder(""),
    () => client.orders("1", { user: "a\udc00" }),
    () => client.claim("1", { user: "\ud800", token: "" }),
    () => client.send({ ...paid(), metadata: { "\ud800": "a" } }),
    () => client.send({ ...paid(), metadata: new Map([["a", "b"]]) as never }),
    () => client.send({ ...paid(), max_share: NaN }),
    () => client.send({ ...paid(), total: 2 ** 53 }),
    () => client.send({ ...paid(), starts_at: new Date("never") }),
    ...["", "key ", "a\r\nb: c", "\ud800"].map((key) => () => client.send(paid(), { key })),
  ]) {
    await assert.rejects(call, { code: "invalid_request" });
  }
  await assert.rejects(client.send({ ...paid(), greeting: "a".repeat(1 << 20) }), {
    code: "too_large",
  });
  assert.deepEqual(sent, []);
});

await test("users that look like directories or escapes keep their own wallets", async () => {
  for (const user of [".", "..", "...", "%2E", "a/..", "..\\", "$&", "{}", "🧧"]) {
    const [key, reference] = [`红包 ${randomUUID()}`, randomUUID()];
    await daemon.deposit(user, { amount: 1, reference }, { key });
    assert.ok((await daemon.deposit(user, { amount: 1, reference }, { key })).replayed);
    const { items } = await daemon.entries(user, { kind: "deposit" });
    assert.equal(items.find((entry) => entry.reference === reference)?.user, user);
    await assert.rejects(daemon.deposit(user, { amount: 2 }, { key }), {
      code: "idempotency_conflict",
    });
  }
});

await test("sums keep every digit, and text that looks like one stays text", async (t) => {
  const [sum, id] = [1n - 2n ** 127n, 'a\\":12345678901234567890,\\'];
  const fields = `"closing":${String(sum)},"opening":9007199254740993,"funded":1`;
  const others = `"id":${JSON.stringify(id)},"total":1000000000000000,"rate":0.12345678901234566`;
  const client = connect(await impostor(t, (_, response) => response.end(`{${fields},${others}}`)));
  assert.deepEqual(await client.statement(), {
    ...{ closing: sum, opening: 2n ** 53n + 1n, funded: 1n },
    ...{ id, total: 1e15, rate: 0.12345678901234566 },
  });
});

await test("times are dates both ways", async () => {
  const user = randomUUID();
  await daemon.deposit(user, { amount: 7 });
  const at = (await daemon.entries(user)).items[0]?.at ?? assert.fail();
  assert.equal((await daemon.entries(user, { from: at })).items.length, 1);
  assert.equal((await daemon.entries(user, { from: new Date(+at + 1) })).items.length, 0);
  const starts_at = new Date(+at + 3_600_000);
  assert.deepEqual((await daemon.checkSend({ ...paid(), starts_at })).starts_at, starts_at);
});

await test("the feed is followed until the signal aborts", { timeout: PATIENCE_MS }, async () => {
  const { id, token } = await daemon.send(paid());
  const [kinds, stop] = [[] as string[], new AbortController()];
  for await (const page of daemon.followEvents({ limit: 1000 }, { signal: stop.signal })) {
    for (const { kind } of page.items.filter((event) => event.envelope === id)) {
      kinds.push(kind);
      if (kind === "send") await daemon.claim(id, { user: "a", token });
      if (kinds.length === 3) stop.abort();
    }
  }
  assert.deepEqual(kinds.sort(), ["claim", "envelope_finished", "send"]);
  assert.deepEqual(getEventListeners(stop.signal, "abort"), []);
});

// The user `..` takes another way to the daemon than all others do.
for (const user of ["a", ".."]) {
  await test(`a redirect is not followed, for the user ${user}`, async (t) => {
    const location = await impostor(t, (_, response) => response.end("{}"));
    const address = await impostor(t, (_, response) => response.writeHead(307, { location }).end());
    await assert.rejects(connect(address, { retries: false }).wallet(user), { code: "unknown" });
  });

  await test(`an aborted call says whether it was sent, for the user ${user}`, async (t) => {
    const [stop, cause] = [new AbortController(), new Error("the buyer left")];
    let key: unknown;
    const address = await impostor(t, ({ headers }) => {
      key = headers["idempotency-key"];
      stop.abort(cause);
    });
    const deposit = () => connect(address).deposit(user, { amount: 1 }, { signal: stop.signal });
    const error = await deposit().catch((error: unknown) => error);
    assert.ok(error instanceof HongbaoError);
    assert.deepEqual([error.code, error.idempotencyKey, error.cause], ["unknown", key, cause]);
    await assert.rejects(deposit, { code: "busy", cause });
  });

  await test(`an answer that stops halfway is unknown, for the user ${user}`, async (t) => {
    const address = await impostor(t, (_, response) => response.write("{"));
    const client = connect(address, { attemptTimeoutMs: 100, retries: false });
    await assert.rejects(client.wallet(user), { code: "unknown" });
  });
}

await test("a repeated batch hides no doubt", async (t) => {
  let attempts = 0;
  const answer = JSON.stringify({ results: [{ code: "frozen" }, { code: "sold_out" }, {}] });
  const address = await impostor(t, (_, response) =>
    attempts++ ? response.end(answer) : response.destroy(),
  );
  const { results } = await connect(address).claimMany({ claims: [] });
  assert.deepEqual(
    results.map((result) => result.code),
    ["unknown", "sold_out", undefined],
  );
});

await test("bad options are refused", () => {
  for (const address of ["", "ftp://localhost", "http://user:secret@localhost"]) {
    assert.throws(() => connect(address), /^TypeError: an address is [^@]*$/);
  }
  assert.throws(() => connect(HONGBAO_HTTP, { addresses: [] }), /at least one address/);
  assert.throws(() => connect(HONGBAO_HTTP, { apiKey: undefined as never }), /apiKey/);
  assert.throws(() => connect(HONGBAO_HTTP, { timeoutMs: NaN }), RangeError);
});

// The vector is the one that the Standard Webhooks libraries share.
await test("webhook signatures", () => {
  const secrets = `whsec_${"A".repeat(32)} whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw`;
  const verifier = new WebhookVerifier(secrets);
  const fields = {
    "Webhook-Id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
    "Webhook-Timestamp": "1614265330",
    "Webhook-Signature": "v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
  };
  const [body, signedAt] = ['{"test": 2432232314}', new Date(1614265330_000)];
  for (const headers of [fields, new Headers(fields)]) {
    assert.doesNotThrow(() => verifier.verify(headers, body, signedAt));
    assert.throws(() => verifier.verify(headers, `${body} `, signedAt), BadSignature);
    assert.throws(() => verifier.verify(headers, body), BadSignature);
  }
  for (const secret of ["", "whsec_", "whsec_AAAA", `whsec_${"!".repeat(32)}`]) {
    assert.throws(() => new WebhookVerifier(secret), TypeError);
  }
});
