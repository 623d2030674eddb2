// Uses the TypeScript client that openapi-generator makes. It prints expected.txt.

import { setTimeout } from "node:timers/promises";

import * as api from "./index";

const sender = "typescript 红/包";
const total = 10 ** 15;

const settings = new api.Configuration({
  basePath: process.env.HONGBAO_URL,
  accessToken: process.env.HONGBAO_API_KEY,
});
const wallets = new api.WalletsApi(settings);
const envelopes = new api.EnvelopesApi(settings);
const sales = new api.SalesApi(settings);

async function send(): Promise<api.SendResult> {
  const receipt = await wallets.deposit({
    user: sender,
    idempotencyKey: "ts-deposit",
    transfer: { amount: total },
  });
  console.log(`deposit: balance ${receipt.balance}`);
  const envelopeInput = { sender, total, count: 2, split: api.Split.Equal };
  const dry = await envelopes.send({ envelopeInput, dryRun: true });
  console.log(`dry run: total ${dry.total}, has id ${dry.id !== undefined}`);
  const sent = await envelopes.send({ envelopeInput, idempotencyKey: "ts-send" });
  const again = await envelopes.send({
    envelopeInput,
    idempotencyKey: "ts-send",
  });
  console.log(`send: ${sent.state}, same id again ${again.id === sent.id}`);
  return sent;
}

async function claim({ id = "", token = "" }: api.SendResult): Promise<void> {
  const share = await envelopes.claim({ id, claim: { user: "ann", token } });
  const again = await envelopes.claim({ id, claim: { user: "ann", token } });
  console.log(`claim: ${share.amount}, same id again ${again.id === share.id}`);

  const claims = [
    { envelope: id, user: "bob", token },
    { envelope: id, user: "ann", token },
    { envelope: id, user: "cy", token: "wrong" },
  ];
  const { results } = await envelopes.claimMany({ batch: { claims } });
  const [won, repeat, refused] = results;
  console.log(
    `batch: ${won.amount} replayed ${won.replayed}, replayed ${repeat.replayed}, ${refused.code}`,
  );

  try {
    await envelopes.claim({ id, claim: { user: "cy", token } });
  } catch (error) {
    if (!(error instanceof api.ResponseError)) throw error;
    const problem = api.ProblemFromJSON(await error.response.json());
    console.log(`refusal: ${problem.status} ${problem.code}`);
  }
  const shown = await envelopes.envelope({ id });
  console.log(`envelope: ${shown.state}, claimed ${shown.claimedAmount}`);
}

async function sell(): Promise<string> {
  const saleInput = { stock: 5, perUserLimit: 2 ** 32 - 1 };
  const { id, token, perUserLimit } = await sales.createSale({
    idempotencyKey: "ts-sale",
    saleInput,
  });
  const orderInput = { user: "ann", token: token ?? "" };
  const held = await sales.placeOrder({
    id,
    idempotencyKey: "ts-order",
    orderInput,
  });
  const bought = await sales.confirmOrder({ id, order: held.id });
  console.log(`sale: limit ${perUserLimit}, ${held.state}, ${bought.state}`);
  const { items } = await sales.findSales({ state: api.SearchState.Open });
  console.log(`search: found ${items.some((it) => it.id === id)}`);
  return id;
}

async function awaitEvent(isWanted: (event: api.Event) => boolean): Promise<api.EventKind> {
  for (;;) {
    const found = (await wallets.events({ limit: 1000 })).items.find(isWanted);
    if (found) return found.kind;
    await setTimeout(100);
  }
}

async function main(): Promise<void> {
  const sent = await send();
  await claim(sent);
  const sale = await sell();
  const finished = await awaitEvent((it) => it.envelope === sent.id && it.amount === undefined);
  const confirmed = await awaitEvent((it) => it.sale === sale && it.sequence === 2);
  console.log(`feed: ${finished}, ${confirmed}`);
}

void main();
