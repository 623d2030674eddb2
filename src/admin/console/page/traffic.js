// The charts of rate and latency, from how the daemon's counters grow.

import { SPAN_SECS, chart } from "./chart.js";
import { $, make } from "./dom.js";
import { count, duration, shortCount } from "./format.js";
import { onLanguage, say } from "./language.js";
import { quantile, samples, sum } from "./metrics.js";
import { fill } from "./patch.js";

/** The cores report a few times a second, so a point over just one reading would jitter. */
const READINGS_PER_POINT = 2;
const [REQUESTS, BUCKETS] = ["requests_total", "request_seconds_bucket"];

const drawRate = chart($("#rate"), { series: ["served", "refused", "failed"], leastTop: 10, reading: count, tick: shortCount });
const drawLatency = chart($("#latency"), { series: ["p50", "p99"], leastTop: 0.001, reading: duration, tick: duration });
const choice = $("#operation");
let readings = [];

const outcome = (code) => (code === "ok" ? "served" : code === "busy" || code === "unknown" ? "failed" : "refused");

/** What the counters of one operation, or of all, stood at. */
function totals({ at, metrics }, operation) {
  // What a peer forwards was counted by the daemon that its caller reached.
  const isChosen = (sample) => (operation ? sample.operation === operation : sample.operation !== "peer");
  const answers = (name) => [name, sum(metrics, REQUESTS, (sample) => isChosen(sample) && outcome(sample.code) === name)];
  const buckets = new Map();
  for (const { le, value } of samples(metrics, BUCKETS).filter(isChosen)) {
    const bound = le === "+Inf" ? Infinity : Number(le);
    buckets.set(bound, (buckets.get(bound) ?? 0) + value);
  }
  return { at, buckets, ...Object.fromEntries(["served", "refused", "failed"].map(answers)) };
}

function point(before, after, now) {
  const rate = (name) => (after[name] - before[name]) / (after.at - before.at);
  const buckets = [...after.buckets].map(([bound, count]) => [bound, count - (before.buckets.get(bound) ?? 0)]);
  return {
    age: now - after.at,
    served: rate("served"),
    refused: rate("refused"),
    failed: rate("failed"),
    p50: quantile(0.5, buckets),
    p99: quantile(0.99, buckets),
  };
}

function paint() {
  const chosen = choice.value;
  const names = readings.slice(-1).flatMap(({ metrics }) => samples(metrics, REQUESTS).map((sample) => sample.operation));
  const option = (label, value) => Object.assign(make("option", label), { value });
  const operations = [...new Set([chosen, ...names])].filter(Boolean).sort();
  fill(choice, option(say("all_operations"), ""), ...operations.map((name) => option(name, name)));
  choice.value = chosen;

  const all = readings.map((reading) => totals(reading, chosen));
  const points = all.slice(1).map((after, index) => point(all[Math.max(0, index + 1 - READINGS_PER_POINT)], after, all.at(-1).at));
  drawRate(points);
  drawLatency(points);
}

export function showTraffic(metrics) {
  const at = performance.now() / 1000;
  const hasRestarted = readings.length > 0 && sum(metrics, REQUESTS) < sum(readings.at(-1).metrics, REQUESTS);
  const isRecent = (reading) => at - reading.at <= SPAN_SECS + READINGS_PER_POINT;
  readings = [...(hasRestarted ? [] : readings.filter(isRecent)), { at, metrics }];
  paint();
}

choice.onchange = paint;
onLanguage(paint);
