// One module: its problems, containers, jobs, images, log and generations, with the actions on it.
import { actionButton, actionHistory, days, progress } from "./actions.js";
import { backupsCard } from "./backups.js";
import { badge, card, draw, h, messageOf, muted, note } from "./dom.js";
import { imagesCard } from "./images.js";
import { jobsCard } from "./jobs.js";
import { logCard } from "./logs.js";
import { workloadTable } from "./operator.js";
import { addressOf, whenIfEver } from "./overview.js";
import { labelled, problemList, siteUnknown } from "./problems.js";
import { api } from "./session.js";
import { when } from "./time.js";

/**
 * @param {Module} module
 * @param {Problem[]} problems
 */
function buttons({ name: subject, state }, problems) {
  const isPinned = problems.some((problem) => problem.kind === "pinned");
  const pin = isPinned ? actionButton("Unpin", { verb: "unpin", subject }) : actionButton("Pin", { verb: "pin", subject, days });
  const backUp = actionButton("Back up", { verb: "backup", subject });
  if (state === "stopped") return [actionButton("Start", { verb: "start", subject }), backUp, pin];
  return [
    actionButton("Update", { verb: "update", subject }), actionButton("Restart", { verb: "restart", subject }), actionButton("Stop", { verb: "stop", subject }), backUp, pin,
  ];
}

/**
 * @param {string} subject
 * @param {Step[]} steps
 */
function generationList(subject, steps) {
  const current = steps.find((step) => step.current)?.generation ?? 0;
  /** @param {Step} step */
  const line = (step) => h("li", { id: `generation-${step.generation}` },
    h("div", {}, h("strong", {}, `Generation ${step.generation}`), " ",
      h("small", {}, [step.version && `version ${step.version}`, step.commit.slice(0, 7), when(step.at)].filter(Boolean).join(" · ")),
      step.changes.map((change) => h("div", {}, change)), step.snapshot && muted(`Its data is kept as of ${when(step.snapshot)}.`)),
    step.current ? badge("ok", "current") : actionButton(step.generation < current ? "Roll back" : "Roll forward", { verb: "rollback", subject, to: step.generation }));
  return steps.length > 0 ? h("ul", { class: "lines" }, steps.map(line)) : muted("It has none yet. The next update records the first.");
}

/**
 * @param {string} name
 * @param {AbortSignal} left
 * @returns {Page}
 */
export function modulePage(name, left) {
  const [top, log, generations, history] = [h("div"), h("div"), h("div"), h("div")];
  const backups = backupsCard(name);
  let loaded = { basis: "", at: 0 };
  /** @param {string} basis changes when the generations may have. */
  const loadGenerations = (basis) => {
    if (basis === loaded.basis && Date.now() - loaded.at < 10_000) return;
    const mine = (loaded = { basis, at: Date.now() });
    api("GET", `/modules/${name}/generations`).then((steps) => generationList(name, steps), (error) => note("warn", messageOf(error)))
      .then((list) => mine === loaded && draw(generations, card("generations", "Generations", list)));
  };
  return {
    title: name,
    node: h("div", {}, top, log, generations, backups.node, history),
    update(snapshot) {
      const { site, operator } = snapshot;
      const module = site?.modules.find((known) => known.name === name);
      const actions = snapshot.actions?.filter((record) => record.subject === name) ?? [];
      const head = h("div", { class: "heading" }, h("h1", {}, name, badge(module?.state ?? "unknown")));
      for (const part of [generations, backups.node]) part.hidden = !module;
      draw(history, actionHistory(actions));
      if (!site || !module) return draw(top, head, site ? note("warn", `No module "${name}" is installed.`) : siteUnknown(snapshot));
      const problems = site.problems.filter((problem) => problem.subject === name);
      /** @param {{module?: string}} part */
      const isOwn = (part) => part.module === name;
      const workloads = operator?.instances.filter(isOwn) ?? [];
      const jobs = site.jobs?.filter(isOwn) ?? [];
      const containers = workloads.filter((workload) => !jobs.some((job) => job.name === workload.name));
      draw(top, head,
        h("section", { class: "card", id: "facts" }, labelled("Version", module.version), labelled("Address", addressOf(module)),
          labelled("Last backup", whenIfEver(module.backup)), labelled("Last proven restore", whenIfEver(module.proven)),
          h("div", { class: "actions" }, buttons(module, problems))),
        progress(actions), problemList(site, problems), containers.length > 0 && card("containers", "Containers", workloadTable(containers)),
        jobsCard(jobs), imagesCard(site.newerImages?.filter(isOwn) ?? []));
      if (workloads.length > 0 && !log.hasChildNodes()) log.append(logCard(name, left));
      backups.update(module);
      loadGenerations(`${module.generation} ${module.state} ${actions[0]?.id} ${actions[0]?.state}`);
    },
  };
}
