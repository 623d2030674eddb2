// The hot spots, and the health of each SET and of what else the daemon needs.

import { link } from "./address.js";
import { get } from "./api.js";
import { $, badge, facts, make, nothing, table, text } from "./dom.js";
import { count, duration } from "./format.js";
import { say } from "./language.js";
import { watch } from "./live.js";
import { samples, sum } from "./metrics.js";

const EVERY_MS = 1000;
/** Settlement and the webhook normally take well under this. */
const BEHIND_SECS = 10;
const FAULT_GAUGES = { memcached: "memcached_down", peers: "peers_down", pages: "pages_set_aside", audit: "audit_discrepancies" };

async function hotSpots() {
  const { items, queue_delay_ms } = await get("v1/admin/hot-spots");
  const row = (spot) => [link("id", spot.id), say(spot.is_sale ? "sale" : "envelope"), count(spot.requests_per_sec), count(spot.waiting)];
  const spots = items.length > 0 ? table(["id", "kind", ">per_second", ">waiting"], items.map(row)) : nothing("no_hot_spots");
  return make("div", spots, make("p.quiet", say("queue_delay", { time: duration(queue_delay_ms / 1000) })));
}

function databases({ error, is_ledger_up, metrics }) {
  if (error) throw error;
  const setRow = ({ set, value }) => {
    const gauge = (name) => sum(metrics, name, (sample) => sample.set === set);
    const lag = gauge("settlement_lag_seconds");
    const state = value === 0 ? "down" : value < 1 ? "recovering" : lag >= BEHIND_SECS ? "behind" : "up";
    return [`SET ${set}`, badge(state), ...(value === 0 ? ["?", "?"] : [count(gauge("settlement_backlog_events")), duration(lag)])];
  };
  const ledgerRow = [say("ledger"), badge(is_ledger_up ? "up" : "down"), is_ledger_up ? count(sum(metrics, "inbox_entries")) : "?", null];
  const sets = samples(metrics, "set_health").toSorted((a, b) => a.set - b.set);
  const check = ([name, gauge]) => (sum(metrics, gauge) === 0 ? make("span.check", say(name)) : make("span.check.down", say("at_fault", { part: say(name) })));
  const checks = Object.entries(FAULT_GAUGES).filter(([, gauge]) => metrics.has(gauge)).map(check);
  return make("div", table(["database", "state", ">backlog", ">lag"], [ledgerRow, ...sets.map(setRow)]), make("div.checks", ...checks));
}

async function webhook({ metrics }) {
  const { cursor, lag_events, lag_secs, failures, last_error } = await get("v1/admin/webhook");
  // Another daemon may be the one that delivers.
  const isSetUp = metrics?.has("webhook_lag_events") || cursor !== "0" || failures > 0;
  return facts({
    webhook: badge(!isSetUp ? "not_set_up" : failures > 0 ? "failing" : lag_secs >= BEHIND_SECS ? "behind" : "up"),
    undelivered: isSetUp && lag_events > 0 && say("events_since", { count: count(lag_events), time: duration(lag_secs) }),
    last_error: failures > 0 && text(last_error),
  });
}

/** `reading` gives the daemon's latest status. */
export function watchHealth(reading) {
  watch($("#hot-spots"), hotSpots, EVERY_MS);
  watch($("#sets"), async () => databases(reading()), EVERY_MS);
  watch($("#webhook"), () => webhook(reading()));
}
