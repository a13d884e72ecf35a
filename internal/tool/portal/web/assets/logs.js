// A module's log. Lines only ever become text, and only the last ones are kept.
import { draw, h, messageOf, note } from "./dom.js";
import { keepOpen, read } from "./session.js";

const keptCharacters = 100_000;
const drawEvery = 200;

/**
 * @param {string} name
 * @param {AbortSignal} left
 */
export function logCard(name, left) {
  const lines = h("pre", { id: "log", class: "log", tabindex: "0", "aria-label": `Log of ${name}` });
  const remark = h("div");
  let text = "";
  let due = 0;
  let source = new AbortController();
  left.addEventListener("abort", () => source.abort());

  const paint = () => {
    due = 0;
    const atEnd = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 30;
    lines.textContent = text.replace(/\x1b\[[\d;]*m/g, "") || "Nothing has been printed.";
    if (atEnd) lines.scrollTop = lines.scrollHeight;
  };
  /**
   * @param {string} query
   * @param {AbortSignal} signal
   */
  const load = (query, signal) => read(`/modules/${name}/logs${query}`, signal, (more) => {
    if (more === "") draw(remark);
    text = more === "" ? "" : (text + more).slice(-keptCharacters);
    due ||= setTimeout(paint, drawEvery);
  });
  /** @param {unknown} error */
  const lost = (error) => draw(remark, note("warn", messageOf(error), h("div", {}, "On the site's machine, run ", h("code", {}, `mothership logs ${name}`))));
  /** @param {string} which */
  const choose = (which) => {
    source.abort();
    source = new AbortController();
    if (which === "live") keepOpen((stop) => load("", stop.signal), lost, source.signal);
    if (which === "failed") load("?failed", source.signal).catch(lost);
  };
  /** @type {HTMLSelectElement} */
  const choice = h("select", { id: "log-choice", "aria-label": "What the log shows", change: () => choose(choice.value) },
    h("option", { value: "live" }, "Follow what runs"), h("option", { value: "paused" }, "Pause"), h("option", { value: "failed" }, "Last failed release"));
  choose("live");
  return h("section", { class: "card", id: "logs" }, h("header", {}, h("h2", {}, "Log"), choice), remark, lines);
}
