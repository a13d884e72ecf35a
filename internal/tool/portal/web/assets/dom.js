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
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

/** @param {(Child | Child[])[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.flat().filter(Boolean));

/**
 * Replaces what a node holds, if that looks different. The focus stays on the element with the same id.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function draw(parent, ...children) {
  const fresh = h("div", {}, ...children);
  if (fresh.innerHTML === parent.innerHTML) return;
  const focused = parent.contains(document.activeElement) && document.activeElement?.id;
  parent.replaceChildren(...fresh.childNodes);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

const signs = { good: "✓", info: "●", warn: "▲", bad: "✕", none: "?" };

/** @type {Record<string, Tone | undefined>} */
const tones = Object.assign(Object.create(null), {
  ready: "good", updated: "good", ok: "good", partial: "info", progressing: "info", skipped: "info", "refresh available": "info",
  degraded: "warn", "needs-setup": "warn", stopped: "warn", "not deployed": "warn", held: "warn", "not-attempted": "warn",
  failed: "bad", "rolled-back": "bad",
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

/** @param {string} time */
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * Asks before an action. A failure is shown in the dialog, which then stays open.
 * @param {string} title
 * @param {Child[]} body
 * @param {string} verb
 * @param {() => Promise<void>} act
 */
export function ask(title, body, verb, act) {
  const failure = h("div", { role: "alert" });
  const confirm = h("button", { class: "primary", id: "confirm", click: () => {
    confirm.disabled = true;
    act().then(() => dialog.close(), (error) => {
      draw(failure, note("bad", messageOf(error)));
      confirm.disabled = false;
    });
  } }, verb);
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", close: () => dialog.remove() },
    h("h2", { id: "dialog-title" }, title), body, failure,
    h("div", { class: "actions" }, h("button", { autofocus: true, click: () => dialog.close() }, "Cancel"), confirm));
  document.body.append(dialog);
  dialog.showModal();
}
