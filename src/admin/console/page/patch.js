// Brings what is on the page up to date in place, so that the focus, a selection, the scroll
// position and typed text all survive a refresh.

const HANDLERS = ["onclick", "onsubmit"];
/** Set on a node that is already on the page, by an action or to give it the focus. */
const RUNNING_ATTRIBUTES = ["aria-disabled", "tabindex"];

/** Marks a node that looks after itself. It is left alone for as long as its `name` is the same. */
export function kept(name, node) {
  node.dataset.kept = name;
  return node;
}

function patchAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name) || RUNNING_ATTRIBUTES.includes(name)) continue;
    if (value === null) old.removeAttribute(name);
    // The security policy forbids setting this one as an attribute.
    else if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
}

function patchNode(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.dataset?.kept !== fresh.dataset?.kept) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.dataset.kept) return;
  const isUntouchedInput = old.nodeName === "INPUT" && old.value === old.defaultValue;
  if (isUntouchedInput && old.value !== fresh.value) old.value = fresh.value;
  patchAttributes(old, fresh);
  for (const name of HANDLERS) old[name] = fresh[name];
  patchChildren(old, [...fresh.childNodes]);
}

function patchChildren(parent, children) {
  const olds = [...parent.childNodes];
  children.forEach((child, index) => (olds[index] ? patchNode(olds[index], child) : parent.append(child)));
  for (const old of olds.slice(children.length)) old.remove();
}

/** The old nodes stay, so a handler must find its node through its event, never through a variable. */
export function fill(parent, ...children) {
  const around = [];
  for (let node = document.activeElement; parent.contains(node); node = node.parentNode) around.push(node);
  patchChildren(parent, children);
  if (around.length === 0 || around[0].isConnected) return;
  // The focused control is gone, so the keyboard goes on from what was around it.
  Object.assign(around.find((node) => node.isConnected), { tabIndex: -1 }).focus({ preventScroll: true });
}
