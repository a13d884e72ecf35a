import { badge, draw, h, heading, muted, table } from "./dom.js";
import { moduleLink } from "./problems.js";
import { when } from "./time.js";

/** @param {Instance} instance */
function faultOf({ fault, reason, phase }) {
  if (!fault) return reason;
  const detail = fault.count > 1 ? `${fault.count} times in a row, last on ${when(fault.at)}` : when(fault.at);
  if (fault.undone) return [reason, muted(`in a change that was undone: ${fault.reason} (${detail})`)];
  if (!fault.recovered) return [reason, muted(detail), fault.class === "permanent" && muted("It is not tried again until the cause is gone.")];
  return [reason, muted(`${phase === "ready" ? "recovered from" : "an earlier fault:"} ${fault.reason} (${detail})`)];
}

/** @param {Instance} instance */
const row = (instance) => [
  [h("strong", {}, instance.name), muted(instance.image), !instance.declared && instance.addon && muted(`labelled ${instance.addon}`)],
  badge(instance.phase), `${instance.restarts}`, faultOf(instance),
];

const columns = ["Workload", "State", "Failures", "Fault"];

/** @param {{phase: string | null}[]} list */
const allWell = (list) => list.every(({ phase }) => phase === "ready" || phase === "finished" || phase === "scheduled");

/**
 * @template T
 * @param {T[]} list
 * @param {(item: T) => boolean} isWell
 */
export const faultsFirst = (list, isWell) => list.toSorted((a, b) => Number(isWell(a)) - Number(isWell(b)));

/** @param {Instance[]} instances */
export const workloadTable = (instances) => table(columns, faultsFirst(instances, (instance) => allWell([instance])).map(row));

/**
 * @param {import("./dom.js").Child[]} title
 * @param {Instance[]} instances
 */
const section = (title, instances) => ({ title, instances });

/** @returns {Page} */
export function operatorPage() {
  const sections = h("div");
  return {
    title: "Operator",
    node: h("div", {}, heading("Operator", "Every container and its latest fault."), sections),
    update({ addons = [], operator }) {
      const instances = operator?.instances ?? [];
      const byName = new Map(instances.map((instance) => [instance.name, instance]));
      /** @param {string} group */
      const undeclared = (group) => instances.filter((instance) => instance.group === group && !instance.declared);
      /** @param {Part} part */
      const declared = (part) =>
        byName.get(part.workload) ?? { name: part.workload, image: part.role, phase: part.phase ?? "not deployed", reason: "", restarts: 0, fault: null, group: "addon", declared: true };
      const others = undeclared("other");
      const modules = new Set(others.flatMap((instance) => instance.module ?? []));
      const all = [
        section(["Platform"], undeclared("platform")),
        ...addons.map((addon) => section([addon.title, badge(addon.health, addon.running)], addon.components.map(declared))),
        section(["Labelled, but declared by no addon"], undeclared("addon")),
        ...[...modules].map((name) => section([moduleLink(name)], others.filter((instance) => instance.module === name))),
        section(["Other workloads"], others.filter((instance) => !instance.module)),
      ].filter((part) => part.instances.length > 0);
      draw(sections,
        faultsFirst(all, (part) => allWell(part.instances)).map((part) =>
          h("section", { class: "card workloads" }, h("h2", {}, part.title), workloadTable(part.instances))),
        operator?.available && instances.length + addons.length === 0 && h("div", { class: "card empty" }, h("h2", {}, "There are no containers")));
    },
  };
}
