// Numbers, times and money as people read and type them.

import { common, locale, say } from "./language.js";

const AMOUNT_MAX = 10 ** 15;
let currency;
const formatters = new Map();

/** Making a formatter costs far more than using it. */
function formatter(kind, options) {
  const key = JSON.stringify([locale(), kind, options]);
  if (!formatters.has(key)) formatters.set(key, new Intl[kind](locale(), options));
  return formatters.get(key);
}

const formatNumber = (number, options) => formatter("NumberFormat", options).format(number);

export function setCurrency(value) {
  currency = value;
  common.symbol = moneyFormat().formatToParts(0).find((part) => part.type === "currency").value;
}

function moneyFormat() {
  return formatter("NumberFormat", {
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

export const count = (number) => formatNumber(number, { maximumFractionDigits: number < 10 ? 1 : 0 });

/** A rate in the terms, which must not be rounded. */
export const exact = (number) => formatNumber(number, { maximumFractionDigits: 20 });

export const signed = (number) => formatNumber(number, { signDisplay: "exceptZero" });

export const shortCount = (number) => formatNumber(number, { notation: "compact", maximumSignificantDigits: 3 });

export function duration(seconds) {
  const [number, unit] = seconds < 1 ? [seconds * 1000, "ms"] : [seconds, "s"];
  return `${formatNumber(number, { maximumSignificantDigits: number < 10 ? 2 : 3 })} ${unit}`;
}

export const time = (text) =>
  formatter("DateTimeFormat", { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" }).format(new Date(text));
