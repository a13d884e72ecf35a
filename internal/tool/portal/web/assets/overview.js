// An admin's first page: the site's one state.
import { actionButton, actionHistory, progress } from "./actions.js";
import { badge, card, draw, h, muted, note, safeLink, sizeOf, table } from "./dom.js";
import { faultsFirst } from "./operator.js";
import { moduleLink, nextRun, problemList, runUnderWay, siteUnknown } from "./problems.js";
import { dayOf, when } from "./time.js";

const shownNights = 30;
const dayLength = 86_400_000;

/** @param {Site} site */
function verdict({ ok, problems }) {
  const faults = problems.filter((problem) => problem.level === "fault").length;
  return ok ? badge("ok", "All is well") : badge("fault", `Needs a look: ${faults} ${faults === 1 ? "fault" : "faults"}`);
}

/** @param {Module} module */
export const addressOf = ({ url }) => url && h("a", { href: safeLink(url) }, url.replace(/^https:\/\//, ""));

/** @param {string | null} time */
export const whenIfEver = (time) => (time ? when(time) : "never");

/** @param {Module} module */
const isWell = ({ state }) => state === "running" || state === "installed";

/** @param {Module[]} modules */
function moduleTable(modules) {
  if (modules.length === 0) return muted(h("span", {}, "None is installed. Find one with ", h("code", {}, "mothership search"), "."));
  return table(["Module", "Health", "Version", "Address", "Last backup", "Last proven restore"], faultsFirst(modules, isWell).map((module) =>
    [h("strong", {}, moduleLink(module.name)), badge(module.state), module.version, addressOf(module), whenIfEver(module.backup), whenIfEver(module.proven)]));
}

/**
 * One square for each day. A day is as bad as its worst run.
 * @param {BriefRun[]} runs
 */
function nights(runs) {
  /** @type {Map<string, boolean>} */
  const okByDay = new Map();
  for (const run of runs) okByDay.set(dayOf(run.at), run.ok && okByDay.get(dayOf(run.at)) !== false);
  const today = Date.parse(dayOf(Date.now()));
  const days = Array.from({ length: shownNights }, (_, i) => new Date(today - (shownNights - 1 - i) * dayLength).toISOString().slice(0, 10));
  /** @param {boolean | undefined} ok */
  const count = (ok) => days.filter((day) => okByDay.get(day) === ok).length;
  /** @param {string} day */
  const square = (day) => {
    const ok = okByDay.get(day);
    const [tone, sign, word] = ok === undefined ? ["none", "·", "no run"] : ok ? ["good", "✓", "ok"] : ["bad", "✕", "failed"];
    return h("li", { class: tone, title: `${day}: ${word}`, "aria-label": `${day}: ${word}` }, sign);
  };
  return card("nights", `The last ${shownNights} nights`, h("ol", { class: "nights" }, days.map(square)),
    muted(h("span", {}, `${count(true)} ok, ${count(false)} failed, ${count(undefined)} without a run. `, h("a", { href: "/portal/updates" }, "See the runs"))));
}

/** @param {Disk} disk */
const diskLine = ({ path, used, size }) => h("div", {},
  h("meter", { value: `${used}`, max: `${size}`, high: `${size * 0.9}`, "aria-label": `Use of the disk that holds ${path}` }),
  h("div", {}, `${sizeOf(size - used)} of ${sizeOf(size)} are free`), muted(path));

/** @returns {Page} */
export function overviewPage() {
  const node = h("div");
  return {
    title: "Overview",
    node,
    update(snapshot) {
      const { site, runs = [], actions } = snapshot;
      const head = h("div", { class: "heading" }, h("h1", {}, site?.site || "Overview", site ? verdict(site) : badge("unknown")));
      if (!site) return draw(node, head, siteUnknown(snapshot), progress(actions ?? []), nights(runs));
      draw(node, head, runUnderWay(site), progress(actions ?? []), problemList(site, site.problems),
        !!site.waitingNotices && note("warn", `Notices that could not be delivered yet: ${site.waitingNotices}.`),
        card("modules", "Modules", moduleTable(site.modules)), nights(runs),
        h("div", { class: "columns", id: "figures" },
          card("next", "Next update", h("p", {}, nextRun(site)), actionButton("Update now", { verb: "update", subject: "" })),
          card("disks", "Disk", site.disks?.map(diskLine) ?? muted("It could not be read."))),
        actionHistory(actions ?? []));
    },
  };
}
