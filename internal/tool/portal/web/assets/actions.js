// Actions: the executor says what one will do, and runs exactly the plan that is confirmed.
import { ask } from "./dialog.js";
import { badge, card, h, muted, note, output } from "./dom.js";
import { api } from "./session.js";
import { when } from "./time.js";

/** How long a pin or an acknowledgement from here lasts. */
export const days = 7;

/**
 * @param {string} label
 * @param {ActionRequest} request
 */
async function question(label, request) {
  /** @type {Plan} */
  const { command, effects = [], ticket } = await api("POST", "/actions/plan", request);
  const title = `${label}: ${request.subject || "the whole site"}`;
  if (!ticket) {
    return { title, body: [note("info", "The portal cannot do this itself, because portal-executor does not run. Run this on the site's machine:"), output([command])] };
  }
  const body = [...effects.map((effect) => (effect.includes("\n") ? output([effect]) : h("p", {}, effect))), muted(h("span", {}, "It runs ", h("code", {}, command)))];
  return { title, body, verb: label, act: () => api("POST", "/actions", { ticket }), result: "activity" };
}

/**
 * @param {string} label
 * @param {ActionRequest} request
 * @param {string} [place] tells two buttons of one action apart.
 */
export const actionButton = (label, request, place = "") => h("button", {
  id: [place, request.verb, request.subject, request.to, request.job].filter(Boolean).join("-"), click: () => ask(label, () => question(label, request)),
}, label);

/** @param {ActionRecord} record */
const headline = (record) => [
  record.state === "running" ? badge("updating", "under way") : badge(record.state), " ", h("code", {}, record.command), " ",
  h("small", {}, `asked by ${record.by}${record.device ? ` (${record.device})` : ""}, ${when(record.at)}`),
];

/** An action is at the top of the page while it runs. The last one to end stays there for this long. */
const freshFor = 15 * 60_000;

/** @param {ActionRecord} record */
const endOf = ({ ended }) => (ended ? Date.parse(ended) : 0);

/** @param {ActionRecord[]} records */
export function progress(records) {
  const since = Math.max(Date.now() - freshFor, ...records.map(endOf));
  const shown = records.filter((record) => record.state === "running" || endOf(record) >= since);
  return h("div", { id: "activity", role: "status", tabindex: "-1" }, shown.map((record) => h("div", { class: "card", id: `progress-${record.id}` },
    headline(record), output(record.output.slice(-12)),
    record.state === "interrupted" && muted("The executor stopped before this ended. The problems and the runs show how things are now."))));
}

/** @param {ActionRecord[]} records */
export const actionHistory = (records) => records.length > 0 && card("actions", "Recent actions", records.map((record) =>
  h("details", { id: `action-${record.id}` }, h("summary", {}, headline(record)), output(record.output) || muted("No output is on record."))));
