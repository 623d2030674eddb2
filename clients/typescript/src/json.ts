/** Between the API's JSON and the models, without losing a digit. */

import { invalid } from "./error.js";

/** Says which parts of a JSON value become a `Date` or a `bigint`. An array has its items' shape. */
export type Shape = "time" | "bigint" | { readonly [field: string]: Shape };

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const LONG_INTEGER = /^-?\d{16,}$/;
const LONE_SURROGATE = /\p{Surrogate}/u;

export function parse(text: string, shape: Shape): unknown {
  // JSON.parse rounds an integer above 2^53, so such a one reaches it as a string.
  const quoteUnsafe = (token: string) =>
    LONG_INTEGER.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;
  const exact = /\d{16}(?!["\d])/.test(text) ? text.replace(STRING_OR_NUMBER, quoteUnsafe) : text;
  return revive(JSON.parse(exact), shape);
}

function revive(value: unknown, shape: Shape): unknown {
  if (Array.isArray(value)) return value.map((item) => revive(item, shape));
  if (shape === "time") return new Date(value as string);
  if (shape === "bigint") return BigInt(value as string | number);
  const fields = value as Record<string, unknown>;
  for (const [name, inner] of Object.entries(shape)) {
    if (fields[name] != null) fields[name] = revive(fields[name], inner);
  }
  return fields;
}

/** Refuses what JSON would silently change: `NaN` and a bad `Date` would be sent as absent. */
export function stringify(body: unknown): string {
  return JSON.stringify(body, function (this: Record<string, unknown>, name, value: unknown) {
    wellFormed(name, "a field's name");
    return this[name] instanceof Map || this[name] instanceof Set
      ? refuse(name, "must be a plain object or an array")
      : scalar(name, this[name] instanceof Date ? this[name] : value);
  });
}

/** A field's value as JSON or a query string can carry it. */
export function scalar(name: string, value: unknown): unknown {
  if (typeof value === "string") return wellFormed(value, name);
  if (value instanceof Date) {
    return Number.isNaN(value.getTime())
      ? refuse(name, "is not a valid Date")
      : value.toISOString();
  }
  if (typeof value !== "number" && typeof value !== "bigint") return value;
  const isExact = Math.abs(Number(value)) <= Number.MAX_SAFE_INTEGER;
  return isExact ? Number(value) : refuse(name, "must be a finite number below 2^53");
}

/** UTF-8 would replace half of a surrogate pair, and so name another user. */
export function wellFormed(text: string, name: string): string {
  return LONE_SURROGATE.test(text) ? refuse(name, "holds half of a surrogate pair") : text;
}

function refuse(name: string, rule: string): never {
  throw invalid(`${name}: ${rule}`);
}
