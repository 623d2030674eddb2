// The lists of what is open, scheduled and frozen, and of the payouts that failed.

import { address } from "./address.js";
import { $, make } from "./dom.js";
import { ENVELOPES, FAILED_PAYOUTS, SALES } from "./layouts.js";
import { getPage, isEmpty, list, showPage, tabs } from "./list.js";
import { watch } from "./live.js";

/** These lists load every envelope that they name, so they are read less often than the other panels. */
const EVERY_MS = 4000;
const LIMIT = 10;
/** A chat's small envelopes would bury the campaigns. The API has an index from this size up. */
const SIZES = { "": "all", 100: "large_only" };

async function inState(state) {
  const hasSizes = state === "open";
  const [envelopes, sales] = await Promise.all([
    getPage(`${state}_envelopes`, "v1/envelopes", { state, limit: LIMIT, count_min: hasSizes && address().get("count_min") }),
    getPage(`${state}_sales`, "v1/sales", { state, limit: LIMIT }),
  ]);
  return make(
    "div",
    hasSizes && tabs("count_min", "open_envelopes", SIZES),
    (!isEmpty(envelopes) || isEmpty(sales)) && showPage(envelopes, ENVELOPES),
    !isEmpty(sales) && showPage(sales, SALES),
  );
}

export function watchOverview() {
  for (const state of ["open", "scheduled", "frozen"]) watch($(`#${state}`), () => inState(state), EVERY_MS);
  watch($("#failed-payouts"), () => list("payouts", "v1/payouts", { state: "failed" }, FAILED_PAYOUTS), EVERY_MS);
}
