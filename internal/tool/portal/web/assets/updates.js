// The update runs, each as it ended at the time. What is open now comes from the site's one state.
import { badge, card, draw, h, heading, messageOf, muted, note, output, table } from "./dom.js";
import { labelled, moduleLink, nextRun, problemList, runUnderWay, siteUnknown } from "./problems.js";
import { api } from "./session.js";
import { when } from "./time.js";

/** The kinds of problem that bear on updates. */
const kinds = ["update-failed", "tests-fail", "run-failed", "run-overdue", "held", "pinned", "reboot-due", "unit-missing", "disk-full"];

/** @param {Run} run */
const outcome = (run) => badge(run.ok ? "ok" : "failed");

/**
 * @param {Run} run
 * @param {RunModule} m
 */
const moduleRow = (run, m) => [
  h("strong", {}, moduleLink(m.module)), badge(m.action, m.no_change ? "no change" : m.action),
  [run.details[m.module], m.action !== "updated" && muted([m.release && m.release !== m.version && `release ${m.release}`, m.version && `version ${m.version} ran afterwards`].filter(Boolean).join("; "))],
];

/** @param {Run} run */
function report(run) {
  const remarks = [run.deferred_changes ?? [], run.test_warnings ?? [], run.warnings ?? []].flat();
  const repositories = run.repositories?.filter((repository) => repository.action !== "current") ?? [];
  return [
    ...run.problems.map((problem) => note("none", h("strong", {}, problem.what), labelled("At the time", problem.now), output(problem.output),
      labelled("Log", problem.log && h("code", {}, problem.log)))),
    ...remarks.map((remark) => note("warn", remark)),
    ...repositories.map(({ name, action, reason }) => labelled(`Repository ${name}`, [action, reason].filter(Boolean).join(": "))),
    labelled("Migrations", run.migrations?.join(", ")),
    !!run.modules?.length && table(["Module", "Outcome", "Detail"], run.modules.map((m) => moduleRow(run, m))),
  ];
}

/** @param {Runs} runs */
const pastRuns = ({ last, history, error }) => [
  error && note("bad", error),
  last ? card("last-run", ["Last finished run", outcome(last)], muted(`${when(last.at)}: ${last.verdict}`), report(last)) : card("last-run", "No update has run yet"),
  history.length > 0 && card("history", "History", history.map((run) =>
    h("details", { id: `run-${run.id}` }, h("summary", {}, outcome(run), " ", h("strong", {}, when(run.at)), " ", h("small", {}, run.verdict)), report(run)))),
];

/** @returns {Page} */
export function updatesPage() {
  const [now, past] = [h("div"), h("div")];
  let loaded = { run: "", at: 0 };
  return {
    title: "Updates",
    node: h("div", {}, heading("Updates", "What is open now, and what each run did."), now, past),
    update(snapshot) {
      const { site, runs = [] } = snapshot;
      draw(now, site
        ? [runUnderWay(site), problemList(site, site.problems.filter((problem) => kinds.includes(problem.kind))), card("next", "Next update", nextRun(site))]
        : siteUnknown(snapshot));
      const run = `${runs[0]?.id} ${site?.zone}`;
      if (run === loaded.run && Date.now() - loaded.at < 10_000) return;
      loaded = { run, at: Date.now() };
      api("GET", "/site").then((all) => draw(past, pastRuns(all)), (error) => {
        loaded.run = "";
        if (!past.hasChildNodes()) draw(past, note("bad", messageOf(error)));
      });
    },
  };
}
