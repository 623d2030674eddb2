// The address holds all that decides what is shown: the subject, its filters and each list's page.
// That is why a view can be shared, and why Back returns to it.

import { make, text, withProperties } from "./dom.js";

export const address = () => new URLSearchParams(location.hash.slice(1));

/** The present address with some values changed. An empty value is left out. */
export function changed(changes) {
  const values = Object.entries({ ...Object.fromEntries(address()), ...changes });
  return `#${new URLSearchParams(values.filter(([, value]) => value))}`;
}

/** A link to the look-up of an `id` or a `user`. */
export function link(kind, subject, label = subject) {
  return withProperties({ href: `#${new URLSearchParams({ [kind]: subject })}` }, make(`a.${kind}`, text(label)));
}

/** A link that stays on this subject. */
export const linkHere = (selector, label, changes) => withProperties({ href: changed(changes) }, make(selector, label));
