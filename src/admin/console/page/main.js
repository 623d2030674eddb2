// Signs in, starts the panels, and reads the daemon's status every second.

import { address } from "./address.js";
import { key, sleep } from "./api.js";
import { startDemo } from "./demo.js";
import { $ } from "./dom.js";
import { setCurrency } from "./format.js";
import { watchHealth } from "./health.js";
import { onLanguage, switchLanguage, translate } from "./language.js";
import { clearPassingProblems, refreshAll } from "./live.js";
import { watchLookUp } from "./lookup.js";
import { watchOverview } from "./overview.js";
import { explain } from "./problem.js";
import { KEY_PROBLEMS, showStatus, takeReading } from "./status.js";
import { watchSwitches } from "./switches.js";
import { showTraffic } from "./traffic.js";

const READING_MS = 1000;
const signInForm = $("#sign-in");
let reading;
let [hasStarted, hadOutage] = [false, false];

/** Moves a key from `#key=…`, which no server sees, out of the address bar. */
function takeKey() {
  const linked = address().get("key");
  if (linked === null) return false;
  history.replaceState(null, "", location.pathname);
  key.set(linked);
  return true;
}

function startPanels({ currency, has_demo }) {
  setCurrency(currency);
  translate();
  if (has_demo) startDemo();
  watchLookUp();
  watchHealth(() => reading);
  watchSwitches();
  watchOverview();
  refreshAll();
  onLanguage(refreshAll);
  addEventListener("hashchange", refreshAll);
  document.addEventListener("visibilitychange", refreshAll);
}

/** A key that worked once is tried on and on, so the page comes back if the key does. */
function showSignIn({ error }) {
  const isKeyRefused = KEY_PROBLEMS.includes(error?.code);
  const isSignedIn = !error || (hasStarted && !isKeyRefused);
  if (isKeyRefused && !hasStarted) key.forget();
  if (isSignedIn && !signInForm.hidden) signInForm.reset();
  signInForm.hidden = isSignedIn;
  $(".problem", signInForm).textContent = isSignedIn ? "" : explain(error);
  document.body.classList.toggle("signed-in", isSignedIn);
}

async function readStatus() {
  const usedKey = key.get();
  if (usedKey === null) return;
  const taken = await takeReading();
  if (key.get() !== usedKey) return;
  reading = taken;
  showSignIn(reading);
  if (!reading.error && !hasStarted) {
    hasStarted = true;
    startPanels(reading);
  }
  if (!hasStarted) return;
  if (reading.metrics) showTraffic(reading.metrics);
  const hasOutage = showStatus(reading);
  if (hadOutage && !hasOutage) clearPassingProblems();
  if (hadOutage !== hasOutage) refreshAll();
  hadOutage = hasOutage;
}

$("#language").onclick = switchLanguage;
$("#sign-out").onclick = () => {
  key.forget();
  // Loading the page afresh leaves none of the data behind.
  location.reload();
};
signInForm.onsubmit = (event) => {
  event.preventDefault();
  $(".problem", signInForm).textContent = "";
  key.set($("#key").value.trim());
  readStatus();
};
addEventListener("hashchange", () => takeKey() && location.reload());

takeKey();
translate();
signInForm.hidden = key.get() !== null;
for (;;) await Promise.all([readStatus().catch(reportError), sleep(READING_MS)]);
