// Asks the daemon how it is, and says in the header whether what the page shows is current.

import { request } from "./api.js";
import { $ } from "./dom.js";
import { say } from "./language.js";
import { parse, samples, sum } from "./metrics.js";
import { explain, setOutage } from "./problem.js";

/** With a second between readings, a silent daemon is noticed within four. */
const TIMEOUT_MS = 3000;
export const KEY_PROBLEMS = ["unauthorized", "forbidden"];

/** The daemon's status with its `metrics`, or else an `error`. */
export async function takeReading() {
  try {
    const [status, page] = await Promise.all(["console/status", "metrics"].map((path) => request(path, { timeoutMs: TIMEOUT_MS })));
    return { ...status, metrics: parse(page) };
  } catch (error) {
    return { error };
  }
}

/** The state's name and a sentence about it, if the daemon or what it needs is at fault. */
function outageIn({ error, is_ledger_up, fault, metrics }) {
  if (error) return [KEY_PROBLEMS.includes(error.code) ? "key_refused" : "offline", explain(error)];
  if (!is_ledger_up) return ["database_down", say("ledger_down")];
  const sets = samples(metrics, "set_health").filter(({ value }) => value === 0);
  if (sets.length > 0) return ["database_down", say("sets_down", { sets: sets.map(({ set }) => set).join(", ") })];
  if (!sum(metrics, "cores_live")) return ["not_ready", say("core_stuck")];
  return fault && ["not_ready", say("database_unfit") + say("daemon_says", { detail: fault })];
}

/** Gives whether there is an outage. */
export function showStatus(reading) {
  const [outage, cause = null] = outageIn(reading) ?? [];
  const state = outage ?? ($("main .stale") ? "partly_current" : "live");
  setOutage(cause);
  document.body.dataset.status = state;
  // A screen reader announces every write, even of the same words.
  for (const [node, words] of [[$("#status"), say(state)], [$("#cause"), cause ?? ""]]) {
    if (node.textContent !== words) node.textContent = words;
  }
  return cause !== null;
}
