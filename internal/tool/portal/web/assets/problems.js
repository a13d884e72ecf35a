// The site's open problems, in the words of `mothership status`.
import { actionButton, days } from "./actions.js";
import { badge, h, muted, note, output } from "./dom.js";
import { when } from "./time.js";

/** @param {string} name */
export const moduleLink = (name) => h("a", { href: `/portal/modules/${name}` }, name);

const remedyLabels = new Map([["update", "Update"], ["restart", "Restart"], ["start", "Start"], ["unpin", "Unpin"], ["backup run", "Back up"]]);

/**
 * The buttons for a remedy that is exactly one of the portal's actions, or that runs jobs.
 * @param {Problem} problem
 */
function remedy(problem) {
  const place = `remedy-${problem.subject}-${problem.kind}`;
  const runs = [...problem.next.matchAll(/mothership run (\w[\w.-]*) (\w[\w.-]*)/g)];
  if (runs.length > 0) return runs.map(([, subject, job]) => actionButton(`Run ${job}`, { verb: "run", subject, job }, place));
  const [, verb = "", subject = ""] = /^mothership (backup run|\w+)(?: (\w[\w.-]*))?$/.exec(problem.next) ?? [];
  const label = remedyLabels.get(verb);
  return label && actionButton(label, { verb: verb.split(" ")[0], subject }, place);
}

/**
 * @param {string} label
 * @param {import("./dom.js").Child} text
 */
export const labelled = (label, text) => text && h("div", {}, h("span", { class: "muted" }, `${label}: `), text);

/**
 * @param {Problem} problem
 * @param {Site} site
 */
function problemNote(problem, site) {
  const isFault = problem.level === "fault";
  const isModule = site.modules.some((module) => module.name === problem.subject);
  return h("article", { class: `note problem ${isFault ? "bad" : "info"}`, id: `problem-${problem.subject}-${problem.kind}` },
    h("h3", {}, badge(problem.level), isModule ? moduleLink(problem.subject) : problem.subject, h("small", {}, `since ${when(problem.since)}`)),
    h("p", {}, h("strong", {}, problem.what)), labelled("Now", problem.now), output(problem.output),
    labelled("Log", problem.log && h("code", {}, problem.log)),
    labelled("Acknowledged", problem.acked && `by ${problem.acked.by}, until ${when(problem.acked.until)}`),
    labelled("First", problem.first), labelled("Next", h("code", {}, problem.next)),
    h("div", { class: "actions" }, remedy(problem), isFault && actionButton("Acknowledge", { verb: "ack", subject: problem.subject, days }, problem.kind)));
}

/**
 * @param {Site} site
 * @param {Problem[]} problems
 */
export const problemList = (site, problems) => h("section", { id: "problems", "aria-label": "Open problems" }, problems.map((problem) => problemNote(problem, site)));

/** @param {Snapshot} snapshot stands where the site's state would, while that is not known. */
export const siteUnknown = ({ siteError, lost }) => (siteError
  ? note("warn", h("strong", {}, `The site's state is unknown: ${siteError}.`), !lost && labelled("On the site's machine, run", h("code", {}, "mothership status")))
  : muted("Reading the site's state…"));

/** @param {Site} site */
export const runUnderWay = ({ running }) =>
  running && h("div", { class: "note info", id: "running" }, badge("updating", "An update is running"), ` It is at stage ${running.stage}.`);

/** @param {Site} site */
export function nextRun({ next, timer }) {
  if (!next) return "None is scheduled";
  return timer ? when(next) : "None: no timer runs";
}
