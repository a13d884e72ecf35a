// A module's jobs, each with its latest runs and their output.
import { actionButton } from "./actions.js";
import { badge, card, h, muted, output } from "./dom.js";
import { labelled } from "./problems.js";
import { when } from "./time.js";

const triggers = new Map([["apply", "with a change"], ["schedule", "on schedule"], ["hand", "by hand"]]);

/** @param {JobRun} run */
const runEntry = (run) => h("details", { id: `run-${run.started}` },
  h("summary", {}, badge(run.outcome ?? "running"), ` ${when(run.started)}, ${triggers.get(run.trigger)}`, run.message && `: ${run.message}`),
  output(run.output) || muted(run.outcome ? "It printed nothing." : "The log shows what it prints."));

/** @param {Job} job */
function jobEntry({ module: subject = "", name, schedule, next, running, runs }) {
  const all = running ? [running, ...runs] : runs;
  return h("div", { id: `job-${name}` }, h("h3", {}, name),
    labelled("Runs", schedule ? h("code", {}, schedule) : "before its dependants, with each change"), labelled("Next", next && when(next)),
    all.length > 0 ? all.map(runEntry) : muted("It has never run."),
    next && !running && h("div", { class: "actions" }, actionButton("Run now", { verb: "run", subject, job: name })));
}

/** @param {Job[]} jobs */
export const jobsCard = (jobs) => jobs.length > 0 && card("jobs", "Jobs", jobs.map(jobEntry));
