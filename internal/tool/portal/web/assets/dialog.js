// The one dialog. It opens at once, so that a second click or another page cannot bring a second one.
import { draw, h, messageOf, muted, note } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{title: string, body: Child[], verb?: string, act?: () => Promise<unknown>, result?: string}} Question */

export const closeDialog = () => document.querySelector("dialog")?.close();

/**
 * Asks before an action. A failure is shown in the dialog, which then stays open. Without act there is nothing to confirm.
 * The element with the id in result then gets the focus, since an action may remove its own button.
 * @param {string} title is shown until the question is ready.
 * @param {() => Question | Promise<Question>} prepare
 */
export async function ask(title, prepare) {
  if (document.querySelector("dialog[open]")) return;
  let busy = false;
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", close: () => dialog.open || dialog.remove(), cancel: (event) => busy && event.preventDefault() });
  const open = () => {
    document.body.append(dialog);
    dialog.showModal();
  };
  /**
   * @param {Question} question
   * @param {Child} [remark]
   */
  const show = (question, remark) => draw(dialog, h("h2", { id: "dialog-title" }, question.title), h("div", { id: "question" }, question.body),
    h("div", { id: "remark", role: "alert" }, remark),
    h("div", { class: "actions" },
      h("button", { id: "cancel", autofocus: true, disabled: busy, click: () => dialog.close() }, question.act ? "Cancel" : "Close"),
      question.act && h("button", { id: "confirm", class: "primary", disabled: busy, click: () => confirm(question) }, question.verb)));
  /** @param {Question} question */
  const confirm = async (question) => {
    busy = true;
    show(question, note("info", "This has been sent, and can no longer be cancelled."));
    try {
      await question.act?.();
      dialog.close();
      if (question.result) document.getElementById(question.result)?.focus();
    } catch (error) {
      busy = false;
      show({ ...question, act: undefined }, note("bad", messageOf(error)));
      if (!dialog.open) open(); // Back, or a second Escape, has closed it meanwhile
      document.getElementById("cancel")?.focus();
    }
  };
  show({ title, body: [muted("One moment…")] });
  open();
  try {
    show(await prepare());
  } catch (error) {
    show({ title, body: [] }, note("bad", messageOf(error)));
  }
}
