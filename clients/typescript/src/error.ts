import type { Code } from "./generated/codes.js";

export interface ErrorDetails {
  retryAfterSecs?: number;
  envelope?: string | undefined;
  cause?: unknown;
}

/**
 * A refusal by the daemon, or by the client on its behalf. Only the code `unknown` leaves it open
 * whether the call took effect.
 */
export class HongbaoError extends Error {
  override readonly name = "HongbaoError";
  /** How long the daemon asks to wait, or zero. */
  readonly retryAfterSecs: number;
  /** With `payment_used`: the envelope that the payment funded. */
  readonly envelope: string | undefined;
  /** The key that the call was sent with. After `unknown`, repeat the call with this one. */
  idempotencyKey: string | undefined;

  constructor(
    readonly code: Code,
    readonly detail: string,
    { retryAfterSecs = 0, envelope, cause }: ErrorDetails = {},
  ) {
    super(`${code}: ${detail}`, cause === undefined ? {} : { cause });
    this.retryAfterSecs = retryAfterSecs;
    this.envelope = envelope;
  }
}

/** No connection could be made, so the next daemon can be tried at once. */
export class Unreachable extends HongbaoError {}

export function invalid(detail: string): HongbaoError {
  return new HongbaoError("invalid_request", detail);
}

export function unreadable(cause: unknown): HongbaoError {
  return new HongbaoError("unknown", `the answer could not be read: ${String(cause)}`, { cause });
}
