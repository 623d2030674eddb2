// What operators have set for the whole deployment: pauses, caps and blocks.

import { get, post, request } from "./api.js";
import { $, confirmed, facts, make, withProperties } from "./dom.js";
import { decimal, parseMoney } from "./format.js";
import { say } from "./language.js";
import { BLOCKS } from "./layouts.js";
import { list } from "./list.js";
import { onClick, onSubmit, watch } from "./live.js";
import { problemLine } from "./problem.js";
import { users } from "./terms.js";

const CAPS = {
  envelope_total: { show: decimal, read: parseMoney, attributes: { inputMode: "decimal" } },
  daily_total: { show: decimal, read: parseMoney, attributes: { inputMode: "decimal" } },
  daily_count: { show: String, read: Number, attributes: { type: "number", min: 0 } },
};

const SETTINGS = "v1/admin/settings";

function toggle(name, isPaused) {
  const [id, calls] = [`switch-${name}`, say(`${name}_help`)];
  const button = onClick(withProperties({ id, role: "switch", ariaChecked: String(!isPaused) }, make("button.toggle")), async () => {
    if (isPaused) await post(`v1/admin/classes/${name}/resume`);
    else if (await confirmed(say("pause_question", { calls }), "pause")) await post(`v1/admin/classes/${name}/pause`);
  });
  const label = withProperties({ htmlFor: id }, make("label", make("b", say(name)), make("span.quiet", calls)));
  return make("div.class", label, make("span.state", say(isPaused ? "paused" : "running")), button);
}

async function classes() {
  const { paused } = await get(SETTINGS);
  return make("div", ...["claims", "sends", "lists"].map((name) => toggle(name, paused[name])), problemLine());
}

async function saveCaps(form) {
  const edited = [...form.querySelectorAll("input")].filter((input) => input.value !== input.defaultValue);
  const changes = edited.map(({ id, value }) => [id, value.trim() === "" ? null : CAPS[id].read(value)]);
  // The call sets every cap, so those that were not typed in are read afresh.
  const { caps } = await post("v1/admin/caps", { ...(await request(SETTINGS)).caps, ...Object.fromEntries(changes) });
  for (const input of edited) input.value = input.defaultValue = capText(caps, input.id);
}

const capText = (caps, name) => (caps[name] === null ? "" : CAPS[name].show(caps[name]));

async function capsForm() {
  const { caps } = await get(SETTINGS);
  const field = ([id, { attributes }]) => {
    const input = withProperties({ ...attributes, id, autocomplete: "off", defaultValue: capText(caps, id) }, make("input"));
    return make("label", make("span", say(id)), input);
  };
  const fields = make("div.fields", ...Object.entries(CAPS).map(field), make("button.action", say("save")));
  const others = facts({ utc_offset: caps.utc_offset, exempt_senders: caps.exempt_senders && users(caps.exempt_senders) });
  return onSubmit(make("form", fields, others, problemLine()), saveCaps);
}

export function watchSwitches() {
  watch($("#classes"), classes);
  watch($("#caps"), capsForm);
  watch($("#blocks"), () => list("blocks", "v1/admin/blocks", {}, BLOCKS));
}
