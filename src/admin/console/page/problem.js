// How every failure is put into words, whether it came from a read or from an action.

import { isTransient } from "./api.js";
import { make, withProperties } from "./dom.js";
import { canSay, say } from "./language.js";
import { kept } from "./patch.js";

/** Only the daemon's own words say which field or limit these are about. */
const NEED_DETAIL = ["invalid_request", "limit_reached"];
let outage = null;

/** The daemon answers `busy` whatever the cause. This sets the sentence that names it, or null. */
export function setOutage(sentence) {
  outage = sentence;
}

/** A sentence in the page's language. An error without a code is the page's own, and already is one. */
export function explain({ code, message }) {
  if (!code) return message;
  if (outage && ["busy", "slow"].includes(code)) return outage;
  if (!canSay(`error_${code}`)) return say("error_other", { code, detail: message });
  return say(`error_${code}`) + (NEED_DETAIL.includes(code) ? say("daemon_says", { detail: message }) : "");
}

/** Stands in for what could not be read. The status is not "Live" while anything is `stale`. */
export function notKnown(error) {
  return make(isTransient(error.code) ? "p.problem.stale" : "p.problem", say("not_known", { cause: explain(error) }));
}

/** Where the actions beside it show their failures. */
export const problemLine = () => kept("problem", withProperties({ role: "alert" }, make("p.problem")));
