/** Sends one request to one daemon, at most once. */

import { once, setMaxListeners } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

import { codes, type Code } from "./generated/codes.js";
import { HongbaoError, Unreachable, unreadable } from "./error.js";
import type { Request } from "./request.js";

const DOT_SEGMENT = /^[^?]*\/(%2E){1,2}([/?]|$)/;
const TOO_LARGE_STATUSES = [413, 414, 431];
/** A failed system call, a code or a message that proves that no connection was made. */
const SIGNS_OF_UNSENT = new Set<unknown>([
  "connect",
  "getaddrinfo",
  "UND_ERR_CONNECT_TIMEOUT",
  "bad port",
]);
/** Node names an untrusted certificate as OpenSSL does. */
const BAD_CERTIFICATE = /CERT|^UNABLE_TO_VERIFY_LEAF_SIGNATURE$/;

interface Reply {
  status: number;
  header: (name: string) => unknown;
  text: string;
}

export interface Answer {
  text: string;
  replayed: boolean;
}

export async function exchange(
  base: URL,
  request: Request,
  waitMs: number,
  callers: AbortSignal | undefined,
): Promise<Answer | HongbaoError> {
  // In Node 20, `AbortSignal.any` leaks through a long-lived signal, and can lose a timeout.
  const attempt = new AbortController();
  const abort = () => {
    attempt.abort(callers?.reason ?? new DOMException("the time is up", "TimeoutError"));
  };
  const timer = setTimeout(abort, waitMs);
  // Many calls may share one signal, which is no leak to warn of.
  if (callers) setMaxListeners(0, callers);
  callers?.addEventListener("abort", abort);
  try {
    const send = DOT_SEGMENT.test(request.target) ? sendVerbatim : sendByFetch;
    const reply = await send(base, request, attempt.signal);
    if (reply.status < 200 || reply.status > 299) return refusal(reply);
    return { text: reply.text, replayed: reply.header("idempotent-replayed") === "true" };
  } catch (cause) {
    const { aborted } = attempt.signal;
    return aborted ? unanswered(base, attempt.signal.reason) : failure(base, cause);
  } finally {
    clearTimeout(timer);
    callers?.removeEventListener("abort", abort);
  }
}

async function sendByFetch(base: URL, request: Request, signal: AbortSignal): Promise<Reply> {
  const { method, target, headers, body } = request;
  // A redirect is not followed, so the API key goes nowhere else.
  const init = { method, headers, body, signal, redirect: "manual" } as const;
  const response = await fetch(base.origin + pathOf(base, target), init);
  const header = (name: string) => response.headers.get(name);
  return { status: response.status, header, text: await response.text() };
}

/** `fetch` resolves the users `.` and `..` as directories, even when they are percent-encoded. */
async function sendVerbatim(base: URL, request: Request, signal: AbortSignal): Promise<Reply> {
  const { method, target, headers, body } = request;
  const options = { method, path: pathOf(base, target), headers, signal };
  const outgoing = (base.protocol === "https:" ? https : http).request(base, options);
  // An error after the answer's head also ends its body, and is reported from there.
  outgoing.on("error", () => undefined).end(body);
  const [response] = (await once(outgoing, "response")) as [http.IncomingMessage];
  const header = (name: string) => response.headers[name];
  return { status: response.statusCode ?? 0, header, text: await text(response) };
}

function pathOf(base: URL, target: string): string {
  return base.pathname.replace(/\/+$/, "") + target;
}

function failure(base: URL, cause: unknown): HongbaoError {
  const root = rootOf(cause);
  const { code, syscall, message } = Object(root) as Partial<NodeJS.ErrnoException>;
  const detail = `cannot connect to ${base.host}: ${String(root)}`;
  if (BAD_CERTIFICATE.test(code ?? "")) return new Unreachable("unauthorized", detail, { cause });
  const isUnsent = [syscall, code, message].some((sign) => SIGNS_OF_UNSENT.has(sign));
  return isUnsent ? new Unreachable("busy", detail, { cause }) : unanswered(base, cause);
}

function unanswered(base: URL, cause: unknown): HongbaoError {
  const detail = `no answer came from ${base.host}: ${String(rootOf(cause))}`;
  return new HongbaoError("unknown", detail, { cause });
}

/** `fetch` wraps the socket's error, and a host with several addresses has one for each. */
function rootOf(error: unknown): unknown {
  if (error instanceof AggregateError) return rootOf(error.errors[0]);
  return error instanceof TypeError && error.cause ? rootOf(error.cause) : error;
}

function refusal({ status, header, text }: Reply): HongbaoError {
  if (header("content-type") === "application/problem+json") {
    try {
      const problem = JSON.parse(text) as { code: Code; detail: string; envelope?: string | null };
      const retryAfterSecs = Math.max(0, Number(header("retry-after")) || 0);
      const details = { retryAfterSecs, envelope: problem.envelope ?? undefined };
      if (Object.hasOwn(codes, problem.code))
        return new HongbaoError(problem.code, problem.detail, details);
      return unreadable(`it has the code ${problem.code}: ${problem.detail}`);
    } catch (cause) {
      return unreadable(cause);
    }
  }
  if (TOO_LARGE_STATUSES.includes(status)) {
    return new HongbaoError("too_large", http.STATUS_CODES[status] ?? "");
  }
  // A proxy's own answer does not say whether the daemon got the request.
  return unreadable(`status ${String(status)} did not come from hongbao`);
}
