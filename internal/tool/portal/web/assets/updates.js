import { badge, draw, h, heading, messageOf, muted, note, table, when } from "./dom.js";
import { api } from "./session.js";

/** @param {Run} run */
const outcome = (run) => badge(run.ok ? "ok" : "failed");

/** @param {Run} run */
function report(run) {
  const remarks = [run.deferred_changes ?? [], run.test_warnings ?? [], run.warnings ?? []].flat();
  return [
    ...run.problems.map((problem) => note("bad", h("strong", {}, problem.what), h("div", {}, problem.now), h("div", {}, "Next: ", h("code", {}, problem.next)))),
    ...remarks.map((remark) => note("warn", remark)),
    !!run.modules?.length && table(["Module", "Outcome", "Detail"], run.modules.map((m) => [h("strong", {}, m.module), badge(m.action, m.no_change ? "no change" : m.action), run.details[m.module]])),
  ];
}

/** @param {SiteState} site */
function overview({ name, last, next, overdue, history, error }) {
  return [
    error && note("bad", error),
    overdue && note("warn", "Updates are overdue: a scheduled run did not happen. Check ", h("code", {}, "systemctl status update-tappaas.timer"), "."),
    h("div", { class: "tiles figures" },
      h("div", { class: "card" }, muted("Site"), h("h2", {}, name || "No site.json")),
      h("div", { class: "card" }, muted("Last update"), h("h2", {}, last ? [when(last.start_time), outcome(last)] : "None yet")),
      h("div", { class: "card" }, muted("Next update"), h("h2", {}, next ? when(next) : "None is scheduled"))),
    last && h("section", { class: "card", id: "last-run" }, h("h2", {}, "Last run"), muted(last.verdict), report(last)),
    history.length > 0 && h("section", { class: "card", id: "history" }, h("h2", {}, "History"), history.map((run) =>
      h("details", {}, h("summary", {}, outcome(run), " ", h("strong", {}, when(run.start_time)), " ", h("small", {}, run.verdict)), report(run)))),
  ];
}

/** @returns {Page} */
export function updatesPage() {
  const body = h("div");
  let loaded = { run: "", at: 0, text: "" };
  return {
    title: "Updates",
    node: h("div", {}, heading("Updates", "What the update runs did, and when the next one is due."), body),
    update({ lastRun = "" }) {
      if (lastRun === loaded.run && Date.now() - loaded.at < 10_000) return;
      loaded = { ...loaded, run: lastRun, at: Date.now() };
      api("GET", "/site").then((site) => {
        // Drawing the same again would close the runs that the reader has opened.
        if (JSON.stringify(site) !== loaded.text) draw(body, overview(site));
        loaded.text = JSON.stringify(site);
      }, (error) => {
        loaded.text = "";
        draw(body, note("bad", messageOf(error)));
      });
    },
  };
}
