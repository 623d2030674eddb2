// Numbers, times and money as people read and type them.

import { common, locale, say } from "./language.js";

const AMOUNT_MAX = 10 ** 15;
let currency;

export function setCurrency(value) {
  currency = value;
  common.symbol = moneyFormat().formatToParts(0).find((part) => part.type === "currency").value;
}

function moneyFormat() {
  return new Intl.NumberFormat(locale(), {
    style: "currency",
    currency: currency.code,
    currencyDisplay: "narrowSymbol",
    minimumFractionDigits: currency.exponent,
    maximumFractionDigits: currency.exponent,
  });
}

/** Minor units as whole ones. The point is moved in text, because dividing would round. */
export function decimal(units) {
  const digits = String(units).replace("-", "").padStart(currency.exponent + 1, "0");
  const point = digits.length - currency.exponent;
  return `${units < 0 ? "-" : ""}${digits.slice(0, point)}${currency.exponent ? "." : ""}${digits.slice(point)}`;
}

export const money = (units) => moneyFormat().format(decimal(units));

/** Whole units, from a field whose label shows the currency, as minor ones. */
export function parseMoney(text) {
  // A Chinese keyboard gives full-width digits, and 。 for the point.
  const plain = text.normalize("NFKC").replace("。", ".").trim();
  const [, whole, fraction = ""] = /^(\d+)(?:\.(\d+))?$/.exec(plain) ?? [];
  if (!whole || fraction.length > currency.exponent) throw new Error(say("bad_amount", { example: decimal(1250) }));
  const units = Number(whole + fraction.padEnd(currency.exponent, "0"));
  if (units > AMOUNT_MAX) throw new Error(say("huge_amount", { most: money(AMOUNT_MAX) }));
  return units;
}

export const count = (number) => number.toLocaleString(locale(), { maximumFractionDigits: number < 10 ? 1 : 0 });

export const shortCount = (number) => number.toLocaleString(locale(), { notation: "compact", maximumSignificantDigits: 3 });

export function duration(seconds) {
  const [number, unit] = seconds < 1 ? [seconds * 1000, "ms"] : [seconds, "s"];
  return `${number.toLocaleString(locale(), { maximumSignificantDigits: number < 10 ? 2 : 3 })} ${unit}`;
}

export const time = (text) => new Date(text).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "long", hour12: false });
