/** Chooses a daemon for each attempt, and decides whether to make another. */

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import { codes, type Code } from "./generated/codes.js";
import { HongbaoError, Unreachable, unreadable } from "./error.js";
import { exchange, type Answer } from "./http.js";
import { parse } from "./json.js";
import { encode, headerValue, type Call, type Request } from "./request.js";

const PAUSE_FIRST_MS = 10;
const PAUSE_MAX_MS = 1000;
/** Node fires a longer timer at once. */
const TIMER_MAX_MS = 2 ** 31 - 1;

export interface Options {
  /** Each daemon's HTTP address, in order of preference: `host:port`, or `https://host:port`. */
  addresses: readonly string[];
  apiKey: string;
  /** How long a call may take, with all its attempts. 30 seconds by default. */
  timeoutMs?: number | undefined;
  /** How long one attempt may take. 10 seconds by default. */
  attemptTimeoutMs?: number | undefined;
  /** When false, a call is sent at most once. */
  retries?: boolean | undefined;
}

export interface CallOptions {
  /** Ends the call early, with `unknown` if it may have taken effect and `busy` if not. */
  signal?: AbortSignal | undefined;
}

export interface KeyOptions extends CallOptions {
  /**
   * The idempotency key, in place of a random one. Use a key that is stored with the work, such as
   * a payment's id, if your process may crash and repeat the call.
   */
  key?: string | undefined;
}

export class Transport {
  readonly #daemons: URL[];
  readonly #authorization: string;
  readonly #timeoutMs: number;
  readonly #attemptTimeoutMs: number;
  readonly #retries: boolean;
  /** The index of the daemon that calls try first. */
  #preferred = 0;

  constructor(options: Options) {
    if (options.addresses.length === 0) throw new TypeError("a client needs at least one address");
    this.#daemons = options.addresses.map(baseUrl);
    this.#authorization = `Bearer ${headerValue(options.apiKey, "apiKey")}`;
    this.#timeoutMs = checkedTimeout(options.timeoutMs ?? 30_000);
    this.#attemptTimeoutMs = checkedTimeout(options.attemptTimeoutMs ?? 10_000);
    this.#retries = options.retries ?? true;
  }

  /** Makes a call, whose answer the caller knows to be a `T`. */
  async call<T>(call: Call, { signal, key: given }: KeyOptions = {}): Promise<T> {
    const key = call.keyed ? (given ?? randomUUID()) : undefined;
    try {
      return (await this.#retry(call, encode(call, this.#authorization, key), signal)) as T;
    } catch (error) {
      if (error instanceof HongbaoError) error.idempotencyKey = key;
      throw error;
    }
  }

  async #retry(call: Call, request: Request, signal: AbortSignal | undefined): Promise<object> {
    const deadline = performance.now() + this.#timeoutMs;
    const firstChoice = this.#preferred;
    let [first, isInDoubt] = [firstChoice, false];
    for (let spreadMs = PAUSE_FIRST_MS; ; spreadMs = Math.min(2 * spreadMs, PAUSE_MAX_MS)) {
      const [daemon, answer] = await this.#reach(first, request, deadline, signal);
      const result = answer instanceof HongbaoError ? answer : read(call, answer, isInDoubt);
      const isRefused = result instanceof HongbaoError;
      if (this.#preferred === firstChoice && (!isRefused || showsWorkingDaemon(result.code))) {
        this.#preferred = daemon;
      }
      if (!isRefused) return result;

      const pauseMs = leastPauseMs(result) + Math.random() * spreadMs;
      const isWorthMore = codes[result.code].transient && performance.now() + pauseMs < deadline;
      if (!this.#retries || !isWorthMore) throw after(isInDoubt, result);
      await sleep(pauseMs, undefined, { signal }).catch(() => {
        result.cause = signal?.reason;
        throw after(isInDoubt, result);
      });
      isInDoubt ||= result.code === "unknown";
      first = (daemon + 1) % this.#daemons.length;
    }
  }

  /** Makes one attempt, at the first daemon from `first` on that can be reached. */
  async #reach(
    first: number,
    request: Request,
    deadline: number,
    signal: AbortSignal | undefined,
  ): Promise<[number, Answer | HongbaoError]> {
    let unreached: HongbaoError | undefined;
    for (const base of [...this.#daemons.slice(first), ...this.#daemons.slice(0, first)]) {
      const leftMs = deadline - performance.now();
      if (signal?.aborted || leftMs <= 0) break;
      const waitMs = Math.min(leftMs, this.#attemptTimeoutMs);
      const answer = await exchange(base, request, waitMs, signal);
      if (!(answer instanceof Unreachable)) return [this.#daemons.indexOf(base), answer];
      // While any daemon may come back, the call is worth another attempt.
      if (unreached?.code !== "busy") unreached = answer;
    }
    const cause: unknown = signal?.reason;
    return [first, unreached ?? new HongbaoError("busy", "the request was not sent", { cause })];
  }
}

function read(call: Call, { text, replayed }: Answer, isInDoubt: boolean): object {
  try {
    const answer = parse(text, call.answer ?? {});
    if (typeof answer !== "object" || answer === null) return unreadable("it is not an object");
    if (call.batch && isInDoubt) {
      const { results } = answer as { results: { code?: Code | null }[] };
      for (const result of results) {
        if (result.code && hidesDoubt(result.code)) Object.assign(result, doubt(result.code));
      }
    }
    return call.replays ? Object.assign(answer, { replayed }) : answer;
  } catch (cause) {
    return unreadable(cause);
  }
}

/** The error to report for a whole call, given whether an earlier attempt may have taken effect. */
function after(isInDoubt: boolean, error: HongbaoError): HongbaoError {
  if (!isInDoubt || !hidesDoubt(error.code)) return error;
  const { code, detail } = doubt(error.code);
  return new HongbaoError(code, detail, { cause: error.cause });
}

/** Only a final refusal says what became of an earlier attempt. */
function hidesDoubt(code: Code): boolean {
  return code !== "unknown" && !(code in codes && codes[code].final);
}

function doubt(last: Code): { code: Code; detail: string } {
  const detail = `an earlier attempt may have happened, and the last got ${last}`;
  return { code: "unknown", detail };
}

/** A daemon that refuses the API key must not become the preferred one. */
function showsWorkingDaemon(code: Code): boolean {
  return !codes[code].transient && code !== "unauthorized" && code !== "forbidden";
}

/** The `Retry-After` of `busy` is ignored: it is a second only because HTTP cannot say less. */
function leastPauseMs({ code, retryAfterSecs }: HongbaoError): number {
  return code === "rate_limited" || code === "paused" ? retryAfterSecs * 1000 : 0;
}

function baseUrl(address: string): URL {
  const text = address.includes("://") ? address.trim() : `http://${address.trim()}`;
  if (!/^https?:\/\/[^@?#]+$/.test(text) || !URL.canParse(text)) {
    // The address is not quoted, since it may hold a password.
    throw new TypeError("an address is host:port, or an http(s) URL with no user and no query");
  }
  return new URL(text);
}

function checkedTimeout(ms: number): number {
  if (!(ms > 0)) throw new RangeError("a timeout must be more than 0");
  return Math.min(ms, TIMER_MAX_MS);
}

/** What the generated methods are added to. */
export class Caller {
  protected readonly transport: Transport;

  /** Checks the options. Nothing connects until the first call. */
  constructor(options: Options) {
    this.transport = new Transport(options);
  }
}
