// The pages' building blocks. Strings only ever become text nodes and attribute values.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Makes an element. A function among the attributes listens to the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | undefined | ((event: Event) => unknown)>} attributes
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") listen(node, name, value);
    else if (value) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

/** @param {(Child | Child[])[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.flat().filter(Boolean));

/** @type {WeakMap<Node, Record<string, (event: Event) => unknown>>} An element that is kept takes the listeners of its fresh twin. */
const listeners = new WeakMap();

/**
 * @param {Node} node
 * @param {string} name
 * @param {(event: Event) => unknown} listener
 */
function listen(node, name, listener) {
  const known = listeners.get(node) ?? {};
  if (!known[name]) node.addEventListener(name, (event) => listeners.get(node)?.[name](event));
  listeners.set(node, { ...known, [name]: listener });
}

/**
 * Makes a node hold these children. An element that stays is kept, and with it the focus, the selection and an open entry.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export const draw = (parent, ...children) => patchChildren(parent, h("div", {}, ...children));

/** @param {Node} node */
const identity = (node) => `${node.nodeName}#${node instanceof Element ? node.id : ""}`;

/**
 * @param {Element} parent
 * @param {Element} fresh
 */
function patchChildren(parent, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const old of parent.childNodes) unused.set(identity(old), [...(unused.get(identity(old)) ?? []), old]);
  const wanted = [...fresh.childNodes].map((node) => {
    const old = unused.get(identity(node))?.shift();
    return old ? patch(old, node) : node;
  });
  for (const old of [...unused.values()].flat()) old.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
function patch(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return old;
  }
  for (const name of old.getAttributeNames()) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const [name, listener] of Object.entries(listeners.get(fresh) ?? {})) listen(old, name, listener);
  patchChildren(old, fresh);
  return old;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {number} bytes */
export function sizeOf(bytes) {
  const units = ["KiB", "MiB", "GiB", "TiB"];
  const power = Math.max(1, units.findLastIndex((_, i) => bytes >= 1024 ** (i + 1)) + 1);
  return `${(bytes / 1024 ** power).toFixed(1)} ${units[power - 1]}`;
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((later) => setTimeout(later, milliseconds));

const signs = { good: "✓", info: "●", warn: "▲", bad: "✕", none: "?" };

/** @type {Record<string, Tone | undefined>} */
const tones = Object.assign(Object.create(null), {
  ready: "good", updated: "good", ok: "good", partial: "info", progressing: "info", skipped: "info", "refresh available": "info",
  degraded: "warn", "needs-setup": "warn", stopped: "warn", "not deployed": "warn", held: "warn", "not-attempted": "warn",
  failed: "bad", "rolled-back": "bad", failing: "bad", fault: "bad", interrupted: "warn",
  running: "good", installed: "good", done: "good", finished: "good", scheduled: "info", updating: "info", advice: "info",
});

/**
 * Tells a state by word, sign and colour.
 * @param {string} state
 * @param {string} [text]
 */
export function badge(state, text = state) {
  const tone = tones[state] ?? "none";
  return h("span", { class: `badge ${tone}` }, h("span", { "aria-hidden": "true" }, signs[tone]), text);
}

/**
 * @param {Tone} tone
 * @param {...Child} children
 */
export const note = (tone, ...children) => h("div", { class: `note ${tone}` }, ...children);

/** @param {Child} text */
export const muted = (text) => text && h("div", { class: "muted" }, text);

/**
 * @param {string} title
 * @param {string} lead
 */
export const heading = (title, lead) => h("div", { class: "heading" }, h("h1", {}, title), muted(lead));

/**
 * A table whose rows become blocks on a phone.
 * @param {string[]} columns
 * @param {(Child | Child[])[][]} rows
 */
export function table(columns, rows) {
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map((column) => h("th", { scope: "col" }, column)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, i) => h("td", { "data-label": columns[i] }, cell))))));
}

/**
 * @param {string} id
 * @param {Child | Child[]} title
 * @param {...(Child | Child[])} children
 */
export const card = (id, title, ...children) => h("section", { class: "card", id }, h("h2", {}, title), ...children);

/** @param {string[] | undefined} lines of a log or a command */
export const output = (lines) => !!lines?.length && h("pre", {}, lines.join("\n"));

/** @param {string | null | undefined} url is linked only if it is a path or a web address. */
export const safeLink = (url) => !!url && /^(\/|https?:)/.test(url) && url;
