// The search box, and the panel that shows the subject of the address.

import { address } from "./address.js";
import { $, make } from "./dom.js";
import { watch } from "./live.js";
import { FINDERS } from "./search.js";

const place = $("#found");
const links = () => [...document.querySelectorAll("main a")];

/** Its kind and its text, or nothing. */
const subject = () => [...address()].find(([kind, value]) => Object.hasOwn(FINDERS, kind) && value) ?? [];

async function draw() {
  const [kind, value] = subject();
  return kind ? FINDERS[kind](value) : make("div");
}

/** Notes in the browser's history which link was followed, for Back to return to. */
function notePlace({ target }) {
  const followed = target.closest("main a");
  if (!followed) return;
  const twins = links().filter((link) => link.hash === followed.hash);
  history.replaceState({ hash: followed.hash, twin: twins.indexOf(followed) }, "");
}

function returnToPlace() {
  const { hash, twin } = history.state ?? {};
  links().filter((link) => link.hash === hash)[twin]?.focus();
}

export function watchLookUp() {
  const panel = watch(place, draw);
  let shown = null;
  let isArriving = false;

  function followAddress() {
    const [kind, value] = subject();
    if (shown === `${kind}=${value}`) return;
    shown = `${kind}=${value}`;
    isArriving = true;
    panel.restart();
    place.hidden = !kind;
    if (kind === "q") $("#query").value = value;
    (kind ? place : $("#query")).focus();
  }
  panel.onShown = () => {
    if (isArriving) returnToPlace();
    isArriving = false;
  };
  followAddress();
  addEventListener("hashchange", followAddress);
  addEventListener("click", notePlace);
  $("#search").onsubmit = (event) => {
    event.preventDefault();
    const hash = `#${new URLSearchParams({ q: $("#query").value })}`;
    if (hash === location.hash) panel.refresh();
    else location.hash = hash;
  };
}
