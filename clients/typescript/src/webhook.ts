import { createHmac, timingSafeEqual } from "node:crypto";

import { parse } from "./json.js";
import type { Event } from "./generated/models.js";
import * as shapes from "./generated/shapes.js";

/** How far a POST's timestamp may be from this clock. It bounds replays of a recorded POST. */
const TOLERANCE_SECS = 300;
const KEY_BYTES_MIN = 24;

/** The `headers` of a `fetch` request, or of a `node:http` one. */
export type WebhookHeaders =
  { get(name: string): string | null } | Record<string, string | string[] | undefined>;

/** A webhook's POST cannot be shown to come from the daemon. */
export class BadSignature extends Error {
  override readonly name = "BadSignature";
}

/** Checks the signatures of the daemon's POSTs, which follow Standard Webhooks. */
export class WebhookVerifier {
  readonly #keys: Buffer[];

  /** Takes `HONGBAO_WEBHOOK_SECRET`: one secret, or several with spaces between them. */
  constructor(secrets: string) {
    const texts = secrets.trim().split(/\s+/);
    this.#keys = texts.map((secret) => {
      const base64 = /^(?:whsec_)?([A-Za-z\d+/]+)=*$/.exec(secret)?.[1] ?? "";
      return Buffer.from(base64, "base64");
    });
    if (this.#keys.some((key) => key.length < KEY_BYTES_MIN)) {
      throw new TypeError("a webhook's secret is whsec_ and at least 24 bytes in base64");
    }
  }

  /** Checks a POST's headers against the exact bytes of its body, and returns its events. */
  verify(headers: WebhookHeaders, body: Uint8Array | string, arrived = new Date()): Event[] {
    const timestamp = header(headers, "webhook-timestamp");
    if (!(Math.abs(arrived.getTime() / 1000 - Number(timestamp)) <= TOLERANCE_SECS)) {
      throw new BadSignature("the webhook's timestamp is missing, or more than 5 minutes away");
    }
    const prefix = `${header(headers, "webhook-id")}.${timestamp}.`;
    const signatures = header(headers, "webhook-signature").split(" ");
    const isSignedWith = (key: Buffer) => {
      const expected = createHmac("sha256", key).update(prefix).update(body).digest("base64");
      return signatures.some((signature) => equalInConstantTime(signature, `v1,${expected}`));
    };
    if (!this.#keys.some(isSignedWith)) {
      throw new BadSignature("the webhook's signature is not valid");
    }
    const text = typeof body === "string" ? body : new TextDecoder().decode(body);
    return (parse(text, { items: shapes.Event }) as { items: Event[] }).items;
  }
}

function header(headers: WebhookHeaders, name: string): string {
  const value: unknown =
    typeof headers.get === "function"
      ? headers.get(name)
      : Object.entries(headers).find(([given]) => given.toLowerCase() === name)?.[1];
  return typeof value === "string" ? value : "";
}

function equalInConstantTime(one: string, other: string): boolean {
  const [given, expected] = [Buffer.from(one), Buffer.from(other)];
  return given.length === expected.length && timingSafeEqual(given, expected);
}
