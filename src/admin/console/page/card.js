// What the cards of a look-up have in common.

import { address, changed, linkHere } from "./address.js";
import { post } from "./api.js";
import { badge, confirmed, make, section, text, withProperties } from "./dom.js";
import { say } from "./language.js";
import { onClick } from "./live.js";
import { notKnown, problemLine } from "./problem.js";

export function card({ kind, subject, state, action }, ...details) {
  const heading = make("div.heading", make("h2", `${say(kind)} `, text(subject)), state && badge(`state_${state}`), action);
  return make(`article.${kind}`, heading, problemLine(), make("div.details", ...details));
}

/** A section that is read by itself, so that its failure leaves the rest of the card. */
export const part = async (name, content, controls) => section(name, controls, await content.catch(notKnown));

/** A button that makes the operator's call `verb` on `path`. It asks first if there is a `question`. */
export function actionButton(verb, path, question, ...warnings) {
  return onClick(make(`button.action.${verb}`, say(verb)), async () => {
    if (!question || (await confirmed(question, verb, ...warnings))) await post(`v1/admin/${path}/${verb}`);
  });
}

/** What an operator can do to an envelope or a sale in its state. */
export function freezing(kind, { id, state }) {
  if (state === "frozen") return actionButton("thaw", `${kind}s/${id}`);
  return ["open", "scheduled"].includes(state) && actionButton("freeze", `${kind}s/${id}`, say("freeze_question", { subject: id }));
}

/** The one user whose shares or orders are wanted, or null. */
export const holder = () => address().get("holder");

export function holderForm(listName) {
  const hint = say("holder_hint");
  const input = withProperties({ type: "search", name: "holder", defaultValue: holder() ?? "", placeholder: hint, ariaLabel: hint }, make("input"));
  const form = make("form.holder", input, make("button", say("find")), holder() && linkHere("a", say("everyone"), { holder: null, [listName]: null }));
  form.onsubmit = (event) => {
    event.preventDefault();
    location.hash = changed({ holder: event.target.elements.holder.value, [listName]: null });
  };
  return form;
}
