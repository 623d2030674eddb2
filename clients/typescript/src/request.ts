/** Turns a call into the bytes that each of its attempts sends. */

import { HongbaoError, invalid } from "./error.js";
import { scalar, stringify, wellFormed, type Shape } from "./json.js";

const BODY_BYTES_MAX = 1 << 20;

/** What a generated method asks for. */
export interface Call {
  method: string;
  /** It has a `{}` for each of the values. */
  path: string;
  values?: readonly string[];
  query?: object;
  body?: object;
  /** Whether it needs an idempotency key. */
  keyed?: boolean;
  answer?: Shape;
  /** Whether the answer has `replayed`. */
  replays?: boolean;
  /** Whether the answer has `results`, each of which may be a refusal. */
  batch?: boolean;
}

export interface Request {
  method: string;
  target: string;
  headers: Record<string, string>;
  body: Buffer | null;
}

export function encode(call: Call, authorization: string, key: string | undefined): Request {
  const headers: Record<string, string> = { authorization };
  if (key !== undefined) headers["idempotency-key"] = headerValue(key, "the idempotency key");
  const body = call.body === undefined ? null : Buffer.from(stringify(call.body));
  if (body) headers["content-type"] = "application/json";
  // The daemon would close the connection, and that would look like a lost answer.
  if (body && body.length > BODY_BYTES_MAX) {
    throw new HongbaoError("too_large", "a body is at most 1 MiB");
  }
  const values = [...(call.values ?? [])];
  const path = call.path.replaceAll("{}", () => segment(values.shift()));
  return { method: call.method, target: path + queryString(call.query ?? {}), headers, body };
}

/** The UTF-8 of `text`, one character for each byte, as `fetch` takes a header. */
export function headerValue(text: unknown, name: string): string {
  // HTTP drops the spaces around a header, which would make two keys one.
  if (typeof text !== "string" || !/^(?! )[ -~\x80-\uffff]+(?<! )$/.test(text)) {
    throw invalid(`${name}: must be text with no control character, and no space at either end`);
  }
  return Buffer.from(wellFormed(text, name)).toString("latin1");
}

function segment(value: unknown): string {
  // Without this segment, the path may be that of another call.
  if (typeof value !== "string" || value === "") {
    throw invalid("an id or a user: must be a string that is not empty");
  }
  if (value === "." || value === "..") return "%2E".repeat(value.length);
  return encodeURIComponent(wellFormed(value, "an id or a user"));
}

function queryString(query: object): string {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const pairs = given.map(([name, value]): [string, string] => [name, String(scalar(name, value))]);
  return pairs.length === 0 ? "" : `?${new URLSearchParams(pairs).toString()}`;
}

/** An id's text before its first `-`. An order's id starts with its sale's. */
export function prefixOf(id: unknown): string {
  return typeof id === "string" ? id.replace(/-.*/s, "") : "";
}
